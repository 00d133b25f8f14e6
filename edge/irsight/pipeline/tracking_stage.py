"""The two tracking stages: association before recognition, and the track update after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.finders.candidates import Candidates
from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.scheduler import Scheduler
from irsight.tracking import Tracker

_MIN_CANDIDATE_COUNT = 96
"""This many candidates are reported whatever the budget."""


class Association(NamedTuple):
    """The candidates that fit the budget, and what the tracker knows about them."""

    candidates: Candidates
    priorities: np.ndarray | None
    """uint8 (n,): how urgently each candidate needs the recogniser; None without tracking."""
    is_cut: bool


class TrackingStage:
    """Turns candidates into targets: through `tracker`, or by thresholding alone if it is None."""

    def __init__(self, classes: Sequence[str], tracker: Tracker | None, scheduler: Scheduler) -> None:
        self._classes, self._tracker, self._scheduler = classes, tracker, scheduler
        self._association_cost, self._update_cost = CostModel(40), CostModel(20)
        self._mean_candidate_count = 0.0

    def estimate_cost(self) -> float:
        """Return the expected seconds of both stages for an average frame."""
        count = self._mean_candidate_count
        return self._association_cost.estimate(count) + self._update_cost.estimate(count)

    def estimate_update_cost(self, candidate_count: int) -> float:
        """Return the expected seconds of `update`."""
        return self._update_cost.estimate(candidate_count)

    def associate(self, frame: Frame, image: np.ndarray, candidates: Candidates) -> Association:
        """Match the candidates of a frame, whose normalised image is `image`, to the tracks."""
        self._mean_candidate_count += 0.1 * (len(candidates) - self._mean_candidate_count)
        if len(candidates) > _MIN_CANDIDATE_COUNT:
            candidates = candidates[: self._limit_candidate_count(len(candidates))]
        if self._tracker is None:
            return Association(candidates, None, frame.cut or frame.still)
        priorities, is_cut = self._tracker.associate(frame, image, candidates.boxes)
        self._scheduler.record_stage("tracker", self._association_cost, len(candidates))
        return Association(candidates, priorities, is_cut)

    def update(
        self,
        boxes: np.ndarray,
        probabilities: np.ndarray,
        classified_indices: np.ndarray | None,
        threshold: float,
    ) -> tuple[list[Target], list[Target]]:
        """Return the targets that reach `threshold`, and the final state of the tracks that ended.

        `classified_indices` lists the boxes that the recogniser classified; None if the model has none.
        """
        if self._tracker is not None:
            is_classified = np.zeros(len(boxes), bool)
            is_classified[slice(None) if classified_indices is None else classified_indices] = True
            output = self._tracker.update(probabilities, is_classified, threshold)
        else:
            output = self._apply_threshold(boxes, probabilities, threshold), []
        self._scheduler.record_stage("tracker" if self._tracker else "report", self._update_cost, len(boxes))
        return output

    def _apply_threshold(
        self, boxes: np.ndarray, probabilities: np.ndarray, threshold: float
    ) -> list[Target]:
        if not len(boxes):
            return []
        scores = probabilities.sum(axis=1, dtype=np.float64)
        indices = (-scores).argsort(kind="stable")[: np.count_nonzero(scores >= threshold)]
        columns = (
            boxes[indices].tolist(),
            probabilities[indices].argmax(axis=1).tolist(),
            scores[indices].tolist(),
        )
        return [
            Target(tuple(box), self._classes[class_index], min(score, 1.0))
            for box, class_index, score in zip(*columns, strict=True)
        ]

    def _limit_candidate_count(self, count: int) -> int:
        update_s = self._update_cost.estimate(count)
        total_s = self._association_cost.estimate(count) + update_s
        remaining_s = max(self._scheduler.get_remaining_time(), 0.0)
        if total_s <= remaining_s:
            return count
        affordable_count = self._update_cost.count_items_within(remaining_s * update_s / total_s, count)
        return max(affordable_count, _MIN_CANDIDATE_COUNT)
