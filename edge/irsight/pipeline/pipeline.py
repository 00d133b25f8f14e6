"""The pipeline: composes a model's stages, geolocation and rules for the frames of one source."""

import gc
import math
import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from time import monotonic
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.events import Event
from irsight.core.frame import DEFAULT_FPS, Frame, validate_image
from irsight.core.result import Result
from irsight.finders.base import FinderContext
from irsight.geolocation import Geolocator
from irsight.model import Model
from irsight.pipeline.auto_runner import AutoRunner
from irsight.pipeline.model_runner import ModelRunner
from irsight.pipeline.temperature import measure_max_celsius
from irsight.rules import Rule
from irsight.rules.engine import RuleEngine
from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.scheduler import USABLE_FRACTION, Scheduler
from irsight.utils.thread_pool import ThreadPool

MAX_THREADS = 64
MIN_SCALE, MAX_SCALE = 1 / 16, 16.0
_WARM_UP_BUDGET_MS = 1e9
"""A finite budget that everything fits, so that each step is timed separately."""


class Pipeline:
    """Detects, classifies and tracks targets in the frames of one source. Use it from one thread.

    Args:
        model: The stages to run.
        track: False treats frames as unrelated, and raises no events.
        budget_ms: The time from a frame's arrival to its result. Work that does not fit is deferred.
        min_score: Replaces the model's score thresholds.
        threads: The cores to split a frame across. It never changes the targets.
        scale: The factor by which the finder resizes frames; None chooses it from the frame's size.
        rules: Filters, zones and lines from `irsight.rules`.
        geolocator: Positions the targets of frames that have a pose; the default assumes level ground.
        clock: Monotonic seconds, on the same time base as `Frame.arrival`.
    """

    def __init__(
        self,
        model: Model,
        track: bool = True,
        budget_ms: float | None = None,
        min_score: float | None = None,
        threads: int = 1,
        *,
        scale: float | None = None,
        rules: Sequence[Rule] = (),
        geolocator: Geolocator | None = None,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        _validate_arguments(model, budget_ms, min_score, threads, scale)
        self.model, self.budget_ms, self.rules = model, budget_ms, tuple(rules)
        self.geolocator = geolocator or Geolocator()
        self.filtered_count = 0
        """The number of detections that the filters have hidden."""
        self._scheduler = Scheduler(clock)
        context = FinderContext(self._scheduler, ThreadPool(threads), scale)
        create_runner = partial(ModelRunner, context=context, track=track, min_score=min_score)
        self._runner: ModelRunner | AutoRunner
        if model.selects_model and model.scene:
            self._runner = AutoRunner(model.scene, create_runner, self._scheduler)
        else:
            self._runner = create_runner(model)
        has_class_rules = any(rule.classes for rule in self.rules)
        self._rule_engine = RuleEngine(self.rules, self.classes if has_class_rules else (), track)
        self._rule_cost = CostModel()
        self._array_count = 0

    @classmethod
    def load(
        cls,
        name: str | os.PathLike[str],
        track: bool = True,
        budget_ms: float | None = None,
        min_score: float | None = None,
        threads: int = 1,
        **options: Any,
    ) -> "Pipeline":
        """Create a pipeline from a model file or a starter model's name. `Pipeline` lists the arguments."""
        return cls(Model.load(name), track, budget_ms, min_score, threads, **options)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Every label that a target can have. Under `auto`, this loads each selectable model."""
        if isinstance(self._runner, AutoRunner):
            return tuple(self._runner.selector.list_classes())
        return self.model.classes

    def process(self, frame: Frame | np.ndarray) -> Result:
        """Process the next frame. A plain 2-D array counts as a frame at 30 frames per second."""
        if not isinstance(frame, Frame):
            frame = Frame(np.asarray(frame), self._array_count, self._array_count / DEFAULT_FPS, still=True)
            self._array_count += 1
        if self.budget_ms is None or not gc.isenabled():
            return self._process_frame(frame)
        gc.disable()  # a collection can take longer than a frame, so it waits until the result is returned
        try:
            return self._process_frame(frame)
        finally:
            gc.enable()

    def warm_up(self, image: np.ndarray) -> float:
        """Measure each stage's cost on `image` before the first frame. Return a full pass's milliseconds."""
        frame, scheduler = Frame(validate_image(image), cut=True), self._scheduler
        durations = []
        for _ in range(3):
            scheduler.start_frame(frame, _WARM_UP_BUDGET_MS, scheduler.clock())
            self._runner.process(frame, frame.image, 0.0, None)
            durations.append(scheduler.clock() - scheduler.arrival_time)
        self._runner.reset()
        return 1000 * min(durations)

    def fit_budget(self, image: np.ndarray, fps: float | None) -> tuple[float, float]:
        """Warm up, and set the budget to the fewest frame periods that fit a full pass.

        Returns the budget and the duration of a full pass, in milliseconds.
        """
        full_pass_ms, period_ms = self.warm_up(image), 1000 / (fps or DEFAULT_FPS)
        self.budget_ms = period_ms * max(1, math.ceil(full_pass_ms / USABLE_FRACTION / period_ms))
        return self.budget_ms, full_pass_ms

    def finish(self) -> list[Event]:
        """Return the `exit` and `end` events of the open tracks, when the source has ended."""
        return self._rule_engine.finish(self._runner.finish())

    def _process_frame(self, frame: Frame) -> Result:
        scheduler = self._scheduler
        start_time = scheduler.clock()
        image = validate_image(frame.image, frame.source or "frame")
        scheduler.start_frame(frame, self.budget_ms, start_time)
        max_c = measure_max_celsius(image, frame.radiometry) if frame.radiometry else None
        view = self.geolocator.create_view(frame)
        pixels_per_metre = self.geolocator.estimate_pixels_per_metre(view) if view else None
        output = self._runner.process(frame, image, self._rule_cost.estimate(), pixels_per_metre)
        if view:
            output.targets = self.geolocator.locate_targets(view, output.targets)
        if frame.radiometry:
            for target in output.targets:
                target.max_c = measure_max_celsius(image, frame.radiometry, target.box)
        targets, events = self._rule_engine.apply(
            frame, output.targets, output.ended, output.is_cut, output.is_continuous
        )
        if self.rules or frame.overlays:
            self.filtered_count += len(output.targets) - len(targets)
            scheduler.record_stage("rules", self._rule_cost)
        return Result(
            frame,
            targets,
            output.scene,
            events,
            1000 * (scheduler.clock() - scheduler.arrival_time),
            output.degraded,
            output.unexamined,
            output.candidate_count,
            max_c,
            scheduler.stage_ms,
            output.selected_model,
        )


def _validate_arguments(
    model: Model, budget_ms: float | None, min_score: float | None, threads: int, scale: float | None
) -> None:
    if model.finder is None and model.scene is None:
        raise InputError(
            f"{model.name}: classifies chips but cannot find targets; "
            "use 'irsight classify', or give it a finder with 'irsight train detector --base'"
        )
    if budget_ms is not None and not budget_ms > 0:
        raise InputError(f"budget_ms must be positive, got {budget_ms}")
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, got {min_score}")
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, got {threads}")
    if scale is not None and not MIN_SCALE <= scale <= MAX_SCALE:
        raise InputError(f"scale must be from {MIN_SCALE} to {MAX_SCALE:g}, got {scale}")
