"""Lossless recording of a run's frames, or of only those around its targets."""

import logging
from collections import deque
from dataclasses import replace
from pathlib import Path

from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output
from irsight.outputs.frame_capacity import get_frame_capacity
from irsight.recording.writer import RecordingWriter, SizeLimitError
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

MARGIN_S = 2.0
"""The pre-roll and post-roll of `around_tracks`."""
# Queued frames are lost in a power cut, so the queue is short.
_MAX_QUEUED_S = 1.0


class Recorder(Output):
    """A full disk or the size cap `max_bytes` stops the recording, never the run."""

    def __init__(
        self,
        directory: Path,
        max_bytes: int,
        *,
        live: bool,
        ring: bool = False,
        around_tracks: bool = False,
        source: str = "",
        fps: float | None = None,
    ) -> None:
        self.selected_count = self.rejected_count = 0
        """The frames selected for the recording, and those of them for which the queue was full."""
        self._directory, self._max_bytes, self._live = directory, max_bytes, live
        self._queue_capacity = max(2, round((fps or DEFAULT_FPS) * _MAX_QUEUED_S))
        self._pre_roll: deque[Frame] | None = deque() if around_tracks else None
        self._end_time = -1.0
        self._is_after_cut = False
        self._dropped_count = 0
        self._recording = recording = RecordingWriter(directory, max_bytes, ring=ring, source=source, fps=fps)
        self._writer = BackgroundWriter(
            "recorder",
            self._append_frames,
            on_idle=recording.commit,
            on_finish=recording.close,
            on_error=self._report_error,
        )

    @property
    def saved_count(self) -> int:
        return self._recording.saved

    @property
    def is_stopped(self) -> bool:
        """The size cap or an error has ended the recording."""
        return self._writer.error is not None

    def write(self, result: Result) -> None:
        frames = [result.frame] if self._pre_roll is None else self._select_frames(result, self._pre_roll)
        if not frames:
            return
        self.selected_count += len(frames)
        if self._dropped_count or self._is_after_cut:
            first = frames[0]
            dropped_count = first.dropped + self._dropped_count
            frames[0] = replace(first, dropped=dropped_count, cut=first.cut or self._is_after_cut)
        capacity = min(self._queue_capacity, get_frame_capacity(frames[0]))
        if self._writer.enqueue(frames, capacity, block=not self._live):
            self._dropped_count, self._is_after_cut = 0, False
        elif not self._writer.error:
            if not self.rejected_count:
                log.warning("%s: the disk is too slow for this source; frames are lost", self._directory)
            self.rejected_count += len(frames)
            self._dropped_count = sum(frame.dropped + 1 for frame in frames)
            self._is_after_cut = any(frame.cut for frame in frames)

    def close(self) -> None:
        is_finished = self._writer.close()
        if not is_finished:
            log.warning("%s: the disk does not respond; the last frames are lost", self._directory)
        has_error = self.is_stopped and not isinstance(self._writer.error, SizeLimitError)
        self.failed = has_error or self.rejected_count > 0 or not is_finished
        if self.selected_count or self._pre_roll:
            unsaved_count = self.selected_count - self.saved_count
            unsaved = f"; {format_count(unsaved_count, 'frame')} left out" if unsaved_count else ""
            log.info("recorded %s in %s%s", format_count(self.saved_count, "frame"), self._directory, unsaved)

    def _select_frames(self, result: Result, pre_roll: deque[Frame]) -> list[Frame]:
        frame = result.frame
        if result.targets:
            self._end_time = frame.time + MARGIN_S
        pre_roll.append(frame)
        if frame.time <= self._end_time:
            frames = list(pre_roll)
            pre_roll.clear()
            return frames
        capacity = get_frame_capacity(frame)
        while pre_roll and (len(pre_roll) > capacity or frame.time - pre_roll[0].time >= MARGIN_S):
            pre_roll.popleft()
            self._is_after_cut = True
        return []

    def _append_frames(self, frames: list[Frame]) -> None:
        for frame in frames:
            self._recording.append(frame)

    def _report_error(self, error: Exception) -> None:
        if isinstance(error, SizeLimitError):
            cause = f"it has reached {self._max_bytes / 1e6:g} MB; raise --record-mb, or add --ring"
        else:
            cause = f"{getattr(error, 'strerror', None) or error}; free some space or use another disk"
        log.warning("%s: recording stopped: %s", self._directory, cause)
