"""Classify detections: crop a chip around each box and run a classifier on it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from irsight.core.validation import validate_number
from irsight.imaging.pyramid import Pyramid

if TYPE_CHECKING:
    from irsight.classification.classifier import Classifier


@dataclass(frozen=True, slots=True)
class CropSettings:
    """The region of the frame that becomes a box's chip."""

    context_scale: float = 1.4
    """The ratio of the region's sides to the box's."""
    min_size: float = 16.0
    """The minimum side in pixels, so that a point target's chip includes its surroundings."""

    def regions(self, boxes: np.ndarray) -> np.ndarray:
        """Return the float32 (n, 4) crop regions of (n, 4) boxes, both as x, y, width, height."""
        sizes = np.maximum(boxes[:, 2:] * np.float32(self.context_scale), np.float32(self.min_size))
        return np.concatenate([boxes[:, :2] + (boxes[:, 2:] - sizes) * np.float32(0.5), sizes], axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings' entry in a model manifest."""
        return {"context": self.context_scale, "least": self.min_size}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "CropSettings":
        """Validate and load the result of `to_dict`."""
        return cls(validate_number(state["context"], 0.5, 8), validate_number(state["least"], 1, 1024))


def classify_boxes(
    classifier: "Classifier", crop_settings: CropSettings, pyramid: Pyramid, boxes: np.ndarray
) -> np.ndarray:
    """Return float32 (n, classifier classes) probabilities for float32 (n, 4) boxes."""
    chips = pyramid.crop(crop_settings.regions(boxes), classifier.size)
    # A classifier with a normaliser was trained on chips that were each normalised by their own statistics.
    return classifier.probabilities(classifier.grey.apply_each(chips) if classifier.grey else chips)
