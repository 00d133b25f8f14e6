"""Runs whichever starter model the viewpoint classifier selects."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.model import Model
from irsight.pipeline.model_runner import ModelOutput, ModelRunner
from irsight.pipeline.model_selection import FALLBACK_MODEL, ModelSelector
from irsight.scheduling.scheduler import Scheduler

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier

log = logging.getLogger(__name__)


class AutoRunner:
    """Has `ModelRunner`'s interface. A switch ends the open tracks, and track ids stay unique."""

    def __init__(
        self, classifier: "Classifier", create_runner: Callable[[Model], ModelRunner], scheduler: Scheduler
    ) -> None:
        self.selector = ModelSelector(classifier)
        self._create_runner, self._scheduler = create_runner, scheduler
        self._runners: dict[str, ModelRunner] = {}
        self._active: ModelRunner | None = None

    def process(
        self, frame: Frame, image: np.ndarray, reserved_s: float, pixels_per_metre: float | None
    ) -> ModelOutput:
        """Select a model for the frame, and run it."""
        previous = runner = self._active
        if runner is None or not frame.shutter:
            name = self.selector.select(
                image, frame.time, runner is not None and runner.expects_continuation(frame)
            )
            if name not in self._runners:
                self._runners[name] = self._create_runner(Model.load(name))
            self._active = runner = self._runners[name]
            self._scheduler.record_stage("scene")
        ended = []
        if runner is not previous:
            is_fallback = runner.model.name == FALLBACK_MODEL
            log.info("auto selected %s%s", runner.model.name, ": the viewpoint is uncertain" * is_fallback)
            ended = previous.finish() if previous else []
            if previous and previous.tracker and runner.tracker:
                runner.tracker.last_track_id = previous.tracker.last_track_id
        output = runner.process(frame, image, reserved_s, pixels_per_metre)
        output.ended += ended
        output.selected_model = runner.model.name
        return output

    def finish(self) -> list[Target]:
        """End every track, and return the tracks' final state."""
        return self._active.finish() if self._active else []

    def reset(self) -> None:
        """Discard all tracks and restart their ids."""
        if self._active:
            self._active.reset()
