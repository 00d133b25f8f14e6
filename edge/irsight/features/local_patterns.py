"""SCC_OC_RLTP, and the operators that it is built from, as settings of one implementation.

Wu, Sun, Fan and Wang, "Improved Local Ternary Patterns for Automatic Target Recognition in Infrared Imagery",
Sensors 15(3):6399, 2015. Departures from the paper, and values that it omits:

- the ternary threshold is at least 1, so that a flat neighbourhood is in neither half;
- bilinear weights are 128ths, and a neighbourhood is summed in eighths of a grey level;
- quadrants cover 60% of each side and the centre block 50%, after the border is dropped;
- each histogram is divided by its region's pixel count.
"""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.validation import require, validate_number
from irsight.features.descriptor import Size
from irsight.features.input_validation import convert_to_uint8
from irsight.features.pattern_plan import MAX_SIDE, REGIONS, PatternPlan

# Name: (orthogonal, threshold, partition).
_OPERATORS = {
    "lbp": (False, "none", "none"),
    "ltp": (False, "fixed", "none"),
    "rltp": (False, "robust", "none"),
    "ccltp": (False, "fixed", "rigid"),
    "sccltp": (False, "fixed", "soft"),
    "oc-lbp": (True, "none", "none"),
    "oc-ltp": (True, "fixed", "none"),
    "cc-oc-ltp": (True, "fixed", "rigid"),
    "oc-rltp": (True, "robust", "none"),
    "scc-oc-rltp": (True, "robust", "soft"),
}


@dataclass(frozen=True)
class LocalPatterns:
    """Histograms in the order region, radius, class (concave, convex), half (upper, lower), group, code."""

    name: str = "scc-oc-rltp"
    alpha: float = 0.05
    """A robust threshold is this fraction of the neighbourhood's mean."""
    beta: float = 0.0
    """A soft partition's margin, in steps of 0.001: if negative, the classes overlap."""
    tau: float = 8
    """A fixed threshold, in grey levels."""
    radii: tuple[int, ...] = (1, 2, 3)
    """Radius R has 8 R neighbours."""
    regions: tuple[str, ...] = tuple(REGIONS)

    def __post_init__(self) -> None:
        require(self.name in _OPERATORS, f"unknown operator {self.name!r}")
        validate_number(self.alpha, 0, 0.5)
        validate_number(self.beta, -0.25, 0.25)
        validate_number(self.tau, 0.01, 255)
        for values, allowed in ((self.radii, (1, 2, 3)), (self.regions, tuple(REGIONS))):
            require(
                0 < len(values) == len(set(values) & set(allowed)),
                f"{values} must be distinct values from {allowed}",
            )
        for radius in self.radii:
            validate_number(radius, 1, 3, int)

    @property
    def is_orthogonal(self) -> bool:
        """Whether it codes groups of four neighbours in 16 bins, instead of one rotation-invariant uniform code."""
        return _OPERATORS[self.name][0]

    @property
    def threshold(self) -> str:
        """`none`, `fixed` or `robust`."""
        return _OPERATORS[self.name][1]

    @property
    def partition(self) -> str:
        """The concave/convex partition: `none`, `rigid` or `soft`."""
        return _OPERATORS[self.name][2]

    def count_features(self, size: Size) -> int:
        min_side = 2 * max(self.radii) + 1
        if min(size) < min_side or max(size) > MAX_SIDE:
            raise InputError(
                f"{self.name} takes chips of {min_side} to {MAX_SIDE} pixels a side, not {size[1]}x{size[0]}; "
                "resize them"
            )
        return len(self.get_layout())

    def get_layout(self) -> np.ndarray:
        """Return a record for each bin: region, radius, convex, lower, group and code."""
        return _compute_layout(self.name, self.radii, len(self.regions))

    def describe(self, chips: np.ndarray) -> np.ndarray:
        return _get_plan(self, chips.shape[1:], None).describe(np.ascontiguousarray(chips))

    def describe_bins(self, chips: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Return the columns `bins`, computing only the radii, groups and rows that they need."""
        return _get_plan(self, chips.shape[1:], bins.astype(np.int32, copy=False).tobytes()).describe(
            np.ascontiguousarray(chips)
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_name(cls, name: str) -> "LocalPatterns":
        return cls(name)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "LocalPatterns":
        return cls(**{**state, "radii": tuple(state["radii"]), "regions": tuple(state["regions"])})


def scc_oc_rltp(chip: np.ndarray, *, alpha: float = 0.05, beta: float = 0.0) -> np.ndarray:
    """Return the 4608 float32 bins of one 2-D chip, 7 to 1024 pixels a side.

    uint8 values are used unchanged. Any other depth is first normalised by the default `IntensityNormaliser`.
    """
    # The general validation would add 10% to a small chip's time.
    if not (type(chip) is np.ndarray and chip.dtype.char == "B" and chip.ndim == 2):
        chip = convert_to_uint8(chip)
    return _get_default_plan(alpha, beta, chip.shape).describe(np.ascontiguousarray(chip)[None])[0]


@lru_cache(maxsize=8)
def _get_default_plan(alpha: float, beta: float, size: Size) -> PatternPlan:
    return _get_plan(LocalPatterns(alpha=alpha, beta=beta), size, None)


@lru_cache(maxsize=8)
def _get_plan(patterns: LocalPatterns, size: Size, bins: bytes | None) -> PatternPlan:
    patterns.count_features(size)
    layout = patterns.get_layout()
    return PatternPlan(patterns, size, layout if bins is None else layout[np.frombuffer(bins, np.int32)])


@lru_cache(maxsize=8)
def _compute_layout(name: str, radii: tuple[int, ...], regions: int) -> np.ndarray:
    orthogonal, threshold, partition = _OPERATORS[name]
    blocks = []
    for region in range(regions):
        for radius in radii:
            codes = (2 * radius, 16) if orthogonal else (1, 8 * radius + 2)
            block = np.indices((1, 1, 1 + (partition != "none"), 1 + (threshold != "none"), *codes))
            block[0], block[1] = region, radius
            blocks.append(block.reshape(6, -1))
    fields = np.concatenate(blocks, axis=1).T.astype(np.int32, order="C")
    names = ("region", "radius", "convex", "lower", "group", "code")
    return fields.view([(name, np.int32) for name in names])[:, 0]
