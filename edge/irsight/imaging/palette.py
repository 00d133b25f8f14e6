"""Identification of a false-colour palette, and the mapping of its colours back to intensity."""

import functools

import numpy as np

from irsight.imaging.palette_table import CAMERA_PALETTES, LIBRARY_PALETTES
from irsight.imaging.polarity import measure_polarity
from irsight.native import kernels

_PALETTES = LIBRARY_PALETTES | CAMERA_PALETTES
_NAMES = tuple(_PALETTES)
_SAMPLES_PER_SIDE = 20
_OUTLIER_DISTANCE = 48
"""In RGB levels. Text and compression artefacts beyond it count as this far."""
_CAMERA_TOLERANCE = 20
"""The mean distance accepted for a camera palette, of which every maker has its own variant."""
_TOLERANCE_PER_CHROMA = 0.085
"""The same for an exactly known palette, relative to its chroma, to which compression errors are proportional."""
_MIN_TOLERANCE = 6
_HUE_WHEELS = ("hsv", "gist_rainbow", "rainbow_dji")
"""These have the same colours, but DJI's runs in the opposite direction."""
_REVERSAL_THRESHOLD = 0.3
"""The mean excess of black-hot over white-hot evidence at which a hue wheel is taken to be DJI's."""
_LUMA_WEIGHT = 24
"""JPEG and video keep luma at twice the resolution of chroma, so it is the more reliable."""


@functools.cache
def get_palette(name: str) -> np.ndarray:
    """Return a palette's blue, green and red rows as int32 (3, 256), from the coldest colour to the hottest."""
    points = np.frombuffer(bytes.fromhex(_PALETTES[name]), np.uint8).reshape(-1, 3)
    positions = np.linspace(0, 255, len(points))
    return np.rint([np.interp(range(256), positions, row) for row in points.T[::-1]]).astype(np.int32)


@functools.lru_cache(maxsize=2)
def _get_colour_cache(name: str) -> np.ndarray:
    return np.zeros(1 << 21, np.uint16)


def invert_palette(image: np.ndarray, name: str) -> np.ndarray:
    """Return the uint8 (height, width) intensity that palette `name` renders as the uint8 BGR `image`."""
    intensity = np.empty(image.shape[:2], np.uint8)
    kernels.invert_palette(image, get_palette(name), _LUMA_WEIGHT, _get_colour_cache(name), intensity)
    return intensity


def _measure_errors(samples: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    distances = np.empty((len(names), len(samples)), np.int32)
    kernels.measure_palette_distances(samples, np.concatenate([get_palette(n) for n in names]), distances)
    return np.minimum(np.sqrt(distances), _OUTLIER_DISTANCE).mean(axis=1)


@functools.cache
def _get_tolerance(name: str) -> float:
    if name in CAMERA_PALETTES:
        return _CAMERA_TOLERANCE
    return max(_TOLERANCE_PER_CHROMA * float(np.ptp(get_palette(name), axis=0).mean()), _MIN_TOLERANCE)


class PaletteDetector:
    """Identifies the palette of each image of a stream. Of palettes that fit equally it keeps the previous."""

    def __init__(self) -> None:
        self._name: str | None = None
        self._error = 0.0
        self._reversal_evidence = 0.0

    def identify_palette(self, image: np.ndarray) -> str | None:
        """Return the name of a contiguous uint8 (height, width, 3) BGR image's palette, or None."""
        name = self._match_colours(image)
        if name not in _HUE_WHEELS:
            return name
        forward_name = "hsv" if name == "rainbow_dji" else name
        black_hot, white_hot = measure_polarity(invert_palette(image, forward_name))
        evidence = black_hot - white_hot - _REVERSAL_THRESHOLD
        self._reversal_evidence = 0.98 * self._reversal_evidence + evidence
        return "rainbow_dji" if self._reversal_evidence > 0 else forward_name

    def _match_colours(self, image: np.ndarray) -> str | None:
        step_y, step_x = (side // _SAMPLES_PER_SIDE | 1 for side in image.shape[:2])
        samples = np.ascontiguousarray(image[step_y // 2 :: step_y, step_x // 2 :: step_x]).reshape(-1, 3)
        previous_error = _measure_errors(samples, (self._name,))[0] if self._name else np.inf
        if previous_error <= self._error + 0.5:
            return self._name
        errors = _measure_errors(samples, _NAMES)
        errors[errors > [_get_tolerance(name) for name in _NAMES]] = np.inf
        best = int(errors.argmin())
        if errors[best] == np.inf:
            return None
        if previous_error > 1.1 * errors[best] + 0.5:
            self._name = _NAMES[best]
        self._error = errors[best]
        return self._name
