"""Selection of the ranked items that a step has time for."""

import numpy as np

from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.scheduler import DEFERRAL_TIMEOUT_S, STARVATION_LIMIT_S, Scheduler


class WorkQuota:
    """Selects the top items, and periodically spends half of the quota on a round-robin over the rest."""

    def __init__(self, overhead_items: float) -> None:
        self.cost = CostModel(overhead_items)
        self._sweep_start_time = 0.0
        self._cursor = 0

    def select_indices(self, scheduler: Scheduler, item_count: int, seconds: float) -> np.ndarray:
        """Return ascending indices into `item_count` ranked items that fit in `seconds`."""
        quota = self.cost.count_items_within(seconds, item_count)
        if quota == item_count:
            self._sweep_start_time, self._cursor = scheduler.time, 0
            return np.arange(quota)
        if scheduler.get_deferral_time(self.cost) > STARVATION_LIMIT_S:
            quota = min(max(quota, 2), item_count)
        is_sweep_due = scheduler.time - self._sweep_start_time >= DEFERRAL_TIMEOUT_S
        if not quota or not (self._cursor or is_sweep_due):
            return np.arange(quota)
        if not self._cursor:
            self._sweep_start_time = scheduler.time
        top_count = quota // 2
        sweep_count = quota - top_count
        start = min(max(self._cursor, top_count), item_count - sweep_count)
        self._cursor = (start + sweep_count) % item_count
        return np.concatenate([np.arange(top_count), np.arange(start, start + sweep_count)])
