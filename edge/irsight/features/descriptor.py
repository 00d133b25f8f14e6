"""The interface of a feature descriptor, concatenation of descriptors, and bin selection."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Size = tuple[int, int]
"""Height and width in pixels."""


class Descriptor(Protocol):
    """Computes a feature vector for each chip. `registry.load_descriptor` restores one from its name and state."""

    @property
    def name(self) -> str:
        """The name in `registry.DESCRIPTORS`."""

    def count_features(self, size: Size) -> int:
        """Return the number of values per chip. Raises `InputError` for an unsupported `size`."""

    def describe(self, chips: np.ndarray) -> np.ndarray:
        """Return a new float32 (n, features) array for uint8 (n, height, width) chips."""

    def to_dict(self) -> dict[str, Any]:
        """Return the settings to store in a model."""


@dataclass(frozen=True)
class ConcatenatedDescriptor:
    """A `Descriptor` whose features are those of `parts`, in order."""

    parts: tuple[Descriptor, ...]

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.parts)

    def count_features(self, size: Size) -> int:
        return sum(part.count_features(size) for part in self.parts)

    def describe(self, chips: np.ndarray) -> np.ndarray:
        return np.concatenate([part.describe(chips) for part in self.parts], axis=1)

    def to_dict(self) -> dict[str, Any]:
        return {part.name: part.to_dict() for part in self.parts}


def describe_bins(descriptor: Descriptor, chips: np.ndarray, bins: np.ndarray | None) -> np.ndarray:
    """Return only the columns `bins` (None for all). A descriptor that can skip work has `describe_bins`."""
    if bins is None:
        return descriptor.describe(chips)
    if hasattr(descriptor, "describe_bins"):
        return descriptor.describe_bins(chips, bins)
    return descriptor.describe(chips).take(bins, axis=1)
