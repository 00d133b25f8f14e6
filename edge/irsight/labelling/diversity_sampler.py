"""Single-pass selection of the most diverse items from a stream of any length."""

from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")

_DUPLICATE_TOLERANCE = 6.0
"""Signatures that differ by at most this many grey levels in every element are duplicates."""
_MIN_DISTANCE_GAIN = 1.1
"""The factor by which a replacement must increase the minimum distance. The hysteresis limits disk writes."""


class DiversitySampler(Generic[Item]):
    """Keeps `capacity` items. When full, a new item replaces one of the closest pair if it is more isolated."""

    def __init__(self, capacity: int, signature_length: int) -> None:
        self.items: list[Item] = []
        self._signatures = np.empty((capacity, signature_length), np.float32)
        self._squared_norms = np.empty(capacity, np.float32)
        self._neighbour_indices = np.empty(capacity, np.intp)
        self._neighbour_distances = np.empty(capacity, np.float32)
        """Each item's squared distance to its nearest neighbour."""

    def add_item(self, signature: np.ndarray, item: Item) -> Item | None:
        """Return the discarded item: `item` itself, the one that it replaces, or None.

        `signature` has `signature_length` values from 0 to 255.
        """
        count = index = len(self.items)
        # Centring keeps the norms small, which preserves the precision of small distances.
        signature = signature.ravel().astype(np.float32) - 128
        distances = self._compute_distances(signature)
        if count and np.abs(self._signatures[distances.argmin()] - signature).max() <= _DUPLICATE_TOLERANCE:
            return item
        discarded = None
        if count < len(self._signatures):
            self.items.append(item)
            distances = np.append(distances, np.float32(np.inf))
        else:
            index = int(self._neighbour_distances.argmin())
            distances[index] = np.inf
            if distances.min() <= _MIN_DISTANCE_GAIN**2 * self._neighbour_distances[index]:
                return item
            discarded, self.items[index] = self.items[index], item
        self._signatures[index], self._squared_norms[index] = signature, signature @ signature
        self._update_neighbours(index, distances)
        if discarded is not None:
            for stale_index in np.flatnonzero(self._neighbour_indices == index).tolist():
                self._update_neighbours(stale_index, self._compute_distances(self._signatures[stale_index]))
        return discarded

    def _compute_distances(self, signature: np.ndarray) -> np.ndarray:
        count = len(self.items)
        return (
            self._squared_norms[:count] - 2 * (self._signatures[:count] @ signature) + signature @ signature
        )

    def _update_neighbours(self, index: int, distances: np.ndarray) -> None:
        distances[index] = np.inf
        self._neighbour_indices[index], self._neighbour_distances[index] = distances.argmin(), distances.min()
        closer = np.flatnonzero(distances < self._neighbour_distances[: len(distances)])
        self._neighbour_indices[closer], self._neighbour_distances[closer] = index, distances[closer]
