"""Transmission masks that hide part of a rendered object behind the background's scenery."""

import cv2
import numpy as np


def sample_occlusion_mask(rng: np.random.Generator, shape: tuple[int, int], from_above: bool) -> np.ndarray:
    """Return a float32 mask of `shape` (height, width): 1 where the object is visible and 0 where hidden.

    `from_above` selects a tree canopy; otherwise the occluder is a wall, a corner, bars or foliage.
    """
    height, width = shape
    occluder = "foliage" if from_above else rng.choice(["wall", "wall", "corner", "bars", "foliage"])
    if occluder == "foliage":
        cell_count = int(rng.integers(3, 9))
        coarse = rng.standard_normal((cell_count, max(2, cell_count * width // height)), np.float32)
        noise = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        return (noise * np.float32(rng.uniform(0.6, 3)) + np.float32(rng.uniform(0.8, 1.6))).clip(0, 1)
    rows, columns = np.ogrid[:height, :width]
    if occluder == "wall":
        distance = rng.uniform(0.4, 0.88) * height - rows + rng.normal(0, 0.2) * (columns - width / 2)
    elif occluder == "corner":
        distance = rng.choice([-1, 1]) * (columns - width / 2) + rng.uniform(0, 0.3) * width + 0 * rows
    else:
        angle, period = rng.choice([0, 0, np.pi / 2]) + rng.normal(0, 0.15), rng.uniform(0.15, 0.7) * height
        offset = (columns * np.cos(angle) + rows * np.sin(angle) + rng.uniform(0, period)) % period
        distance = np.abs(offset - period / 2) - rng.uniform(0.01, 0.1) * period
    return (distance + 0.5).clip(0, 1).astype(np.float32)
