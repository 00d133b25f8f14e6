"""The recognition stage: classifies a chip around each candidate that needs it and fits the budget."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irsight.classification.recogniser import CropSettings, classify_boxes
from irsight.finders.base import FinderContext
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.native.tracking_abi import PRIORITY_OVERDUE, PRIORITY_SKIP
from irsight.scheduling.work_quota import WorkQuota

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier


class RecognitionOutput(NamedTuple):
    """The recogniser's predictions for some of the candidates."""

    indices: np.ndarray = np.zeros(0, np.int64)
    probabilities: np.ndarray = np.zeros((0, 0), np.float32)
    """float32 (len(indices), the recogniser's classes)."""
    unexamined: int = 0


class RecognitionStage:
    """Classifies candidates in order of priority and score."""

    def __init__(self, classifier: "Classifier", crop_settings: CropSettings, context: FinderContext) -> None:
        self._classifier, self._crop_settings = classifier, crop_settings
        self._scheduler, self._thread_pool = context.scheduler, context.thread_pool
        self._quota = WorkQuota(overhead_items=5)

    def estimate_cost(self, candidate_count: int) -> float:
        """Return the expected seconds to classify `candidate_count` candidates."""
        return self._quota.cost.estimate(candidate_count)

    def classify(
        self,
        pyramid: Pyramid,
        candidates: Candidates,
        priorities: np.ndarray | None,
        min_log_odds: float,
        reserved_s: float,
    ) -> RecognitionOutput:
        """Classify the candidates from `min_log_odds` up. `priorities` is the tracker's, or None."""
        scheduler = self._scheduler
        is_eligible = candidates.log_odds >= min_log_odds
        if priorities is not None:
            is_eligible &= priorities != PRIORITY_SKIP
        eligible = is_eligible.nonzero()[0]
        if priorities is not None and scheduler.budget_s < math.inf:
            eligible = eligible[(priorities[eligible] != PRIORITY_OVERDUE).argsort(kind="stable")]
        seconds = scheduler.get_remaining_time() - reserved_s
        indices = eligible[self._quota.select_indices(scheduler, len(eligible), seconds)]
        if not len(indices):
            return RecognitionOutput(unexamined=len(eligible))
        probabilities = self._thread_pool.split(
            lambda boxes: classify_boxes(self._classifier, self._crop_settings, pyramid, boxes),
            candidates.boxes[indices],
        )
        scheduler.record_stage("recogniser", self._quota.cost, len(indices))
        return RecognitionOutput(indices, probabilities, len(eligible) - len(indices))
