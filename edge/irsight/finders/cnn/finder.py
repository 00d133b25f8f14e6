"""The CNN finder's stored parameters."""

import math
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

from irsight.core.validation import require, validate_number
from irsight.finders.base import Detector, FinderContext
from irsight.finders.cnn.decoding import BoxDecoding
from irsight.finders.cnn.detector import CnnDetector
from irsight.finders.cnn.network import Network
from irsight.finders.cnn.packing import PackedNetwork, pack_network

MAX_LEVELS = 5
MAX_FRAME_SIDE = 4096
MAX_ENLARGEMENT = 4.0
SCALE_TOLERANCE = 1.12
"""Frames within this factor of the training size are not resized, since resizing blurs them."""


def compute_working_scale(
    height: int, width: int, min_frame_size: tuple[int, int], max_frame_size: tuple[int, int]
) -> float:
    """Return the factor that brings a frame's area between those of two (width, height) sizes."""
    area = height * width
    scale = math.sqrt(min(max(area, math.prod(min_frame_size)), math.prod(max_frame_size)) / area)
    return 1.0 if 1 / SCALE_TOLERANCE < scale < SCALE_TOLERANCE else min(scale, MAX_ENLARGEMENT)


@dataclass(frozen=True, eq=False)
class CnnFinder:
    """A centre-point detector, with the frame and box sizes that it was trained on.

    Attributes:
        min_frame_size: (width, height). A frame with fewer pixels is enlarged to this area.
        max_frame_size: (width, height). A frame with more pixels is reduced to this area.
        level_count: Pyramid levels, each half the size of the one before.
        box_size_band: Range of the longer box side that a level reports, in that level's pixels. The first
            level has no lower limit and the last has no upper limit.
        pixels_per_metre: The ground resolution of the training frames, if it is known. Where a frame's own is
            known too, their ratio sets the scale.
    """

    kind: ClassVar[str] = "cnn"
    network: Network
    decoding: BoxDecoding
    min_frame_size: tuple[int, int] = (640, 512)
    max_frame_size: tuple[int, int] = (640, 512)
    level_count: int = 1
    box_size_band: tuple[float, float] = (21.0, 56.0)
    pixels_per_metre: float | None = None

    def __post_init__(self) -> None:
        actual, expected = self.network.channel_counts[-1], self.decoding.channel_count
        require(
            actual == expected, f"the network has {actual} output channels, but decoding needs {expected}"
        )
        for width, height in (self.min_frame_size, self.max_frame_size):
            validate_number(width, 8, MAX_FRAME_SIDE, int)
            validate_number(height, 8, MAX_FRAME_SIDE, int)
        require(
            math.prod(self.min_frame_size) <= math.prod(self.max_frame_size),
            f"min_frame_size {self.min_frame_size} exceeds max_frame_size {self.max_frame_size}",
        )
        validate_number(self.level_count, 1, MAX_LEVELS, int)
        low, high = self.box_size_band
        validate_number(high, validate_number(low, 0, MAX_FRAME_SIDE), MAX_FRAME_SIDE)
        if self.pixels_per_metre is not None:
            validate_number(self.pixels_per_metre, 0.01, 10_000)

    @property
    def class_count(self) -> int:
        return self.decoding.class_count

    @cached_property
    def packed_network(self) -> PackedNetwork:
        """The weights in the kernels' layout, shared by all of this finder's detectors."""
        return pack_network(self.network)

    def compute_scale(self, height: int, width: int) -> float:
        """Return the working scale for frames of this size."""
        return compute_working_scale(height, width, self.min_frame_size, self.max_frame_size)

    def create_detector(self, height: int, width: int, context: FinderContext) -> Detector:
        return CnnDetector(self, height, width, context)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the packed weights, whose layout depends on the processor."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def to_dict(self) -> dict[str, Any]:
        return self.__getstate__() | {"network": self.network.to_dict(), "decoding": asdict(self.decoding)}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "CnnFinder":
        return cls(
            Network.from_dict(state["network"]),
            BoxDecoding(**state["decoding"]),
            tuple(state["min_frame_size"]),
            tuple(state["max_frame_size"]),
            state["level_count"],
            tuple(state["box_size_band"]),
            state["pixels_per_metre"],
        )
