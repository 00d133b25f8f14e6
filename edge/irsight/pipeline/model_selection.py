"""Selects the starter model that suits a view, from a HOG+LCM viewpoint classifier."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from irsight.model import Model

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier

FALLBACK_MODEL = "hotspot"
MIN_VIEWPOINT_SCORE = 0.5
_INTERVAL_S = 1.0
_CONFIRMATION_INTERVAL_S = 0.3
_CONFIRMATION_COUNT = 5
"""The consecutive classifications that must name another model before video switches to it."""
_FALLBACK_CONFIRMATION_COUNT = 30
"""The same for the fallback, which is seldom better than a model that has been selected."""


def classify_viewpoint(classifier: "Classifier", image: np.ndarray) -> str:
    """Return the name of the starter model for one image, or `FALLBACK_MODEL` if it is uncertain."""
    label, score = classifier.classify(image)
    return label if label in classifier.classes and score >= MIN_VIEWPOINT_SCORE else FALLBACK_MODEL


def suggest_model(model: Model, images: Sequence[np.ndarray]) -> str | None:
    """Return the starter model that suits most of `images`, if `model` is known to be for another viewpoint."""
    viewpoint = model.about.get("detector", {}).get("viewpoint")
    classifier = Model.load("auto").scene
    if classifier is None or not images or not {model.name, str(viewpoint)} & set(classifier.classes):
        return None
    ((name, count),) = Counter(classify_viewpoint(classifier, image) for image in images).most_common(1)
    return name if 2 * count > len(images) and name not in (model.name, viewpoint, FALLBACK_MODEL) else None


class ModelSelector:
    """Classifies still images one by one, and video periodically, with hysteresis."""

    def __init__(self, classifier: "Classifier") -> None:
        self._classifier = classifier
        self._selected: str | None = None
        self._proposed, self._proposal_count = "", 0
        self._last_time = 0.0

    def list_classes(self) -> list[str]:
        """Return the target classes of every model that may be selected."""
        names = (*self._classifier.classes, FALLBACK_MODEL)
        return list(dict.fromkeys(label for name in names for label in Model.load(name).classes))

    def select(self, image: np.ndarray, time: float, is_continuous: bool) -> str:
        """Return the name of the model for the frame at `time` (seconds)."""
        interval = _CONFIRMATION_INTERVAL_S if self._proposal_count else _INTERVAL_S
        if is_continuous and self._selected and 0 <= time - self._last_time < interval:
            return self._selected
        name, self._last_time = classify_viewpoint(self._classifier, image), time
        self._proposal_count = self._proposal_count + 1 if name == self._proposed else 1
        self._proposed = name
        required_count = _FALLBACK_CONFIRMATION_COUNT if name == FALLBACK_MODEL else _CONFIRMATION_COUNT
        if (
            not (is_continuous and self._selected)
            or name == self._selected
            or self._proposal_count >= required_count
        ):
            self._selected, self._proposal_count = name, 0
        return self._selected
