"""Detection of repeated frames. Sensor noise changes every real frame, so an identical one is a copy."""

import numpy as np


class RepeatDetector:
    """Compares each image with the previous one."""

    def __init__(self) -> None:
        self._pixels = b""
        self._first_time = 0.0

    def measure_repeat(self, image: np.ndarray, now: float) -> float | None:
        """Return the seconds from this image's first occurrence to `now`, or None if the image is new."""
        pixels = image.tobytes()
        if pixels == self._pixels:
            return now - self._first_time
        self._pixels, self._first_time = pixels, now
        return None
