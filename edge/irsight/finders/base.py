"""The interface between the pipeline and a finder, the stage that proposes candidate boxes."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.scheduling.scheduler import Scheduler
from irsight.utils.thread_pool import ThreadPool

CHANGE_CELL_SIZE = 16
"""The side, in frame pixels, of one cell of `FinderRequest.changed_cells`."""


@dataclass(frozen=True, slots=True)
class FinderContext:
    """What a detector shares with its pipeline. The default has no budget and one thread."""

    scheduler: Scheduler = field(default_factory=Scheduler)
    thread_pool: ThreadPool = field(default_factory=lambda: ThreadPool(1))
    scale: float | None = None
    """The factor by which to resize frames; None lets the finder choose."""


@dataclass(slots=True, eq=False)
class FinderRequest:
    """One frame to search, and what the pipeline knows about it."""

    pyramid: Pyramid
    """The normalised 8-bit frame."""
    image: np.ndarray | None = None
    """The frame at the source's bit depth, before normalisation."""
    reserved_s: float = 0.0
    """The part of the budget that later stages need."""
    is_continuous: bool = False
    """The frame is expected to continue the previous one, as in video."""
    track_boxes: np.ndarray | None = None
    """float32 (n, 4) x, y, width, height of the previous frame's tracks. Set only under a budget."""
    pixels_per_metre: float | None = None
    """The ground resolution, where the camera's pose is known."""
    changed_cells: np.ndarray | None = None
    """bool (rows, columns), for a fixed camera: the cells that differ from the previous frame."""


class FinderOutput(NamedTuple):
    """The result of searching one frame."""

    candidates: Candidates
    unexamined: int = 0
    """Candidates omitted because of the budget or a capacity limit."""
    degraded: bool = False
    """The budget deferred part of the search."""


class Detector(Protocol):
    """A finder bound to one frame size. It owns scratch memory, so it serves one pipeline."""

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Search a frame within the scheduler's budget, and record the time as the stage `finder`."""


class Finder(Protocol):
    """The immutable, stored part of a finder. Its class also has a `from_dict` constructor."""

    kind: ClassVar[str]

    def create_detector(self, height: int, width: int, context: FinderContext) -> Detector:
        """Allocate a detector for frames of `height` by `width` pixels."""

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values, arrays and ONNX graphs (bytes) for the model file."""


def find_candidates(finder: Finder, image: np.ndarray) -> Candidates:
    """Search one normalised uint8 image, with no budget."""
    detector = finder.create_detector(image.shape[0], image.shape[1], FinderContext())
    return detector.detect(FinderRequest(Pyramid(image), image)).candidates
