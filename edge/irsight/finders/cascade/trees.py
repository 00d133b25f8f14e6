"""The stored boosted trees of a cascade."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irsight.core.validation import require, validate_array, validate_number
from irsight.imaging.pyramid import MAX_LEVEL
from irsight.native.cascade_abi import CHANNEL_COUNT, MAX_LEAF

SCORE_PER_LOG_ODDS = 32
MAX_TREES = 1024
NODE_COUNT, LEAF_COUNT = 7, 8
_STORED_KEYS = ("window", "levels", "features", "limits", "leaves", "ends", "cuts", "shares")
"""The model file's key for each field of `BoostedTrees`."""


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """Trees of depth 3, in stages that each reject some windows.

    Attributes:
        window: Height and width in cells.
        levels: The first and last pyramid level to search.
        features: int32 (trees, 7): the channel, row and column that each node tests, flattened.
        split_thresholds: uint8 (trees, 7).
        leaves: uint8 (trees, 8).
        stage_ends: int32 (stages,): the index after each stage's last tree.
        rejection_thresholds: int32 (stages,): the score that a window needs to pass each stage.
        max_pass_rates: float32 (stages,): the largest fraction of a band's windows that pass each stage.
    """

    window: tuple[int, int]
    levels: tuple[int, int]
    features: np.ndarray
    split_thresholds: np.ndarray
    leaves: np.ndarray
    stage_ends: np.ndarray
    rejection_thresholds: np.ndarray
    max_pass_rates: np.ndarray

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(_STORED_KEYS, vars(self).values(), strict=True))

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "BoostedTrees":
        height, width = (validate_number(side, 2, 32, int) for side in state["window"])
        min_level, max_level = (validate_number(level, 0, MAX_LEVEL, int) for level in state["levels"])
        feature_count = CHANNEL_COUNT * height * width
        features = validate_array(state["features"], np.int32, (None, NODE_COUNT), 0, feature_count - 1)
        tree_count = validate_number(len(features), 1, MAX_TREES, int)
        stage_ends = validate_array(state["ends"], np.int32, (None,), 0, tree_count)
        require(
            len(stage_ends) and np.all(np.diff(stage_ends) >= 0) and min_level <= max_level,
            "the cascade's stages or levels are not in ascending order",
        )
        return cls(
            (height, width),
            (min_level, max_level),
            features,
            validate_array(state["limits"], np.uint8, (tree_count, NODE_COUNT)),
            validate_array(state["leaves"], np.uint8, (tree_count, LEAF_COUNT), 0, MAX_LEAF),
            stage_ends,
            validate_array(state["cuts"], np.int32, stage_ends.shape, 0, MAX_LEAF * MAX_TREES),
            validate_array(state["shares"], np.float32, stage_ends.shape, 0, 1),
        )
