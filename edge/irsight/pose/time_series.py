"""Linear interpolation of telemetry, with limits on staleness."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

MAX_AGE_S = 1.0
"""How far a sample applies where it has no neighbour to interpolate with."""
MAX_GAP_S = 2.0
"""The longest gap that is interpolated, unless the log's own interval is longer."""
MAX_INTERVAL_S = 30.0
_GAP_INTERVAL_COUNT = 3
_TIME_TOLERANCE_S = 0.002
_MIN_INTERVAL_S = 0.05
"""Rows that arrive in a burst are closer together than their measurements were."""
_INTERPOLATION_ERROR_FRACTION = 0.25
_MAX_CONTINUOUS_ROLL_DEGREES = 90

Row = Sequence[float]
"""NaN is a value that is unknown."""


Sample = tuple[Row, float, float]
"""The values; the time since the nearest row, negative before it; and the standard deviation that this
age causes in the first two values together."""


class TimeSeries:
    """Rows whose first two values are angles in degrees. With `is_attitude`, they are yaw, pitch and roll."""

    def __init__(self, is_attitude: bool = False) -> None:
        self.times: list[float] = []
        self.rows: list[Row | None] = []

        self._is_attitude = is_attitude
        self._max_gap_s = MAX_GAP_S
        self._segment: tuple[float, float, list[tuple[float, float]], float] = (0.0, 0.0, [], 0.0)
        """The last interval used: its start and end times, each column's start and step, and its error."""

    def append(self, time: float, row: Row | None) -> None:
        """Add a row. None states that there is no value from `time` on, as after the loss of a fix."""
        self.times.append(time)
        self.rows.append(row)

    def finish(self) -> None:
        """Sort a complete log by time, and adapt the longest interpolated gap to its sampling interval."""
        order = sorted(range(len(self.times)), key=self.times.__getitem__)
        self.times, self.rows = [self.times[i] for i in order], [self.rows[i] for i in order]
        if intervals := sorted(end - start for start, end in pairwise(self.times) if end > start):
            median_s = intervals[(len(intervals) - 1) // 2]
            self._max_gap_s = min(max(MAX_GAP_S, _GAP_INTERVAL_COUNT * median_s), MAX_INTERVAL_S)

    def discard_before(self, time: float) -> None:
        """Free the rows before `time`, except the last."""
        count = max(bisect_right(self.times, time) - 1, 0)
        del self.times[:count], self.rows[:count]

    def interpolate(self, time: float) -> Sample | None:
        """Return the values at `time`, or None if the nearest row is stale or states that there are none."""
        start_time, end_time, columns, error = self._segment
        if not start_time <= time < end_time:
            times, rows = self.times, self.rows
            index = bisect_right(times, time + _TIME_TOLERANCE_S)
            if not times or (index and rows[index - 1] is None):
                return None
            if index and time - times[index - 1] <= _TIME_TOLERANCE_S and (row := rows[index - 1]):
                return row, 0.0, 0.0
            if not self._select_segment(index):
                return self._hold_nearest_row(index, time)
            start_time, end_time, columns, error = self._segment
        fraction = (time - start_time) / (end_time - start_time)
        values = [value + fraction * step for value, step in columns]
        if fraction <= 0.5:
            return values, time - start_time, fraction * error
        return values, time - end_time, (1 - fraction) * error

    def _select_segment(self, index: int) -> bool:
        """Prepare the interval that ends at row `index`. Return False if it cannot be interpolated."""
        if not 0 < index < len(self.times):
            return False
        (start_time, end_time), (start, end) = (
            self.times[index - 1 : index + 1],
            self.rows[index - 1 : index + 1],
        )
        if start is None or end is None or end_time - start_time > self._max_gap_s + _TIME_TOLERANCE_S:
            return False
        steps = [last - first for first, last in zip(start, end, strict=True)]
        for column in range(3 if self._is_attitude else 2):
            steps[column] = math.remainder(steps[column], 360)
        # Pointing straight down, one attitude has many (yaw, roll) pairs, and gimbals jump between them.
        if self._is_attitude and abs(steps[2]) > _MAX_CONTINUOUS_ROLL_DEGREES:
            return False
        error = _INTERPOLATION_ERROR_FRACTION * math.hypot(steps[0], steps[1])
        self._segment = start_time, end_time, list(zip(start, steps, strict=True)), error
        return True

    def _hold_nearest_row(self, index: int, time: float) -> Sample | None:
        """Return the nearer of the rows before and at `index`, with an error from its rate of change."""
        times, rows = self.times, self.rows
        is_next_nearer = index == 0 or (
            index < len(times) and rows[index] is not None and times[index] - time < time - times[index - 1]
        )
        nearest, neighbour = (index, index + 1) if is_next_nearer else (index - 1, index - 2)
        age_s, error = time - times[nearest], 0.0
        if abs(age_s) > MAX_AGE_S + _TIME_TOLERANCE_S or (row := rows[nearest]) is None:
            return None
        if 0 <= neighbour < len(rows) and (other := rows[neighbour]):
            change = math.hypot(math.remainder(row[0] - other[0], 360), row[1] - other[1])
            error = change * abs(age_s) / max(abs(times[neighbour] - times[nearest]), _MIN_INTERVAL_S)
        return row, age_s, error
