"""The deadline of the current frame, and the ageing of deferred work."""

import math
from collections.abc import Callable
from time import monotonic

from irsight.core.frame import Frame
from irsight.scheduling.cost_model import CostModel

USABLE_FRACTION = 0.8
"""The fraction of a budget that is planned for. The rest absorbs the variance of the steps' durations."""
DEFERRAL_TIMEOUT_S = 0.5
"""Work deferred for this long gets priority."""
STARVATION_LIMIT_S = 0.8
"""Work deferred for this long runs even if it exceeds the budget, so that it completes within a second."""


class Scheduler:
    """Times the stages of a frame and decides what fits its budget. `clock` returns monotonic seconds."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self.clock = clock
        self.time = 0.0
        """Seconds of run time or of video time, whichever advances faster."""
        self.arrival_time = 0.0
        self.budget_s = math.inf
        """The usable part of the current frame's budget."""
        self.stage_ms: dict[str, float] = {}
        self._frame_interval = 0.0
        self._start_time: float | None = None
        self._video_time = self._stage_start_time = 0.0
        self._deadline = math.inf

    def start_frame(self, frame: Frame, budget_ms: float | None, now: float) -> None:
        """Set the deadline of `frame`, whose processing began at `now` on `clock`."""
        if self._start_time is not None:
            video_interval = 0.0 if frame.still else frame.time - self._video_time
            self._frame_interval = max(now - self._start_time, video_interval)
            self.time += self._frame_interval
        self._start_time = self._stage_start_time = now
        self._video_time = frame.time
        self.arrival_time = now if frame.arrival is None else frame.arrival
        self.budget_s = math.inf if budget_ms is None else USABLE_FRACTION * budget_ms / 1000
        self._deadline = self.arrival_time + self.budget_s
        self.stage_ms = {"wait": 1000 * (now - self.arrival_time)}

    def get_remaining_time(self) -> float:
        """Return the seconds until the deadline: negative after it, infinite without a budget."""
        return self._deadline - self.clock()

    def get_deferral_time(self, cost: CostModel) -> float:
        """Return the seconds for which a step will have been deferred if this frame skips it too."""
        return self.time + self._frame_interval - cost.last_run_time

    def can_run(self, cost: CostModel, reserved_s: float) -> bool:
        """Return whether a step fits with `reserved_s` to spare. A long deferral overrides the reserve."""
        deferral_time = self.get_deferral_time(cost)
        if deferral_time > STARVATION_LIMIT_S:
            return True
        margin = reserved_s if deferral_time < DEFERRAL_TIMEOUT_S else 0
        return cost.estimate() + margin <= self.get_remaining_time()

    def record_stage(self, stage: str, cost: CostModel | None = None, item_count: int = 0) -> None:
        """Add the time since the previous call to `stage_ms[stage]`, and update `cost` with it."""
        now = self.clock()
        seconds, self._stage_start_time = now - self._stage_start_time, now
        self.stage_ms[stage] = self.stage_ms.get(stage, 0.0) + 1000 * seconds
        if cost is not None:
            cost.record(seconds, item_count)
            cost.last_run_time = self.time
