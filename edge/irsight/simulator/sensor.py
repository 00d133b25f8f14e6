"""A model of an uncooled microbolometer and its lens."""

import cv2
import numpy as np

from irsight.core.frame import Radiometry
from irsight.simulator.fields import sample_log_uniform

RADIOMETRY = Radiometry(0.01, -273.15)


class Sensor:
    """Adds blur, fixed-pattern noise and temporal noise to frames of `size` (width, height)."""

    def __init__(self, rng: np.random.Generator, size: tuple[int, int]) -> None:
        width, height = size
        self._blur_sigma_px, self._noise_kelvin = rng.uniform(0.45, 1.0), sample_log_uniform(rng, 0.025, 0.08)
        # Each frame reads its noise from a random offset in one buffer, which is faster than sampling.
        self._noise_samples = rng.standard_normal(3 * width * height, np.float32) * np.float32(
            self._noise_kelvin
        )
        x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
        shading = ((x - rng.normal(0, 0.15)) ** 2 + y**2) * rng.normal(0, 1.2)
        column_offsets = rng.standard_normal(width) * rng.uniform(0, 0.4)
        fixed_pattern = (shading + column_offsets) * self._noise_kelvin + 0.3 * self._noise_samples[
            : width * height
        ].reshape(height, width)
        self._fixed_pattern = fixed_pattern.astype(np.float32)

    def capture_image(self, kelvin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the uint16 frame, in centikelvin, of a float32 scene in kelvin."""
        signal = cv2.GaussianBlur(kelvin, (5, 5), self._blur_sigma_px) + self._fixed_pattern
        offset = rng.integers(kelvin.size, 2 * kelvin.size)
        signal += self._noise_samples[offset : offset + kelvin.size].reshape(kelvin.shape)
        signal += rng.standard_normal((len(kelvin), 1), np.float32) * np.float32(0.15 * self._noise_kelvin)
        return (signal / np.float32(RADIOMETRY.scale) + 0.5).astype(np.uint16)
