"""A linear classifier of how a target's shape changes over its track, such as a bird's wingbeat."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irsight.core.validation import validate_array, validate_number
from irsight.native.tracking_abi import SHAPE_SIZE

FEATURE_COUNT = 2 * SHAPE_SIZE
"""The mean and the log variability of each shape measurement."""


@dataclass(frozen=True, eq=False)
class HistoryClassifier:
    """Its class probabilities are multiplied into the finder's, for confirmed tracks."""

    weights: np.ndarray
    """float64 (classes, FEATURE_COUNT + 1): each class's coefficients, then its intercept."""
    finder_exponent: float = 0.5
    """Tempers the finder's class probabilities, which are overconfident on unseen footage."""

    def to_dict(self) -> dict[str, Any]:
        """Return the values for the model file."""
        return dict(vars(self))

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "HistoryClassifier":
        """Validate the values of a model file."""
        weights = validate_array(state["weights"], np.float64, (None, FEATURE_COUNT + 1), -1e4, 1e4)
        return cls(weights, validate_number(state["finder_exponent"], 0, 2))
