"""The working scale and the pyramid of a CNN finder, and how training chooses them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irsight.finders.cnn.finder import MAX_LEVELS, CnnFinder, compute_working_scale
from irsight_export.datasets.labelled import LabelledFrame

_MAX_SINGLE_LEVEL_BOX_SIZE = 128.0
"""One level can report boxes up to this size, in resized pixels; the receptive field is about twice that."""
_PREFERRED_AREA = 320 * 256
_PREFERRED_BOX_SIZE = 32.0
_MAX_ZOOM = 2.0
"""Frames below the preferred area are enlarged by up to this factor, if their small boxes need it."""


@dataclass(frozen=True)
class ScaleSettings:
    """The fields of `CnnFinder` with the same names."""

    min_frame_size: tuple[int, int]
    max_frame_size: tuple[int, int]
    level_count: int = 1
    box_size_band: tuple[float, float] = (26.0, 72.0)

    @property
    def max_box_size(self) -> float:
        """The longest box side, in resized pixels, that one level reports."""
        return self.box_size_band[1] if self.level_count > 1 else math.inf

    def compute_scale(self, width: int, height: int) -> float:
        """Return the factor by which the finder resizes a frame of this size, at its first level."""
        return compute_working_scale(height, width, self.min_frame_size, self.max_frame_size)

    def fit_to_level(self, scale: float, box_size: float) -> float:
        """Halve `scale` until a box of `box_size` frame pixels fits one level."""
        while box_size * scale > self.max_box_size * 1.1:
            scale /= 2
        return scale


def infer_scales(frames: Sequence[LabelledFrame], base: CnnFinder | None) -> ScaleSettings:
    """Work at the frames' own size, or enlarged if they are small, with enough levels for the large boxes."""
    sizes = sorted((frame.size for frame in frames), key=math.prod)
    small_frame, large_frame = sizes[len(sizes) // 10], sizes[-1 - len(sizes) // 10]
    box_sizes = np.concatenate([frame.boxes[:, 2:].max(axis=1) for frame in frames])
    small_box, large_box = np.quantile(box_sizes, [0.1, 0.98]).tolist()
    zoom = min(math.sqrt(_PREFERRED_AREA / math.prod(small_frame)), _PREFERRED_BOX_SIZE / small_box)
    zoom = min(max(zoom, 1), _MAX_ZOOM)
    min_frame_size = round(small_frame[0] * zoom), round(small_frame[1] * zoom)
    frame_sizes = min_frame_size, max(min_frame_size, large_frame, key=math.prod)
    if base and base.level_count > 1:
        band, min_level_count = base.box_size_band, base.level_count
    elif large_box * zoom > _MAX_SINGLE_LEVEL_BOX_SIZE:
        band, min_level_count = ScaleSettings.box_size_band, 2
    else:
        return ScaleSettings(*frame_sizes)
    level_count = max(1 + math.ceil(math.log2(large_box * zoom / band[1])), min_level_count)
    return ScaleSettings(*frame_sizes, min(level_count, MAX_LEVELS), band)
