"""Each track's best frame as an annotated JPEG, with the unannotated frame for `irsight review`."""

import json
import logging
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from irsight.core.events import Event
from irsight.core.result import Result, Target
from irsight.outputs.background_writer import LossCountingWriter
from irsight.outputs.base import Output, Region
from irsight.outputs.best_frame import encode_annotated_image
from irsight.outputs.capped_directory import CappedDirectory, create_run_id, format_frame_name
from irsight.outputs.frame_capacity import get_frame_capacity
from irsight.outputs.serialisation import serialise_events
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

FRAMES_DIRECTORY = "frames"
_STEM_PATTERN = r"[\w-]+_[0-9a-f]{6}_track\d+"
_MIN_IMPROVEMENT = 1.02
_BORDER_PENALTY = 0.5
_MAX_ENDED_TRACKS = 4096
"""A zone's `exit` can follow its track's `end`, so the names of recently ended tracks are kept."""
_TIFF_PARAMETERS = (cv2.IMWRITE_TIFF_COMPRESSION, 1)


@dataclass(slots=True)
class _Snapshot:
    stem: str
    quality: float
    target: Target
    result: Result | None
    """The best frame, until it is passed to the writer."""


def compute_quality(target: Target, height: int, width: int) -> float:
    """Rank the views of one track: by score, then by size; a box at the border may be cut off."""
    x, y, box_width, box_height = target.box
    is_at_border = x <= 0 or y <= 0 or x + box_width >= width or y + box_height >= height
    size_factor = math.pow(max(box_width * box_height, 1.0), 0.125)
    return target.score * size_factor * (_BORDER_PENALTY if is_at_border else 1.0)


class SnapshotWriter(Output):
    """Sets `snapshot` on each event, so it must precede the outputs that deliver events.

    A track's file is written at its start, and replaced when a better frame has been seen: at its next
    event, or when that frame is about to leave memory. Half of `max_bytes` is for the JPEG files, and half
    for the unannotated frames.
    """

    def __init__(
        self, directory: Path, max_bytes: int, *, live: bool, model: str = "", regions: Sequence[Region] = ()
    ) -> None:
        self._live, self._model, self._regions = live, model, regions
        self._images = CappedDirectory(directory, max_bytes // 2, rf"{_STEM_PATTERN}\.jpg")
        self._frames = CappedDirectory(
            directory / FRAMES_DIRECTORY, max_bytes // 2, rf"{_STEM_PATTERN}\.(tiff|json)"
        )
        self._run_id = create_run_id()
        self._track_count = self._result_count = 0
        self._active: dict[int | None, _Snapshot] = {}
        self._ended_stems: OrderedDict[int, str] = OrderedDict()
        self._unsaved: OrderedDict[int | None, int] = OrderedDict()
        """The tracks whose best frame is not yet submitted, with its result number, oldest first."""
        self._writer = LossCountingWriter(directory, "snapshot frame", self._save_snapshots)

    def create_barrier(self) -> Callable[[], None]:
        """Return a function that waits until the snapshots submitted so far are on disk."""
        return self._writer.create_barrier(1.0 if self._live else 30.0)

    def write(self, result: Result) -> None:
        self._result_count += 1
        height, width = result.frame.image.shape
        for target in result.targets:
            if snapshot := self._active.get(target.track):
                quality = compute_quality(target, height, width)
                if quality > snapshot.quality * _MIN_IMPROVEMENT and not result.frame.shutter:
                    snapshot.quality, snapshot.target, snapshot.result = quality, target, result
                    self._mark_unsaved(target.track)
        if result.events or self._unsaved:
            self.write_final_events(result)

    def write_final_events(self, result: Result) -> None:
        due_tracks: list[int | None] = []
        oldest_number = self._result_count - get_frame_capacity(result.frame) // 2
        for track, number in self._unsaved.items():
            if number > oldest_number:
                break
            due_tracks.append(track)
        result.events = [self._name_snapshot(event, result) for event in result.events]
        self._submit_snapshots(due_tracks + [event.track for event in result.events])
        for event in result.events:
            if event.event == "end" and (snapshot := self._active.pop(event.track, None)):
                self._ended_stems[event.track] = snapshot.stem
                if len(self._ended_stems) > _MAX_ENDED_TRACKS:
                    self._ended_stems.popitem(last=False)

    def close(self) -> None:
        self._submit_snapshots(list(self._unsaved))
        self.failed = self._writer.close_and_report()
        if self._track_count:
            log.info(
                "saved snapshots of %s in %s", format_count(self._track_count, "track"), self._images.path
            )
        if self._images.deleted_count:
            deleted = format_count(self._images.deleted_count, "old snapshot")
            log.warning("%s: deleted %s to stay within --snapshots-mb", self._images.path, deleted)

    def _mark_unsaved(self, track: int | None) -> None:
        self._unsaved[track] = self._result_count
        self._unsaved.move_to_end(track)

    def _name_snapshot(self, event: Event, result: Result) -> Event:
        if event.event == "start":
            target = Target(event.box, event.label, event.score, event.track, event.max_c, event.position)
            stem = f"{format_frame_name(result.frame)}_{self._run_id}_track{event.track}"
            quality = compute_quality(target, *result.frame.image.shape)
            self._active[event.track] = _Snapshot(stem, quality, target, result)
            self._mark_unsaved(event.track)
            self._track_count += 1
        snapshot = self._active.get(event.track)
        known_stem = snapshot.stem if snapshot else self._ended_stems.get(event.track)
        return replace(event, snapshot=known_stem and f"{self._images.path}/{known_stem}.jpg")

    def _submit_snapshots(self, tracks: Sequence[int | None]) -> None:
        """Submit one queue item per frame, so that the queue's capacity bounds its memory."""
        batches: dict[Result, dict[str, Target]] = {}
        for track in tracks:
            if self._unsaved.pop(track, None) is not None and (snapshot := self._active[track]).result:
                batches.setdefault(snapshot.result, {})[snapshot.stem] = snapshot.target
                snapshot.result = None
        for result, targets in batches.items():
            self._writer.submit((result, targets), get_frame_capacity(result.frame), block=not self._live)

    def _save_snapshots(self, batch: tuple[Result, dict[str, Target]]) -> None:
        result, targets = batch
        for stem, target in targets.items():
            image = encode_annotated_image(replace(result, targets=[target]), self._regions)
            self._images.write_file(f"{stem}.jpg", image, sync=self._live)
        tiff = cv2.imencode(".tiff", result.frame.image, _TIFF_PARAMETERS)[1].tobytes()
        for stem, target in targets.items():
            metadata = json.loads(serialise_events(replace(result, events=[target.create_event("")]))[0])
            del metadata["event"]
            text = json.dumps(metadata | {"model": self._model}).encode()
            if len(tiff) + len(text) <= self._frames.max_bytes:
                self._frames.write_file(f"{stem}.tiff", tiff, sync=False)
                self._frames.write_file(f"{stem}.json", text, sync=False)
