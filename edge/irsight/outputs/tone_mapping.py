"""Display tone mapping that keeps a scene's contrast when a much hotter or colder object is in view."""

import numpy as np

from irsight.core.frame import Frame

_SAMPLE_COUNT = 2048
_QUANTILES = np.r_[0, np.linspace(0.002, 0.998, 33), 1]
_MAX_SEGMENT_RATIO = 8
"""No interval between two quantiles gets more output levels than this multiple of the median interval."""
_MIN_RANGE = {"u": 48.0, "f": 1.0}
"""By dtype kind, the smallest input range that fills the output, which limits the amplification of noise."""
_HEADROOM_FRACTION = 0.1
_TIME_CONSTANT_S = 0.5
_MAX_UINT16 = 65535
_STEPS_PER_LEVEL = 4
_OUTPUT_LEVELS = np.arange(256, dtype=np.uint8)


class ToneMapper:
    """Maps frames to 8 bits, linearly except that sparsely populated value ranges are compressed.

    The curve adapts gradually in continuous video, which prevents flicker.
    """

    def __init__(self) -> None:
        self._values = self._levels = np.array([0.0, 255.0])
        self._frame_time: float | None = None

    def apply(self, frame: Frame) -> np.ndarray:
        """Adapt the curve to `frame`, and return its image as uint8."""
        if frame.image.dtype == np.uint8:
            self._values = self._levels = np.array([0.0, 255.0])
            return frame.image
        values, levels = _fit_curve(frame.image)
        is_continuous = not (frame.still or frame.cut) and self._frame_time is not None
        if is_continuous and values[0] < self._values[-1] and values[-1] > self._values[0]:
            weight = min(max(1 - (frame.time - (self._frame_time or 0)) / _TIME_CONSTANT_S, 0), 0.95)
            levels += weight * (np.interp(values, self._values, self._levels) - levels)
        self._values, self._levels, self._frame_time = values, levels, frame.time
        # The input value at which each output level from 1 to 255 begins.
        image, thresholds = frame.image, np.interp(_OUTPUT_LEVELS[1:], levels, values)
        if image.dtype != np.uint16:
            image, thresholds = _quantise_image(image, thresholds)
        boundaries = np.concatenate(([0], np.ceil(thresholds), [_MAX_UINT16 + 1])).astype(np.intp)
        np.minimum(boundaries, _MAX_UINT16 + 1, out=boundaries)
        return _OUTPUT_LEVELS.repeat(boundaries[1:] - boundaries[:-1]).take(image)

    def get_values(self, levels: list[int]) -> list[float]:
        """Return the pixel values that the latest curve maps to the output `levels` (0 to 255)."""
        return np.interp(levels, self._levels, self._values).tolist()


def _quantise_image(image: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert a float image to uint16, and `thresholds` to the same scale. NaN becomes 0."""
    # The range is limited so that an extreme value, such as a no-data marker, leaves the rest its resolution.
    centre, step = _get_median(thresholds), _get_median(np.diff(thresholds)) / _STEPS_PER_LEVEL
    low = centre - step * _MAX_UINT16 / 2
    with np.errstate(over="ignore"):
        scaled = (image - np.float32(low)) * np.float32(1 / step)
    quantised = np.fmin(np.fmax(scaled, 0, out=scaled), _MAX_UINT16, out=scaled).astype(np.uint16)
    return quantised, ((thresholds - low) / step).clip(1, _MAX_UINT16)


def _fit_curve(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the increasing input values and output levels of a piecewise linear curve."""
    sample = image.ravel()[:: image.size // _SAMPLE_COUNT | 1]
    sample = np.sort(sample[np.isfinite(sample)] if image.dtype.kind == "f" else sample)
    values, levels = np.zeros((2, len(_QUANTILES) + 1))
    if sample.size:
        values[:-1] = sample[(_QUANTILES * (sample.size - 1)).astype(np.intp)]
    min_range = _MIN_RANGE[image.dtype.kind]
    widths = values[1:-1] - values[:-2]
    np.minimum(widths, max(_MAX_SEGMENT_RATIO * _get_median(widths), min_range)).cumsum(out=levels[1:-1])
    # The headroom keeps detail in hot targets that are too small to be sampled.
    headroom = max(_HEADROOM_FRACTION * levels[-2], min_range - levels[-2])
    values[-1], levels[-1] = values[-2] + headroom, levels[-2] + headroom
    return values, levels * (255 / levels[-1])


def _get_median(values: np.ndarray) -> float:
    """`np.median` takes longer than the rest of a small frame's mapping."""
    return float(np.sort(values)[len(values) // 2])
