"""Classification metrics: accuracy, F1, ROC and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def compute_roc(scores: np.ndarray, is_positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the false and true positive rates by descending threshold. Both outcomes must be present."""
    order = np.argsort(-scores, kind="stable")
    threshold_indices = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true_positives = np.append(0, np.cumsum(is_positive[order])[threshold_indices])
    false_positives = np.append(0, threshold_indices + 1) - true_positives
    return false_positives / false_positives[-1], true_positives / true_positives[-1]


def _compute_auc(scores: np.ndarray, is_positive: np.ndarray) -> float | None:
    if is_positive.all():
        return None
    x, y = compute_roc(scores, is_positive)
    return float(np.diff(x) @ (y[1:] + y[:-1]) / 2)


def compute_classification_metrics(
    probabilities: np.ndarray, labels: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """Score (n, classes) `probabilities`. Means cover the classes with samples, and AUC is one against the rest."""
    class_count = len(classes)
    cell_counts = np.bincount(labels * class_count + probabilities.argmax(axis=1), minlength=class_count**2)
    confusion = cell_counts.reshape(class_count, class_count)
    counts = zip(
        np.diag(confusion).tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist(), strict=True
    )
    by_class: dict[str, dict[str, Any]] = {
        classes[label]: {
            "images": sample_count,
            "recall": correct_count / sample_count,
            "precision": correct_count / predicted_count if predicted_count else None,
            "f1": 2 * correct_count / (sample_count + predicted_count),
            "auc": _compute_auc(probabilities[:, label], labels == label),
        }
        for label, (correct_count, sample_count, predicted_count) in enumerate(counts)
        if sample_count
    }

    def compute_mean(key: str) -> float | None:
        values = [metrics[key] for metrics in by_class.values()]
        return None if None in values else float(np.mean(values))

    return {
        "images": len(labels),
        "accuracy": int(confusion.trace()) / len(labels),
        "mean_recall": compute_mean("recall"),
        "f1": compute_mean("f1"),
        "auc": compute_mean("auc"),
        "by_class": by_class,
        "classes": list(classes),
        "confusion": confusion.tolist(),
    }
