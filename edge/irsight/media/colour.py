"""Conversion of multi-channel images to intensity: grey saved as RGB, and false colour."""

import logging

import numpy as np

from irsight.core.errors import InputError
from irsight.imaging.palette import PaletteDetector, invert_palette
from irsight.media.opencv import import_cv2

_log = logging.getLogger(__name__)
_SAMPLES_PER_SIDE = 48
_CHROMA_NOISE = 0.1
"""Channel differences up to this fraction of full scale come from compression or a colour cast."""
_MAX_OVERLAY_FRACTION = 0.15
"""Logos, text and crosshairs may colour this fraction of a grey image."""


def is_coloured(bgr: np.ndarray) -> bool:
    """Whether a (height, width, 3) image has more colour than overlays on a grey image explain."""
    step = max(1, min(bgr.shape[:2]) // _SAMPLES_PER_SIDE)
    samples = bgr[::step, ::step].transpose(2, 0, 1).copy()
    if bgr.dtype != np.uint8:
        samples = np.nan_to_num(samples.astype(np.float32))
    brightest = samples.max(axis=0)
    full_scale = 255 if bgr.dtype == np.uint8 else np.abs(brightest).max()
    return _exceeds_overlay_area(brightest - samples.min(axis=0) > _CHROMA_NOISE * full_scale)


def has_chroma(chroma: np.ndarray) -> bool:
    """The test of `is_coloured` for the uint8 U and V samples of a YUV image, in which 128 is grey."""
    step = max(1, len(chroma) // _SAMPLES_PER_SIDE) | 1
    return _exceeds_overlay_area(np.abs(chroma[::step, ::step].astype(np.int16) - 128) > _CHROMA_NOISE * 128)


def _exceeds_overlay_area(mask: np.ndarray) -> bool:
    return bool(np.count_nonzero(mask) > _MAX_OVERLAY_FRACTION * mask.size)


class IntensityConverter:
    """Converts the images of one source to a single channel.

    A known palette is mapped back to intensity, and any other colour image raises `InputError`. With
    `allow_colour`, every image is converted to its brightness instead. With `verbose`, each palette is logged.
    """

    def __init__(self, allow_colour: bool = False, verbose: bool = False) -> None:
        self.allow_colour = allow_colour
        self._verbose = verbose
        self._detector = PaletteDetector()
        self._logged_palettes: set[str] = set()

    def convert(self, image: np.ndarray, name: object) -> np.ndarray:
        """Return the (height, width) intensity of a grey, grey-and-alpha, BGR or BGRA array from file `name`."""
        if image.ndim != 3:
            return image
        if image.shape[2] < 3:
            return image[..., 0]
        bgr = image[..., :3]
        if not self.allow_colour and is_coloured(bgr):
            return self._invert_palette(bgr, name)
        if bgr.dtype.char in "BH":
            cv2 = import_cv2()
            return cv2.cvtColor(np.ascontiguousarray(bgr, bgr.dtype.char), cv2.COLOR_BGR2GRAY)
        # Computed relative to green, so that equal channels are returned exactly.
        blue, green, red = bgr.transpose(2, 0, 1).astype(np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            return green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green)

    def _invert_palette(self, bgr: np.ndarray, name: object) -> np.ndarray:
        if bgr.dtype.char == "H":
            bgr = (bgr >> 8).astype(np.uint8)
        bgr = np.ascontiguousarray(bgr)
        palette = self._detector.identify_palette(bgr) if bgr.dtype == np.uint8 else None
        if palette is None:
            raise InputError(
                f"{name}: this is a visible-light image or an unknown false-colour palette, so brightness is not "
                "temperature; save raw data, use the camera's white-hot or iron palette, "
                "or pass `allow_colour=True` to use the brightness"
            )
        if self._verbose and palette not in self._logged_palettes:
            self._logged_palettes.add(palette)
            _log.info("%s: false colour; the %s palette is mapped back to intensity", name, palette)
        return invert_palette(bgr, palette)
