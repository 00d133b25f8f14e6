"""Measure a training procedure on a held-out part of its data."""

from collections.abc import Callable

import numpy as np

from irsight.classification.classifier import Classifier
from irsight_export.datasets.splits import generate_splits


def validate_training(
    train: Callable[[np.ndarray], Classifier], chips: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> str:
    """Summarise the accuracy of `train(rows)` on the last fifth of each class, held out."""
    for training_rows, validation_rows in generate_splits(labels, groups, 1):
        classifier, expected = train(training_rows), labels[validation_rows]
        is_correct = classifier.probabilities(chips[validation_rows]).argmax(axis=1) == expected
        classes = ", ".join(
            f"{name} {is_correct[expected == label].sum()}/{np.sum(expected == label)}"
            if label in expected
            else f"{name} not tested"
            for label, name in enumerate(classifier.classes)
        )
        return f"accuracy {is_correct.mean():.1%} on {len(validation_rows)} images ({classes})"
    return "no score: there are too few separate images to test on"
