"""The tables that the kernel `local_patterns` needs for one operator, chip size and selection of bins."""

import math
from typing import TYPE_CHECKING

import numpy as np

from irsight.features.descriptor import Size
from irsight.features.neighbours import WEIGHT_SCALE, compute_ring_taps
from irsight.native import kernels

if TYPE_CHECKING:
    from irsight.features.local_patterns import LocalPatterns

MAX_SIDE = 1024
"""The kernel's counters have 20 bits."""

# Name: (rows, columns).
REGIONS = {
    "top-left": ("first", "first"),
    "top-right": ("first", "last"),
    "bottom-left": ("last", "first"),
    "bottom-right": ("last", "last"),
    "centre": ("middle", "middle"),
    "whole": ("all", "all"),
}

# The kernel's constants.
BLOCK_SIZE = 128
_WORK_ROWS, _LINE_LENGTH, _TABLE_LENGTH, _HALVES_LENGTH = 29, 8, 81 * 8, 32 * 8


def _get_region_slices(name: str, size: Size, border: int) -> tuple[slice, slice]:
    """Return the rows and columns of a region in a chip of `size`, excluding `border` pixels on each side."""
    slices = []
    for part, side in zip(REGIONS[name], size, strict=True):
        inner = side - 2 * border
        margin = inner * 2 // 5
        margins = {"first": (0, margin), "last": (margin, 0), "middle": (inner // 4,) * 2, "all": (0, 0)}
        slices.append(slice(border + margins[part][0], side - border - margins[part][1]))
    return slices[0], slices[1]


def compute_scan_ranges(regions: list[str], size: Size, radii: list[int]) -> list[tuple[int, int]]:
    """Return, for ascending `radii`, the first flat pixel index and the block count that cover `regions`.

    The kernel requires block counts that do not increase with the radius.
    """
    ranges, block_count = [], 0
    for radius in reversed(radii):
        slices = [_get_region_slices(name, size, radius) for name in regions]
        start = min(rows.start * size[1] + columns.start for rows, columns in slices)
        stop = max((rows.stop - 1) * size[1] + columns.stop for rows, columns in slices)
        block_count = max(block_count, math.ceil((stop - start) / BLOCK_SIZE))
        ranges.append((start, block_count))
    return ranges[::-1]


class PatternPlan:
    """Computes only the radii, planes and rows that the selected bins need.

    A plane is one code per pixel: of an orthogonal group, or of one half of a uniform pattern. The tables are:

    - plan: one row per radius, ascending, whose columns the kernel names;
    - increments: for each block and pair of planes, what a pixel adds to six packed region counters;
    - bit_offsets and scales: for each bin, its counter's position and the reciprocal of its region's area.
    """

    def __init__(self, patterns: "LocalPatterns", size: Size, bins: np.ndarray) -> None:
        """`bins` holds the selected records of `patterns.get_layout()`."""
        min_threshold = math.ceil(
            WEIGHT_SCALE * {"none": 0, "fixed": patterns.tau, "robust": 1}[patterns.threshold]
        )
        alpha = patterns.alpha if patterns.threshold == "robust" else 0
        beta = round(1000 * patterns.beta) if patterns.partition == "soft" else 0
        settings = (size[1], patterns.is_orthogonal, min_threshold, patterns.partition != "none", beta)

        radii = sorted(set(bins["radius"].tolist()))
        ranges = compute_scan_ranges(
            [patterns.regions[index] for index in set(bins["region"].tolist())], size, radii
        )
        scan_length = ranges[0][1] * BLOCK_SIZE
        plan = np.zeros((len(radii), 17), np.int32)
        increments: list[np.ndarray] = []
        bit_offsets, scales = np.empty(len(bins), np.uint32), np.empty(len(bins), np.float32)
        for index, (radius, (start, block_count)) in enumerate(zip(radii, ranges, strict=True)):
            has_radius = bins["radius"] == radius
            selected, point_count = bins[has_radius], 8 * radius
            planes, plane_indices = np.unique(
                selected["group" if patterns.is_orthogonal else "lower"], return_inverse=True
            )
            planes = np.resize(planes, len(planes) + len(planes) % 2)
            gain = math.ceil(alpha * 2**22 / (8 * (point_count + 1)))
            row = (
                *settings,
                point_count,
                8 * sum(radii[:index]),
                start,
                block_count,
                gain,
                len(planes),
                *planes,
            )
            plan[index, : len(row)] = row

            codes = selected["code"] + 16 * selected["lower"] * patterns.is_orthogonal
            arrays = 2 * (len(increments) + plane_indices // 2) + selected["region"] % 2
            words = (
                arrays * _HALVES_LENGTH
                + codes * _LINE_LENGTH
                + 2
                + 2 * selected["convex"]
                + plane_indices % 2
            )
            bit_offsets[has_radius] = 64 * words + 20 * (selected["region"] // 2)
            pixel_increments, areas = _compute_region_increments(patterns.regions, size, radius)
            scales[has_radius] = 1 / np.array(areas)[selected["region"]]
            blocks = np.pad(pixel_increments[start:], (0, scan_length))[:scan_length].reshape(-1, BLOCK_SIZE)
            increments += [blocks] * (len(planes) // 2)
        taps = np.concatenate([compute_ring_taps(8 * radius, radius, size[1]) for radius in radii])
        self._tables = (plan, taps, _copy_aligned(np.hstack(increments)), bit_offsets, scales)
        self._area, self._pair_count, self._bin_count = size[0] * size[1], len(increments), len(bins)
        self._idle_arguments: list[tuple[np.ndarray, ...]] = []

    def describe(self, chips: np.ndarray) -> np.ndarray:
        """Return float32 (n, bins) features of contiguous uint8 chips of the planned size. Thread-safe."""
        try:  # a workspace serves one thread at a time
            arguments = self._idle_arguments.pop()
        except IndexError:
            arguments = (*self._tables, *map(_copy_aligned, self._allocate_workspace()))
        features = np.empty((len(chips), self._bin_count), np.float32)
        kernels.local_patterns(chips, *arguments, features)
        self._idle_arguments.append(arguments)
        return features

    def _allocate_workspace(self) -> tuple[np.ndarray, ...]:
        return (
            np.zeros(self._area + 2 * BLOCK_SIZE, np.uint8),
            np.zeros((3, 2), np.int32),
            np.zeros(_WORK_ROWS * BLOCK_SIZE, np.int16),
            np.zeros(2 * self._pair_count * BLOCK_SIZE, np.uint16),
            np.zeros(self._pair_count * _TABLE_LENGTH, np.int64),
            np.zeros(self._pair_count * _HALVES_LENGTH + _LINE_LENGTH, np.int64),
            np.zeros(2 * self._pair_count * _HALVES_LENGTH, np.int64),
        )


def _compute_region_increments(
    names: tuple[str, ...], size: Size, border: int
) -> tuple[np.ndarray, list[int]]:
    """Return, for each pixel, a 1 in the 10-bit counter of each region that contains it; and the areas."""
    increments, areas = np.zeros(size, np.int64), []
    for counter, name in enumerate(names):
        region = _get_region_slices(name, size, border)
        increments[region] += 1 << 10 * counter
        areas.append(increments[region].size)
    return increments.ravel(), areas


def _copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that starts on a cache line. A vector that straddles two lines costs two accesses."""
    buffer = np.empty(array.nbytes + 64, np.uint8)
    copy = buffer[-buffer.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
