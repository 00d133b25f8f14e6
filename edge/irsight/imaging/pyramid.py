"""An image pyramid, and chips cropped from the level nearest to their scale."""

import numpy as np

from irsight.native import kernels

MAX_LEVEL = 8


class Pyramid:
    """A 2-D uint8 image and its successive 2x2 means, which are computed on first use."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self._levels: np.ndarray | None = None

    def get_levels(self) -> np.ndarray:
        """Return levels 1, 2, ... concatenated as one uint8 vector. Level k is (height >> k, width >> k)."""
        if self._levels is None:
            levels = np.empty(self.image.size // 3 + 1, np.uint8)
            kernels.build_pyramid(self.image, levels)
            self._levels = levels
        return self._levels

    def get_level(self, level: int) -> np.ndarray:
        """Return one level as a 2-D view; level 0 is the image."""
        if level == 0:
            return self.image
        height, width = self.image.shape
        offset = sum((height >> k) * (width >> k) for k in range(1, level))
        height, width = height >> level, width >> level
        return self.get_levels()[offset : offset + height * width].reshape(height, width)

    def crop(self, regions: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Return uint8 (n, *size) chips of float32 (n, 4) x, y, width, height. Borders are replicated."""
        chips = np.empty((len(regions), *size), np.uint8)
        columns, line = np.empty((2, size[1]), np.int32), np.empty(self.image.shape[1] + 1, np.uint16)
        kernels.crop_chips(self.image, self.get_levels(), regions, columns, line, chips)
        return chips
