"""Classification of a detector's errors at one operating point."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from irsight.classification.classifier import UNKNOWN
from irsight_export.evaluation.label_selection import ANY_TARGET
from irsight_export.evaluation.matching import FALSE_ALARM, Comparison

OUTCOMES = ("correct", "loosely_boxed", "misclassified", "missed")
CORRECT, LOOSELY_BOXED, MISCLASSIFIED, MISSED = range(len(OUTCOMES))
SIZE_EDGES = (0, 4, 8, 16, 32, 64, np.inf)
"""In pixels. A target's size is the square root of its box's area."""


@dataclass(frozen=True, eq=False)
class ErrorAnalysis:
    """The outcome of each target of a comparison, and its false alarms."""

    comparison: Comparison
    classes: tuple[str, ...]
    outcomes: np.ndarray
    """For each target, an index into `OUTCOMES`."""
    detection_indices: np.ndarray
    """For each target, the detection that determined its outcome, or -1 if it was missed."""
    false_alarms: np.ndarray
    """Indices of detections."""

    def get_class_name(self, label: int) -> str:
        """Return the name of a class index, where -1 is `unknown`."""
        return self.classes[label] if label >= 0 else UNKNOWN


def analyse_errors(comparison: Comparison, classes: tuple[str, ...]) -> ErrorAnalysis:
    """Give each target its best outcome: matched at IoU 0.5, by centre, or by centre with another class."""
    matches = comparison.match_any_class()
    detection_indices = np.full(len(comparison.targets), -1)
    detection_indices[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    is_found = detection_indices >= 0
    outcomes = np.full(len(is_found), MISSED)
    has_right_class = comparison.labels[detection_indices[is_found]] == comparison.target_labels[is_found]
    outcomes[is_found] = np.where(has_right_class, LOOSELY_BOXED, MISCLASSIFIED)
    # Overlapping targets, such as a rider and a bicycle, may have been matched crosswise above.
    for label in np.unique(comparison.target_labels).tolist():
        indices = np.flatnonzero(comparison.labels == label)
        for outcome in (LOOSELY_BOXED, CORRECT):
            class_matches = comparison.match_class(label, indices, by_centre=outcome == LOOSELY_BOXED)
            is_used = (class_matches >= 0) & is_found[np.maximum(class_matches, 0)]
            outcomes[class_matches[is_used]] = outcome
            detection_indices[class_matches[is_used]] = indices[is_used]
    return ErrorAnalysis(
        comparison, classes, outcomes, detection_indices, np.flatnonzero(matches == FALSE_ALARM)
    )


def compute_ratio(numerator: float, denominator: float) -> float | None:
    """Return the ratio, or None if `denominator` is 0."""
    return float(numerator / denominator) if denominator else None


def summarise_errors(analysis: ErrorAnalysis) -> dict[str, Any]:
    """Return the counts and rates under the JSON key `reported`: in total, by class and by size."""
    comparison, has_classes = analysis.comparison, analysis.classes != (ANY_TARGET,)

    def summarise_outcomes(outcomes: np.ndarray) -> dict[str, Any]:
        counts = np.bincount(outcomes, minlength=len(OUTCOMES)).tolist()
        found_count = len(outcomes) - counts[MISSED]
        class_accuracy = compute_ratio(found_count - counts[MISCLASSIFIED], found_count)
        return {
            "targets": len(outcomes),
            "detection_rate": compute_ratio(found_count, len(outcomes)),
            "class_accuracy": class_accuracy if has_classes else None,
            **dict(zip(OUTCOMES, counts, strict=True)),
        }

    size_bins = np.digitize(np.sqrt(comparison.targets.boxes[:, 2:].prod(axis=1)), SIZE_EDGES) - 1
    bin_names = [f"{low} to {high}".replace("to inf", "and up") for low, high in pairwise(SIZE_EDGES)]
    labels, counts = np.unique(comparison.labels[analysis.false_alarms], return_counts=True)
    return {
        **summarise_outcomes(analysis.outcomes),
        "false_alarms_per_frame": compute_ratio(len(analysis.false_alarms), len(comparison.frames)),
        "false_alarms_by_class": dict(
            zip(map(analysis.get_class_name, labels), counts.tolist(), strict=True)
        ),
        "by_class": {
            name: summarise_outcomes(analysis.outcomes[comparison.target_labels == label])
            for label, name in enumerate(analysis.classes)
        },
        "by_size": {
            bin_names[index]: summarise_outcomes(analysis.outcomes[size_bins == index])
            for index in np.unique(size_bins)
        },
    }
