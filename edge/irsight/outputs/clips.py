"""Annotated H.264 clips that run from before an event to after it."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output, Region
from irsight.outputs.capped_directory import CappedDirectory, create_run_id, format_frame_name
from irsight.outputs.draw import annotate
from irsight.outputs.frame_capacity import get_frame_capacity
from irsight.outputs.tone_mapping import ToneMapper
from irsight.outputs.video_encoder import VideoEncoder
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

MAX_FPS = 15.0
MAX_DURATION_S = 60.0
"""A clip is split at this length, and a track that raises no further event stops extending it."""
_NAME_PATTERN = r"[\w-]+_[0-9a-f]{6}_clip\d+\.mp4|\.[\w-]+\.\d+\.part\.mp4"
"""Finished clips, and the temporary files that a power cut leaves."""
_JITTER_ALLOWANCE = 0.9
_MAX_IDLE_CALLS = 6
_CLOSE_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class ClipSettings:
    max_bytes: int
    pre_roll_s: float = 3.0
    post_roll_s: float = 3.0
    fps: float | None = None
    """The source's frame rate."""


class ClipWriter(Output):
    """The events of `regions` trigger clips; without regions, the start of a track does.

    A clip continues while a triggering track is in view. The frame loop only assigns frames to clips.
    """

    def __init__(
        self, directory: Path, settings: ClipSettings, *, live: bool, regions: Sequence[Region] = ()
    ) -> None:
        self._settings, self._live, self._has_regions = settings, live, bool(regions)
        self._run_id, self._clip_count = create_run_id(), 0
        self._name: str | None = None
        self._idle_count = 0
        self._start_time = self._end_time = self._trigger_time = self._frame_time = -math.inf
        self._tracks: set[int] = set()
        self._encoder = _ClipEncoder(directory, settings, regions)
        self._writer: BackgroundWriter[tuple[Result | None, str | None]] = BackgroundWriter(
            "clips",
            self._encoder.handle_item,
            on_finish=self._encoder.finish_clip,
            on_error=self._encoder.report_error,
        )

    def write(self, result: Result) -> None:
        now, self._idle_count = result.frame.time, 0
        triggers = [
            event.track
            for event in result.events
            if (event.rule if self._has_regions else event.event == "start")
        ]
        if triggers:
            self._tracks.update(triggers)
            self._trigger_time = now
        is_extended = self._tracks and now - self._trigger_time < MAX_DURATION_S
        if triggers or (is_extended and any(target.track in self._tracks for target in result.targets)):
            self._end_time = now + self._settings.post_roll_s
        if now > self._end_time:
            self._name = None
            self._tracks.clear()
        elif self._name is None or now - self._start_time >= MAX_DURATION_S:
            self._clip_count += 1
            self._name = f"{format_frame_name(result.frame)}_{self._run_id}_clip{self._clip_count}.mp4"
            self._start_time = now
            self._tracks.intersection_update(triggers + [target.track for target in result.targets])
        if triggers or now - self._frame_time >= _JITTER_ALLOWANCE / MAX_FPS:
            # A triggering frame has spare capacity, so that a full queue rarely loses a whole clip.
            capacity = get_frame_capacity(result.frame) // (1 if triggers else 2)
            if self._writer.enqueue((result, self._name), capacity, block=not self._live):
                self._frame_time = now

    def handle_idle(self) -> None:
        """Complete the clip if the camera has stopped, since no frame will come to end it."""
        self._idle_count += 1
        if self._name and self._idle_count >= _MAX_IDLE_CALLS and self._writer.enqueue((None, None), 1):
            self._name = None

    def close(self) -> None:
        self._writer.close(_CLOSE_TIMEOUT_S)
        directory, saved_count = self._encoder.directory, self._encoder.saved_count
        self.failed = saved_count < self._clip_count
        if saved_count:
            log.info("saved %s in %s", format_count(saved_count, "clip"), directory.path)
        if self.failed:
            log.warning("%s: lost %s", directory.path, format_count(self._clip_count - saved_count, "clip"))
        if directory.deleted_count:
            deleted = format_count(directory.deleted_count, "old clip")
            log.warning("%s: deleted %s to stay within --clips-mb", directory.path, deleted)


class _ClipEncoder:
    """The background thread's part: the pre-roll buffer and the clip that is being encoded."""

    def __init__(self, directory: Path, settings: ClipSettings, regions: Sequence[Region]) -> None:
        self.directory = CappedDirectory(directory, settings.max_bytes, _NAME_PATTERN)
        self.saved_count = 0
        self._settings, self._regions = settings, regions
        self._tone_mapper = ToneMapper()
        self._pre_roll: deque[Result] = deque()
        self._name: str | None = None
        self._video: VideoEncoder | None = None
        self._has_reported = False

    def handle_item(self, item: tuple[Result | None, str | None]) -> None:
        """Add a result to the named clip, or to the pre-roll if the name is None."""
        result, name = item
        if name != self._name:
            self.finish_clip()
            self._name = name
            self._video = VideoEncoder(self.directory.path / name, self._settings.fps) if name else None
        if result is None:
            return
        # 8-bit frames take half the memory or less.
        result = replace(result, frame=replace(result.frame, image=self._tone_mapper.apply(result.frame)))
        while self._pre_roll and result.frame.time - self._pre_roll[0].frame.time > self._settings.pre_roll_s:
            self._pre_roll.popleft()
        if name is None:
            min_interval_s = self._settings.pre_roll_s / get_frame_capacity(result.frame)
            if not self._pre_roll or result.frame.time - self._pre_roll[-1].frame.time >= min_interval_s:
                self._pre_roll.append(result)
            return
        self._pre_roll.append(result)
        while self._pre_roll:
            self._encode_result(self._pre_roll.popleft())

    def finish_clip(self) -> None:
        video, self._video = self._video, None
        try:
            if video:
                video.close()
                self.directory.reserve_space(video.path.name, video.path.stat().st_size)
                self.saved_count += 1
        except OSError as error:
            self.report_error(error)

    def report_error(self, error: Exception) -> None:
        if not self._has_reported:
            cause = getattr(error, "strerror", None) or error
            log.warning("%s: %s; clips are lost until that is fixed", self.directory.path, cause)
        self._has_reported = True

    def _encode_result(self, result: Result) -> None:
        if (video := self._video) is None:
            return
        try:
            # Reserving ahead keeps the directory within its cap while the clip grows.
            self.directory.reserve_space(video.path.name, video.byte_count)
            video.add_frame(annotate(result, regions=self._regions), result.frame.time)
        except OSError as error:
            self._video = None
            self.report_error(error)
        if video.byte_count > self._settings.max_bytes / 2:
            log.warning("%s: ends early at half of the size cap; raise --clips-mb", video.path)
            self.finish_clip()
