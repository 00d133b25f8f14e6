"""A descriptor, a selection of its bins and an ONNX head: the recogniser and the scene classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irsight.core import validation
from irsight.core.errors import InputError
from irsight.features import registry
from irsight.features.descriptor import Descriptor, Size, describe_bins
from irsight.features.input_validation import convert_to_uint8
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.imaging.resize import resize_image
from irsight.native.onnx_session import OnnxSession

MIN_SIDE, MAX_SIDE = 8, 512
UNKNOWN = "unknown"
MIN_FAMILIARITY = 0.5
"""An input whose familiarity is below this is outside the training distribution."""
_BATCH_SIZE = 256
"""Chips per ONNX call, which bounds the head's working memory."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """Classifies uint8 chips of `size` (height, width) into `classes`."""

    classes: tuple[str, ...]
    size: Size
    descriptor: Descriptor
    bins: np.ndarray | None
    """int32 indices of the descriptor's columns that the head reads; None for all."""
    head: OnnxSession
    head_name: str
    grey: IntensityNormaliser | None = None
    """The normaliser for whole images. None if chips are cropped from a normalised frame."""
    familiarity_head: OnnxSession | None = None
    """Maps pooled HOG+LCM features to (n, 1) familiarity. None treats every input as familiar."""

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """Normalise and resize a 2-D image of any size and depth to a uint8 chip."""
        return prepare_chip(image, self.size, self.grey)

    def predict(self, chips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return float32 (n, classes) probabilities and (n,) familiarity for uint8 (n, height, width) chips.

        Familiarity runs from 0 (unlike the training data) to 1; compare it with `MIN_FAMILIARITY`.
        """
        if chips.shape[1:] != self.size or chips.dtype != np.uint8:
            raise InputError(
                f"expected uint8 chips of shape (n, {self.size[0]}, {self.size[1]}), got {chips.dtype} of "
                f"shape {chips.shape}; pass each image through prepare()"
            )
        probabilities = np.empty((len(chips), len(self.classes)), np.float32)
        familiarity = np.ones(len(chips), np.float32)
        for start in range(0, len(chips), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            features = describe_bins(self.descriptor, chips[batch], self.bins)
            probabilities[batch] = self.head(features)
            if self.familiarity_head is not None:
                if self.descriptor.name != registry.POOLED_HOG_LCM or self.bins is not None:
                    features = registry.create_descriptor(registry.POOLED_HOG_LCM).describe(chips[batch])
                familiarity[batch] = self.familiarity_head(features)[:, 0]
        return probabilities, familiarity

    def probabilities(self, chips: np.ndarray) -> np.ndarray:
        """Return the class probabilities of `predict`, without the familiarity."""
        return self.predict(chips)[0]

    def predict_image(self, image: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the (classes,) probabilities and the familiarity of one 2-D image of any size and depth."""
        probabilities, familiarity = self.predict(self.prepare(image)[None])
        return probabilities[0], float(familiarity[0])

    def classify(self, image: np.ndarray) -> tuple[str, float]:
        """Return the most probable class of one 2-D image and its score; `unknown` if it is unfamiliar."""
        return self.select_label(*self.predict_image(image))

    def select_label(self, probabilities: np.ndarray, familiarity: float) -> tuple[str, float]:
        """Return the label and score for one row of `predict`."""
        if familiarity < MIN_FAMILIARITY:
            return UNKNOWN, 1 - float(familiarity)
        class_index = probabilities.argmax()
        return self.classes[class_index], float(probabilities[class_index])

    def summary(self) -> str:
        """Return one line that names the descriptor, chip size, bin count and head."""
        values = f"{self.head.inputs} {'values' if self.bins is None else 'selected bins'}"
        return f"{self.descriptor.name} at {self.size[1]}x{self.size[0]}, {values}, {self.head_name}"

    def to_dict(self) -> dict[str, Any]:
        """Return the classifier's entry in a model manifest."""
        state = {
            "classes": self.classes,
            "size": self.size,
            "features": self.descriptor.name,
            "settings": self.descriptor.to_dict(),
            "bins": self.bins,
            "head": self.head_name,
            "graph": self.head.graph,
            "grey": self.grey.to_dict() if self.grey else None,
        }
        if self.familiarity_head is not None:
            state["familiarity_graph"] = self.familiarity_head.graph
        return state

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "Classifier":
        """Validate and load the result of `to_dict`."""
        classes = validation.validate_names(state["classes"])
        (head_name,) = validation.validate_names([state["head"]])
        height, width = (validation.validate_number(side, MIN_SIDE, MAX_SIDE, int) for side in state["size"])
        descriptor = registry.load_descriptor(state["features"], state["settings"])
        feature_count, bins = descriptor.count_features((height, width)), state["bins"]
        if bins is not None:
            bins = validation.validate_array(bins, np.int32, (None,), 0, feature_count - 1)
            feature_count = len(bins)
        head = _load_head(state["graph"], feature_count, len(classes))
        grey = None if state["grey"] is None else IntensityNormaliser.from_dict(state["grey"])
        familiarity_head = None
        if "familiarity_graph" in state:
            pooled_count = registry.create_descriptor(registry.POOLED_HOG_LCM).count_features((height, width))
            familiarity_head = _load_head(state["familiarity_graph"], pooled_count, 1)
        return cls(classes, (height, width), descriptor, bins, head, head_name, grey, familiarity_head)


def _load_head(graph: bytes, input_count: int, output_count: int) -> OnnxSession:
    head = OnnxSession(graph)
    validation.require(
        (head.inputs, head.outputs) == (input_count, output_count),
        f"a head maps {head.inputs} features to {head.outputs} outputs, expected {input_count} to {output_count}",
    )
    return head


def prepare_chip(image: np.ndarray, size: Size, normaliser: IntensityNormaliser | None) -> np.ndarray:
    """Convert a 2-D image to a uint8 chip of `size`, identically in training and inference."""
    return resize_image(convert_to_uint8(image) if normaliser is None else normaliser.apply(image), size)
