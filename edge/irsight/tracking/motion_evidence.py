"""How the foreground of a background model changes a finder's scores."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from irsight.core.validation import validate_number

_FULL_FOREGROUND_FRACTION = 0.25
"""A box with this fraction of foreground pixels gets the whole bonus."""
_CONFIDENT_MARGIN = 1.0
_STATIC_MARGIN_FACTOR = 0.25


@dataclass(frozen=True, slots=True)
class MotionWeights:
    """Log-odds added to a box that differs from the background, and subtracted from one that does not."""

    bonus: float = 1.0
    penalty: float = 1.0

    def adjust_margins(
        self, margins: np.ndarray, foreground: np.ndarray, is_tracked: np.ndarray
    ) -> np.ndarray:
        """Return new float32 (n,) margins, the log-odds above the reporting threshold.

        `foreground` is each box's foreground fraction. A static box ranks below moving ones, but if it is
        confident or `is_tracked` it stays above the threshold, so a motionless person stays a target.
        """
        motion = np.minimum(foreground * np.float32(1 / _FULL_FOREGROUND_FRACTION), 1)
        penalised = np.where(is_tracked | (margins >= _CONFIDENT_MARGIN), margins, margins - self.penalty)
        static = np.minimum(penalised, _STATIC_MARGIN_FACTOR * penalised)
        return motion * (margins + self.bonus) + (1 - motion) * static

    def to_dict(self) -> dict[str, Any]:
        """Return the values for the model file."""
        return asdict(self)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "MotionWeights":
        """Validate the values of a model file."""
        return cls(validate_number(state["bonus"], 0, 10), validate_number(state["penalty"], 0, 10))
