"""Exponential smoothing of the scene classifier's output over time."""

import numpy as np

from irsight.classification.classifier import MIN_FAMILIARITY
from irsight.core.result import Scene

UPDATE_INTERVAL_S = 0.25
TIME_CONSTANT_S = 1.5
"""The time in which a prediction's weight decays to 1/e."""
MIN_SCENE_SCORE = 0.6
"""Below this score, the default thresholds apply."""


class SceneSmoother:
    """Accumulates predictions. `scene` is None before the first one, and while the frames are unfamiliar."""

    def __init__(self, classes: tuple[str, ...]) -> None:
        self._classes = classes
        self.reset()

    def reset(self) -> None:
        """Discard the accumulated predictions, at a discontinuity."""
        self.scene: Scene | None = None
        self._class_weights = np.zeros(len(self._classes))
        self._total_weight = 0.0
        self._last_time = -np.inf

    def is_due(self, time: float) -> bool:
        """Return whether the frame at `time` (seconds) should be classified."""
        return not 0 <= time - self._last_time < UPDATE_INTERVAL_S

    def add_prediction(self, probabilities: np.ndarray, familiarity: float, time: float) -> None:
        """Accumulate the result of `Classifier.predict_image` for the frame at `time` (seconds)."""
        decay = np.exp(-abs(time - self._last_time) / TIME_CONSTANT_S)
        self._class_weights = self._class_weights * decay + familiarity * probabilities
        self._total_weight = self._total_weight * decay + 1
        self._last_time = time
        familiar_weight, class_index = self._class_weights.sum(), int(self._class_weights.argmax())
        self.scene = None
        if familiar_weight >= MIN_FAMILIARITY * self._total_weight:
            self.scene = Scene(
                self._classes[class_index], float(self._class_weights[class_index] / familiar_weight)
            )

    def get_confident_label(self) -> str | None:
        """Return the label that selects the thresholds, or None for the default thresholds."""
        return self.scene.label if self.scene and self.scene.score >= MIN_SCENE_SCORE else None
