"""Detection of a wrong frame size for raw data, from the similarity of adjacent rows and frames."""

import numpy as np

_SENSOR_WIDTHS = (32, 80, 96, 120, 160, 206, 207, 240, 256, 320, 336, 384, 640, 1024, 1280)
_SAMPLE_COUNT = 8192
_MAX_DIFFERENCE_RATIO = 0.5
"""Another height is right if its frames differ by less than this fraction of the given height's difference."""
_MIN_CORRELATION = 0.2
_MIN_GAIN, _MIN_HALF_WIDTH_GAIN = 3.0, 1.1
"""Another width is right if its rows correlate this many times as well as those of the given width."""
_MIN_VALUE_COUNT, _MAX_VALUE_COUNT = 32768, 1 << 19
_SMOOTHING = 4
_MAX_EXTRA_ROWS = 160


def _measure_difference(values: np.ndarray, lag: int) -> float:
    """Return the mean absolute difference of values `lag` apart, in short runs to suppress sensor noise."""
    run_count = min(len(values) - lag, max(lag, 1 << 20)) // _SMOOTHING
    if run_count < 64:
        return np.inf
    step = run_count * _SMOOTHING // _SAMPLE_COUNT | 1
    first, second = (
        values[start : start + run_count * _SMOOTHING].reshape(-1, _SMOOTHING)[::step] for start in (0, lag)
    )
    with np.errstate(all="ignore"):
        differences = np.abs((first.astype(np.float32) - second).sum(axis=1))
        return float(np.nan_to_num(differences, posinf=0).mean())


def find_actual_width(values: np.ndarray, width: int, height: int, is_whole: bool) -> int | None:
    """Return the row length of the 1-D pixel `values` if it is evidently not `width`.

    Edges continue from one row to the next, so the horizontal gradient correlates at a lag of one row. Less
    evidence is needed unless the data `is_whole`, that is, a whole number of frames of the given size.
    """
    with np.errstate(all="ignore"):
        sample = values[: min(max(width * height, _MIN_VALUE_COUNT), _MAX_VALUE_COUNT)].astype(np.float32)
        gradient = np.nan_to_num(sample[4:] - sample[:-4], posinf=0, neginf=0).clip(-1e6, 1e6)
    energy = float(np.square(gradient).sum())

    def correlate(lag: int) -> float:
        return (
            float((gradient[lag:] * gradient[:-lag]).sum()) / energy
            if energy and 4 * lag < len(sample)
            else 0.0
        )

    # The gradient of noise, or of a pattern of single pixels, is uncorrelated even along a row.
    if 4 * width >= len(sample) or correlate(1) < _MIN_CORRELATION:
        return None
    given = correlate(width)
    if is_whole and _MIN_GAIN * given >= 1:
        return None
    best = max(sorted({height, *_SENSOR_WIDTHS} - {width}), key=correlate)
    # At twice the actual width, rows still correlate well.
    gain = _MIN_HALF_WIDTH_GAIN if 2 * best == width and not is_whole else _MIN_GAIN
    is_peak = correlate(best) > max(gain * given, _MIN_CORRELATION, correlate(best - 3), correlate(best + 3))
    return best if is_peak else None


def find_actual_height(values: np.ndarray, width: int, height: int) -> int | None:
    """Return the frame height of a whole file's 1-D pixel `values` if it is evidently not `height`."""
    row_count, remainder = divmod(len(values), width)
    if remainder:
        return None
    heights = range(max(height - _MAX_EXTRA_ROWS, height // 2 + 1), height + _MAX_EXTRA_ROWS + 1)
    differences = {
        candidate: _measure_difference(values, candidate * width)
        for candidate in heights
        if row_count % candidate == 0 and candidate < min(row_count, 2 * height)
    }
    limit = _MAX_DIFFERENCE_RATIO * _measure_difference(values, height * width)
    best = min(differences, key=differences.__getitem__, default=None)
    return best if best and differences[best] < limit < np.inf else None
