"""A model of the time that the `local_patterns` kernel takes for a selection of bins."""

import numpy as np

from irsight.features.descriptor import Size
from irsight.features.local_patterns import LocalPatterns
from irsight.features.pattern_plan import compute_scan_ranges

# Relative times, fitted to measurements on x86-64. Constants keep the selection independent of the machine's load.
_PIXEL_COST = 0.0003
"""Copying and summing one pixel of the chip."""
_NEIGHBOUR_COST = 0.02
"""Sampling one neighbour for one block of pixels."""
_PAIR_COST = 0.18
"""Coding and counting one pair of planes for one block."""
_FLUSH_COST = 0.35
"""Unpacking one pair's counters, every eight blocks."""
_BIN_COST = 0.0008
"""Writing one output value."""


class PatternCosts:
    """`Fsde` costs for a local pattern: a radius, a pair of groups and a region's rows each take time."""

    def __init__(self, patterns: LocalPatterns, size: Size) -> None:
        self._patterns, self._size, self._layout = patterns, size, patterns.get_layout()
        self._planes = self._layout["group" if patterns.is_orthogonal else "lower"]

    def estimate_time(self, bins: np.ndarray) -> float:
        """Return the relative time per chip for the bin indices `bins`."""
        records, planes = self._layout[bins], self._planes[bins]
        radii = np.unique(records["radius"]).tolist()
        regions = [self._patterns.regions[index] for index in np.unique(records["region"])]
        time = _PIXEL_COST * self._size[0] * self._size[1] + _BIN_COST * len(records)
        for radius, (_, block_count) in zip(
            radii, compute_scan_ranges(regions, self._size, radii), strict=True
        ):
            pair_count = -(-len(np.unique(planes[records["radius"] == radius])) // 2)
            time += block_count * (_NEIGHBOUR_COST * 8 * radius + _PAIR_COST * pair_count)
            time += _FLUSH_COST * pair_count * -(-block_count // 8)
        return time

    def list_removals(self, bins: np.ndarray) -> list[np.ndarray]:
        """Return subsets of `bins` that lack one radius, one pair of groups, or the top or bottom rows."""
        records, planes = self._layout[bins], self._planes[bins]
        removed = [records["radius"] == radius for radius in np.unique(records["radius"])]
        for radius in np.unique(records["radius"]):
            has_radius = records["radius"] == radius
            # Groups p and p + radius are 45 degrees apart.
            pairs = [(plane, plane + radius) for plane in range(radius)] if radius > 1 else []
            removed += [has_radius & np.isin(planes, pair) for pair in pairs if self._patterns.is_orthogonal]
        region_names = np.array(self._patterns.regions)[records["region"]]
        for side in ("top", "bottom"):
            removed.append(np.isin(region_names, [f"{side}-left", f"{side}-right", "whole"]))
        return [bins[~mask] for mask in removed if mask.any() and not mask.all()]
