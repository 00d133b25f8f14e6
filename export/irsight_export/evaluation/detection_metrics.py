"""Detection metrics: AP at IoU 0.5 as COCO defines it, and the detection rate against false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.evaluation.matching import IGNORED, Comparison, Detections, concatenate_column

REFERENCE_FALSE_ALARMS = 0.25
"""False alarms per frame at which the headline detection rate is read."""
MAX_DETECTIONS_PER_CLASS = 100
"""COCO's limit on the scored detections of one class in one frame."""
RECALL_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """Cumulative counts as the score threshold decreases."""

    scores: np.ndarray
    """The detections' scores, descending."""
    true_positives: np.ndarray
    """For each score, the number of matched detections from that score up."""
    target_count: int
    frame_count: int

    @classmethod
    def from_matches(
        cls, scores: Sequence[np.ndarray], matches: Sequence[np.ndarray], target_count: int
    ) -> "Curve":
        """Build from each frame's scores and the result of `match_overlaps` or `match_centres`."""
        all_scores, all_matches = concatenate_column(scores, np.float64), concatenate_column(matches)
        order = np.argsort(-all_scores, kind="stable")
        order = order[all_matches[order] != IGNORED]
        return cls(all_scores[order], np.cumsum(all_matches[order] >= 0), target_count, len(scores))

    @property
    def recall(self) -> np.ndarray:
        """The fraction of the targets that are matched, at each score."""
        return self.true_positives / max(self.target_count, 1)

    @property
    def false_alarms(self) -> np.ndarray:
        """False alarms per frame, at each score."""
        return (np.arange(1, len(self.scores) + 1) - self.true_positives) / max(self.frame_count, 1)

    def interpolate_precision(self) -> np.ndarray:
        """Return the maximum precision at or above each of `RECALL_LEVELS`."""
        precision = self.true_positives / np.arange(1, len(self.scores) + 1)
        envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        return envelope[np.searchsorted(self.recall, RECALL_LEVELS)]

    def compute_average_precision(self) -> float:
        """Return the AP, or NaN if there is no target."""
        return float(self.interpolate_precision().mean()) if self.target_count else float("nan")

    def find_operating_point(self, max_false_alarms: float = REFERENCE_FALSE_ALARMS) -> tuple[float, float]:
        """Return the highest recall within `max_false_alarms` per frame, and the lowest threshold within it."""
        # A threshold cannot separate equal scores.
        is_last_of_score = np.diff(self.scores, append=-np.inf) < 0
        indices = np.flatnonzero(is_last_of_score & (self.false_alarms <= max_false_alarms))
        return (
            (float(self.recall[indices[-1]]), float(self.scores[indices[-1]])) if len(indices) else (0.0, 1.0)
        )

    def get_rates(self, threshold: float) -> tuple[float, float]:
        """Return the recall and the false alarms per frame of the scores from `threshold` up."""
        count = int(np.count_nonzero(self.scores >= threshold))
        return (float(self.recall[count - 1]), float(self.false_alarms[count - 1])) if count else (0.0, 0.0)


def create_detection_curve(comparison: Comparison) -> Curve:
    """Return the curve of matches by centre, whatever the class."""
    curve = Curve.from_matches([comparison.scores], [comparison.match_any_class()], len(comparison.targets))
    return replace(curve, frame_count=len(comparison.frames))


def create_class_curve(comparison: Comparison, label: int) -> Curve:
    """Return the curve of matches at IoU 0.5 for the class index `label`."""
    indices = np.flatnonzero(comparison.labels == label)
    frame_indices = comparison.detections.frame_indices[indices]
    indices = indices[np.lexsort((-comparison.scores[indices], frame_indices))]
    ranks = np.arange(len(indices)) - np.searchsorted(frame_indices, frame_indices)
    indices = indices[ranks < MAX_DETECTIONS_PER_CLASS]
    target_count = int(np.count_nonzero(comparison.target_labels == label))
    curve = Curve.from_matches(
        [comparison.scores[indices]], [comparison.match_class(label, indices)], target_count
    )
    return replace(curve, frame_count=len(comparison.frames))


def compute_ap50(
    frames: Sequence[LabelledFrame], detections: Sequence[Detections], class_count: int
) -> np.ndarray:
    """Return the AP at IoU 0.5 of each class, with NaN for a class without targets."""
    comparison = Comparison(frames, detections)
    return np.array(
        [create_class_curve(comparison, label).compute_average_precision() for label in range(class_count)]
    )


def compute_detection_curve(frames: Sequence[LabelledFrame], detections: Sequence[Detections]) -> Curve:
    """Return the curve of matches by centre, whatever the class, over the completely labelled frames."""
    return create_detection_curve(Comparison(frames, detections))
