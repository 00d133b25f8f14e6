"""Intensity normalisation (automatic gain control): any bit depth to 8 bits, in training and at run time.

The central range of an image's values maps linearly to the middle grey levels, and the tails are compressed,
never clipped. The result is independent of gain, offset and outliers, and the gain is limited so that noise is
not amplified.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from irsight.core.frame import validate_image
from irsight.core.validation import validate_number
from irsight.native import kernels

_MAX_GRID_SIZE = 48
"""The statistics come from at most this many rows and columns."""
_TABLE_SIZE = 4096
_KERNEL_NAMES = {
    dtype: (f"sample_intensities_{suffix}", f"map_intensities_{suffix}")
    for dtype, suffix in {"B": "u8", "H": "u16", "f": "f32"}.items()
}


@dataclass(frozen=True, slots=True)
class IntensityNormaliser:
    """The normalisation settings that a model was trained with."""

    noise: float = 3.0
    """The most grey levels that one standard deviation of the noise may become."""
    equalise: float = 0.0
    """From 0 (linear) to 1: how far the histogram is flattened, for models trained on equalised images."""

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Map one 2-D image to uint8. Non-finite pixels become mid grey."""
        return self.apply_each(validate_image(image, min_side=1)[None])[0]

    def apply_each(self, stack: np.ndarray) -> np.ndarray:
        """Map each image of an (n, height, width) uint8, uint16 or float32 stack by its own statistics."""
        stack = np.ascontiguousarray(stack)
        count, height, width = stack.shape
        sampling_kernel, mapping_kernel = _KERNEL_NAMES[stack.dtype.char]
        rows, columns = min(height, _MAX_GRID_SIZE), min(width, _MAX_GRID_SIZE)
        samples = np.empty((count, 2, rows * columns), np.float32)
        getattr(kernels, sampling_kernel)(stack, rows, columns, samples)
        samples.sort()
        output = np.empty(stack.shape, np.uint8)
        table, levels = np.empty(_TABLE_SIZE, np.uint8), np.empty(max(width, 256), np.uint16)
        getattr(kernels, mapping_kernel)(stack, samples, self.noise, self.equalise, table, levels, output)
        return output

    def to_dict(self) -> dict[str, Any]:
        """Return the values for the model file."""
        return asdict(self)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "IntensityNormaliser":
        """Validate the values of a model file."""
        return cls(validate_number(state["noise"], 0.1, 1000), validate_number(state["equalise"], 0, 1))
