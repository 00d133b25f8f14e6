"""Converts frames' timestamps into the tracker's time steps."""

from typing import NamedTuple

from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.native.tracking_abi import FLAG_AFTER_SHUTTER, FLAG_CUT, FLAG_SKIPS_FRAMES, FLAG_STILL

_DEFAULT_PERIOD_S = 1 / DEFAULT_FPS
_MAX_VIDEO_PERIOD_S = 0.6
"""Video with a longer frame period is treated as still images."""
_MAX_GAP_S = 5.0
"""A longer gap between video frames is a cut."""
_MAX_STEP_COUNT = 30.0


class TimeStep(NamedTuple):
    """The interval from the previous frame to this one."""

    seconds: float
    """By which tracks age."""
    step_count: float
    """The frame periods by which tracks move."""
    flags: int


class FrameClock:
    """Estimates the frame period, so that gaps and dropped frames move tracks by the right amount."""

    def __init__(self) -> None:
        self._time: float | None = None
        self._period = 0.0
        self._is_paused = False

    def pause(self) -> None:
        """Note that frames are being skipped during a flat-field correction, in which tracks do not age."""
        self._is_paused = True

    def advance(self, frame: Frame) -> TimeStep:
        """Return the step that leads to `frame`."""
        previous_time, self._time = self._time, frame.time
        was_paused, self._is_paused = self._is_paused, False
        flags = FLAG_STILL | FLAG_SKIPS_FRAMES * frame.skips_frames if frame.still else 0
        if previous_time is None or frame.cut:
            self._period = 0.0
            return TimeStep(0.0, 1.0, flags | FLAG_CUT)
        seconds, step_count = frame.time - previous_time, 1.0 + frame.dropped
        if seconds > _MAX_GAP_S and not frame.still:
            return TimeStep(0.0, 1.0, FLAG_STILL | FLAG_CUT)
        if was_paused:
            period = self._period or _DEFAULT_PERIOD_S
            return TimeStep(period, max(seconds / period, 1.0), flags | FLAG_AFTER_SHUTTER)
        if frame.still or seconds <= 0:
            return TimeStep(max(min(seconds, _MAX_VIDEO_PERIOD_S), _DEFAULT_PERIOD_S), step_count, flags)
        period = self._period or seconds / step_count
        self._period = period + 0.1 * (min(seconds / step_count, 3 * period) - period)
        if seconds > 2.5 * step_count * period:
            step_count = min(seconds / period, _MAX_STEP_COUNT)
        return TimeStep(
            seconds, step_count, FLAG_STILL | FLAG_SKIPS_FRAMES if period > _MAX_VIDEO_PERIOD_S else 0
        )
