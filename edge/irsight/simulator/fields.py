"""Random distributions and noise textures."""

import cv2
import numpy as np


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Sample a value whose logarithm is uniform between those of `low` and `high`."""
    return float(low * (high / low) ** rng.random())


def sample_value_noise(
    rng: np.random.Generator, shape: tuple[int, int], cell_size: tuple[float, float], octave_count: int = 1
) -> np.ndarray:
    """Return float32 value noise of about unit variance. The coarsest octave has `cell_size` (height, width)."""
    total = np.zeros(shape, np.float32)
    for octave in range(octave_count):
        rows, columns = (
            min(int(side * 2**octave / size) + 2, side) for side, size in zip(shape, cell_size, strict=True)
        )
        coarse = rng.standard_normal((rows, columns), np.float32) * np.float32(0.5**octave)
        total += cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return total
