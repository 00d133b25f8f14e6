"""The detections to review, from a run's snapshots or from running a model on a source."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from irsight.core.boxes import Box
from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.core.result import Result, Target
from irsight.model import Model
from irsight.sources.images import read_image

log = logging.getLogger(__name__)

MAX_TARGETS_PER_FRAME = 50


@dataclass(frozen=True, eq=False)
class DetectedFrame:
    """A frame and at least one target."""

    frame: Frame
    normalised_image: np.ndarray
    """The 8-bit image that the model saw."""
    targets: list[Target]


class SnapshotRecord(msgspec.Struct, frozen=True):
    """The keys that the review needs from a snapshot's JSON file."""

    label: str
    score: float
    box: Box
    frame: int
    source: str
    model: str


def read_snapshot_records(directory: Path) -> dict[Path, SnapshotRecord]:
    """Return the record of each unannotated frame below a `--snapshots` directory, by the frame's path."""
    records = {}
    for path in sorted(directory.glob("**/frames/*.json")):
        if path.with_suffix(".tiff").exists():
            try:
                records[path.with_suffix(".tiff")] = msgspec.json.decode(
                    path.read_bytes(), type=SnapshotRecord
                )
            except msgspec.DecodeError as error:
                log.warning("%s: skipped, because it is not a snapshot's record: %s", path, error)
    return records


def load_snapshot_model(records: dict[Path, SnapshotRecord]) -> Model:
    """Load the one model that the records name. Raises `InputError` if there are several, or it is missing."""
    name, *other_names = sorted({record.model for record in records.values()})
    if other_names:
        raise InputError(
            f"the snapshots come from several models ({name}, {other_names[0]}); "
            "review one camera's directory, or give --model"
        )
    try:
        return Model.load(name)
    except InputError as error:
        raise InputError(f"{error}; give --model the model that took these snapshots") from None


def load_snapshots(records: dict[Path, SnapshotRecord], model: Model) -> Iterator[DetectedFrame]:
    """Yield each snapshot's frame, normalised as `model` does, and its target."""
    for path, record in records.items():
        try:
            image = read_image(path)
        except InputError as error:
            log.warning("skipped %s", error)
            continue
        frame = Frame(image, record.frame, source=record.source)
        yield DetectedFrame(frame, model.grey.apply(image), [Target(record.box, record.label, record.score)])


def convert_results(results: Iterable[Result], model: Model) -> Iterator[DetectedFrame]:
    """Yield the frames of `results` that have targets, each with its highest-scoring ones."""
    for result in results:
        if result.targets and not result.frame.shutter:
            targets = sorted(result.targets, key=lambda target: -target.score)[:MAX_TARGETS_PER_FRAME]
            yield DetectedFrame(result.frame, model.grey.apply(result.frame.image), targets)
