"""The scene stage: classifies the whole frame a few times a second."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irsight.classification.scene_smoother import SceneSmoother
from irsight.core.result import Scene
from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.scheduler import DEFERRAL_TIMEOUT_S, STARVATION_LIMIT_S, Scheduler

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier


class SceneOutput(NamedTuple):
    """The smoothed scene of one frame."""

    scene: Scene | None = None
    threshold_label: str | None = None
    """The label that selects the thresholds; None selects the defaults."""
    degraded: bool = False


class SceneStage:
    """Runs a scene classifier when it is due and fits the budget, and smooths its output over time."""

    def __init__(self, classifier: "Classifier", scheduler: Scheduler) -> None:
        self._classifier, self._scheduler = classifier, scheduler
        self._smoother = SceneSmoother(classifier.classes)
        self._cost = CostModel()

    def estimate_overdue_cost(self) -> float:
        """Return the seconds that earlier stages must leave for a classification that is overdue, or 0."""
        is_overdue = self._scheduler.get_deferral_time(self._cost) > DEFERRAL_TIMEOUT_S
        return self._cost.estimate() if is_overdue else 0.0

    def reset(self) -> None:
        """Discard the evidence of earlier frames."""
        self._smoother.reset()

    def get_scene(self) -> Scene | None:
        """Return the smoothed scene without classifying a frame."""
        return self._smoother.scene

    def classify(self, image: np.ndarray, time: float, is_cut: bool, reserved_s: float) -> SceneOutput:
        """Update the scene with a frame at `time`, leaving `reserved_s` of the budget."""
        scheduler, smoother, classifier = self._scheduler, self._smoother, self._classifier
        if is_cut:
            self.reset()
        is_due = smoother.is_due(time) or scheduler.get_deferral_time(self._cost) > STARVATION_LIMIT_S
        is_deferred = is_due and not scheduler.can_run(self._cost, reserved_s)
        if is_due and not is_deferred:
            smoother.add_prediction(*classifier.predict_image(image), time)
            scheduler.record_stage("scene", self._cost)
        return SceneOutput(smoother.scene, smoother.get_confident_label(), is_deferred)
