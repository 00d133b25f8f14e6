"""Resizing that does not alias and gives the same bits on x86 and ARM.

OpenCV's exact mode is bilinear, which aliases when it shrinks, and its area mode works in floating point.
"""

from functools import lru_cache

import numpy as np

from irsight.native import kernels

_WEIGHT_SUM = 256


class Resizer:
    """Resizes uint8 images from `source_size` to `size`, both (height, width), with no allocation per call."""

    def __init__(self, source_size: tuple[int, int], size: tuple[int, int]) -> None:
        height, width = self._source_size = source_size
        self._taps = *_compute_taps(height, size[0]), *_compute_taps(width, size[1])
        self._scratch = np.empty((4, width), np.uint16), np.empty(width, np.int64)
        self._output = np.empty(size, np.uint8)

    def resize(self, image: np.ndarray) -> np.ndarray:
        """Return the resized C-contiguous `image`, in an array that the next call overwrites."""
        if image.shape != self._source_size:
            raise ValueError(f"image must have shape {self._source_size}, got {image.shape}")
        kernels.resize(image, *self._taps, *self._scratch, self._output)
        return self._output


def resize_image(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return a 2-D uint8 image at `size` (height, width): area means when shrinking, else bilinear.

    An image that already has that size is not copied.
    """
    image = np.ascontiguousarray(image)
    if image.ndim != 2 or min(*image.shape, *size) < 1:
        raise ValueError(f"cannot resize an array of shape {image.shape} to {size}")
    if image.shape == size:
        return image
    return Resizer((image.shape[0], image.shape[1]), size).resize(image)


@lru_cache(maxsize=256)
def _compute_taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each output pixel's first input pixel, and the filter weights from there on.

    An output pixel is the mean over a window as wide as the larger of an input and an output pixel; the
    former is bilinear interpolation. Positions are in 1/(2 target) of an input pixel, so they are integers.
    """
    pixel, window = 2 * target, 2 * max(source, target)
    starts = (2 * np.arange(target, dtype=np.int64) + 1) * source - window // 2
    starts = np.clip(starts, 0, source * pixel - window)
    count = int(((starts + window - 1) // pixel - starts // pixel).max()) + 1
    firsts = np.minimum(starts // pixel, source - count)
    covered = np.clip((firsts[:, None] + np.arange(count + 1)) * pixel - starts[:, None], 0, window)
    # Rounding the running total makes each row of weights sum exactly to one.
    weights = np.diff((covered * _WEIGHT_SUM + window // 2) // window)
    return firsts.astype(np.int32), weights.astype(np.uint16)
