"""An online estimate of the duration of one processing step."""

_COLD_RUN_COUNT = 3
"""The first runs have cold caches, so their minimum is the estimate."""
_SMOOTHING_FACTOR = 0.12


class CostModel:
    """Duration proportional to the item count plus `overhead_items`, the fixed cost expressed in items."""

    __slots__ = ("_overhead_items", "_run_count", "_seconds_per_item", "last_run_time")

    def __init__(self, overhead_items: float = 1.0) -> None:
        self._overhead_items = overhead_items
        self._seconds_per_item, self._run_count = 0.0, 0
        self.last_run_time = 0.0
        """`Scheduler.time` when the step last ran."""

    def estimate(self, item_count: float = 0) -> float:
        """Return the expected duration in seconds."""
        return self._seconds_per_item * (item_count + self._overhead_items)

    def count_items_within(self, seconds: float, requested_count: int) -> int:
        """Return how many of `requested_count` items are expected to complete in `seconds`."""
        if self.estimate(requested_count) <= seconds:
            return requested_count
        if not self._seconds_per_item:
            return 0
        return max(int(seconds / self._seconds_per_item - self._overhead_items), 0)

    def record(self, seconds: float, item_count: int = 0) -> None:
        """Update the estimate with one measured run."""
        sample, current = seconds / (item_count + self._overhead_items), self._seconds_per_item
        self._run_count += 1
        if self._run_count <= _COLD_RUN_COUNT:
            self._seconds_per_item = min(sample, current or sample)
        else:
            # Clipping keeps one preemption from distorting the estimate.
            clipped = min(max(sample, 0.5 * current), 1.5 * current or sample)
            self._seconds_per_item += _SMOOTHING_FACTOR * (clipped - current)
