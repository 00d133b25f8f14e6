"""Temperatures of frames and targets, for radiometric sources."""

import numpy as np

from irsight.core.boxes import Box
from irsight.core.frame import Radiometry


def measure_max_celsius(image: np.ndarray, radiometry: Radiometry, box: Box | None = None) -> float | None:
    """Return the highest temperature in `box` or in the whole image; None if it has no valid pixel."""
    if box is not None:
        x, y, width, height = box
        image = image[max(int(y), 0) : int(y + height + 0.999), max(int(x), 0) : int(x + width + 0.999)]
    if not image.size:
        return None
    maximum = image.max() if image.dtype.kind == "u" else image.max(where=np.isfinite(image), initial=-np.inf)
    return radiometry.celsius(maximum) if np.isfinite(maximum) else None
