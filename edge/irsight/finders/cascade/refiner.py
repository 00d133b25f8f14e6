"""Box regression: a small convolutional network predicts a box, log-odds and a class for each cascade window.

High-scoring boxes get a second pass, through a window centred on them. Duplicate predictions are then merged.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irsight.core.validation import require, validate_number
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import MAX_LEVEL, Pyramid
from irsight.native import kernels
from irsight.native.cascade_abi import EXTRA_INPUT_COUNT, FIRST_CLASS, SCORE
from irsight.native.onnx_session import OnnxSession

MIN_LOG_ODDS = -4.5
SECOND_PASS_LOG_ODDS = -1.5
_MAX_COMPARED_WINDOWS = 128


@dataclass(frozen=True, eq=False)
class Refiner:
    """The stored network.

    Attributes:
        head: Outputs log-odds, shifts and log sizes relative to the window, and one logit per class.
        size: The height and width of its input chips.
        levels: The first and last pyramid level that it was trained on.
        targets_are_disjoint: Its training boxes almost never overlapped, so two that do are one target.
    """

    head: OnnxSession
    size: tuple[int, int]
    levels: tuple[int, int]
    targets_are_disjoint: bool = False

    @property
    def class_count(self) -> int:
        return self.head.outputs - FIRST_CLASS

    def run_first_pass(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        """Return float32 (n, 5 + classes) predictions: log-odds, x, y, width, height and class probabilities."""
        predictions = self.head(build_inputs(pyramid.crop(windows, self.size), windows))
        kernels.decode_predictions(windows, predictions)
        return predictions

    def run_second_pass(self, pyramid: Pyramid, predictions: np.ndarray) -> np.ndarray:
        """Return the mean of `predictions` and those for windows centred on their boxes."""
        windows = np.empty((len(predictions), 4), np.float32)
        kernels.centre_windows(predictions, *self.size, *self.levels, windows)
        return (predictions + self.run_first_pass(pyramid, windows)) * np.float32(0.5)

    def run_both_passes(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        """Return the predictions for `windows`, with a second pass for those that qualify."""
        predictions = self.run_first_pass(pyramid, windows)
        if len(indices := select_second_pass(predictions)):
            predictions[indices] = self.run_second_pass(pyramid, predictions[indices])
        return predictions

    def to_dict(self) -> dict[str, Any]:
        return {
            "head": self.head.graph,
            "size": self.size,
            "levels": self.levels,
            "apart": self.targets_are_disjoint,
        }

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "Refiner":
        height, width = (validate_number(side, 4, 128, int) for side in state["size"])
        min_level, max_level = (validate_number(level, 0, MAX_LEVEL, int) for level in state["levels"])
        head = OnnxSession(state["head"])
        require(
            head.inputs == height * width + EXTRA_INPUT_COUNT and head.outputs > FIRST_CLASS,
            f"the refiner's {head.inputs} inputs or {head.outputs} outputs do not fit {width}x{height} chips",
        )
        return cls(head, (height, width), (min_level, max_level), bool(state["apart"]))


def build_inputs(chips: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return float32 (n, pixels + EXTRA_INPUT_COUNT) network inputs for uint8 (n, height, width) chips."""
    pixels = chips.reshape(len(chips), chips.shape[1] * chips.shape[2])
    inputs = np.empty((len(chips), pixels.shape[1] + EXTRA_INPUT_COUNT), np.float32)
    kernels.standardise_chips(pixels, windows, inputs)
    return inputs


def order_duplicates_last(windows: np.ndarray) -> np.ndarray:
    """Return indices of ranked `windows`, with those that share a higher-ranked window's centre at the end."""
    is_duplicate = np.zeros(len(windows), np.uint8)
    kernels.mark_duplicate_windows(windows[:_MAX_COMPARED_WINDOWS], is_duplicate)
    return is_duplicate.argsort(kind="stable")


def select_second_pass(predictions: np.ndarray) -> np.ndarray:
    """Return the indices of the predictions that qualify for a second pass, by descending log-odds."""
    negated = -predictions[:, SCORE]
    return negated.argsort(kind="stable")[: np.count_nonzero(negated < -SECOND_PASS_LOG_ODDS)]


def merge_duplicates(
    predictions: np.ndarray, frame_shape: tuple[int, ...], targets_are_disjoint: bool
) -> Candidates:
    """Return one candidate per object, clipped to `frame_shape` (height, width)."""
    count = len(predictions)
    boxes, log_odds = np.empty((count, 4), np.float32), np.empty(count, np.float32)
    classes = np.empty((count, predictions.shape[1] - FIRST_CLASS), np.float32)
    order = (-predictions[:, SCORE]).argsort(kind="stable")
    count = kernels.merge_predictions(
        predictions, order, MIN_LOG_ODDS, targets_are_disjoint, *frame_shape, boxes, log_odds, classes
    )
    return Candidates(boxes[:count], log_odds[:count], classes[:count])
