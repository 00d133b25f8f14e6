"""Frames with bounding boxes, independent of the label format."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from irsight import sources
from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.sources.images import read_image

ANY_CLASS = -1

SourceOptions = Mapping[str, Any]
"""Keyword arguments of `irsight.open`."""


@dataclass(frozen=True, slots=True, eq=False)
class MotRows:
    """All rows of one frame in a MOTChallenge file, unclipped, as TrackEval reads them."""

    boxes: np.ndarray
    """float64 (k, 4): x, y, width, height."""
    tracks: np.ndarray
    """int (k,): the track id of each scored row, and -1 for the other rows."""
    is_distractor: np.ndarray
    """bool (k,): a detection that matches this row is not scored."""


@dataclass(frozen=True, slots=True, eq=False)
class LabelledFrame:
    """The labels of one image. `load_images` reads its pixels."""

    name: str
    sequence: str
    """Identifies a group of correlated frames: one clip, capture date or file name prefix."""
    index: int
    """Index in the sequence, from 0."""
    boxes: np.ndarray
    """float32 (n, 4): x, y, width, height, inside the frame."""
    labels: np.ndarray
    """int (n,): indices into the data set's classes."""
    tracks: np.ndarray | None = None
    """int (n,): track ids within the sequence, if they are labelled."""
    ignore: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    """float32 (m, 4): ignored regions, which are neither target nor background."""
    complete: bool = True
    """False if unlabelled targets may be present: a clip's frame without a row, or an invalid label."""
    ignore_labels: np.ndarray | None = None
    """int (m,): the class to which each ignored region applies, or `ANY_CLASS`. None means `ANY_CLASS` for all."""
    path: Path = Path()
    """The image or video file."""
    size: tuple[int, int] = (0, 0)
    """Width and height in pixels."""
    time: float | None = None
    """Seconds from the start of the clip. None for an independent image."""
    in_video: bool = False
    allow_colour: bool = False
    """Use the brightness of a colour image, instead of identifying its palette."""
    mot_rows: MotRows | None = None


@dataclass(frozen=True, slots=True, eq=False)
class BoxDataset:
    """One split of a data set with bounding boxes."""

    classes: tuple[str, ...]
    frames: list[LabelledFrame]
    """Sequence by sequence, in capture order where that is known."""
    format: str = ""
    problems: tuple[str, ...] = ()
    """One message for each invalid label, starting with its file and line."""
    provenance: str = ""
    """For a model-labelled data set, a sentence that names the model."""


def _group_by_source(frames: Iterable[LabelledFrame]) -> list[list[LabelledFrame]]:
    """Split `frames` into runs that one pass over a video, or over a list of images, can deliver."""
    groups: list[list[LabelledFrame]] = []
    for frame in frames:
        previous = groups[-1][-1] if groups else None
        if previous and (frame.in_video or previous.in_video):
            is_continued = frame.path == previous.path and frame.index > previous.index
        else:
            is_continued = bool(previous and (frame.time is None or frame.sequence == previous.sequence))
        if is_continued:
            groups[-1].append(frame)
        else:
            groups.append([frame])
    return groups


def read_frames(frames: Iterable[LabelledFrame], options: SourceOptions) -> Iterator[Frame]:
    """Yield each frame as `irsight.open` delivers it. A video is decoded once if its frames are in order."""
    for group in _group_by_source(frames):
        first = group[0]
        is_list = len(group) > 1 and not first.in_video
        if is_list:
            # A list source would log an error that all files share once for each file.
            read_image(first.path, allow_colour=first.allow_colour)
        paths = [frame.path for frame in group] if is_list else first.path
        with closing(sources.open(paths, allow_colour=first.allow_colour, **options)) as source:
            decoded_frames = enumerate(source)
            for frame in group:
                matches = (
                    decoded
                    for index, decoded in decoded_frames
                    if source.failures
                    or (index == frame.index if frame.in_video else decoded.source == str(frame.path))
                )
                decoded = next(matches, None)
                if decoded is None or source.failures:
                    raise InputError(f"{frame.name}: cannot be read; repair the file or remove its labels")
                yield decoded


def load_images(frames: Iterable[LabelledFrame]) -> Iterator[np.ndarray]:
    """Yield each frame's 2-D image at full bit depth, white-hot and repaired as `irsight run` would see it."""
    return (frame.image for frame in read_frames(frames, {"mask_overlays": False}))
