"""A detector for finders that search a frame in independent tiles, shared among threads under a budget."""

import math
from typing import Protocol

from irsight.finders.base import FinderContext, FinderOutput, FinderRequest
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.scheduler import DEFERRAL_TIMEOUT_S

MAX_CANDIDATES = 512
MAX_POSTPROCESSING_FRACTION = 0.5
"""The largest fraction of a budget that scanning leaves for the post-processing of its candidates."""
_SMOOTHING_FACTOR = 0.12


class TiledSearch(Protocol):
    """Searches frames of one size, tile by tile."""

    tile_count: int

    def begin(self, pyramid: Pyramid) -> None:
        """Start a new frame."""

    def scan(self, tile: int) -> int:
        """Search one tile in bounded time. Tiles may run concurrently, in any order.

        Returns the tile's candidate count, or 0 if that is known only at the end.
        """

    def finish(self) -> tuple[Candidates, int]:
        """Return the candidates of the tiles scanned since `begin`, and the number that capacity limits omitted."""


class TiledDetector:
    """Under a budget, scans the tiles with the most recent candidates first, and starves none.

    `postprocessing_cost` models the time that the caller will spend on each candidate.
    """

    def __init__(
        self,
        search: TiledSearch,
        context: FinderContext,
        postprocessing_cost: CostModel | None = None,
        max_candidates: int = MAX_CANDIDATES,
    ) -> None:
        self._search, self._max_candidates = search, max_candidates
        self._scheduler, self._thread_pool = context.scheduler, context.thread_pool
        self._postprocessing_cost = postprocessing_cost or CostModel()
        self._tile_costs = [CostModel() for _ in range(search.tile_count)]
        self._mean_tile_counts = [0.0] * search.tile_count
        self._finish_cost = CostModel(100)
        self._was_degraded = False
        self.mean_candidate_count = 0.0

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Scan the tiles that fit the budget, and return their best candidates."""
        search, scheduler = self._search, self._scheduler
        search.begin(request.pyramid)
        if scheduler.budget_s < math.inf:
            reserved_s = request.reserved_s + self._finish_cost.estimate(self.mean_candidate_count)
            self._was_degraded = self._scan_within_budget(reserved_s) < search.tile_count
            scheduler.record_stage("finder")
            candidates, omitted_count = search.finish()
            scheduler.record_stage("finder", self._finish_cost, len(candidates))
        else:
            self._was_degraded = False
            self._scan_all()
            candidates, omitted_count = search.finish()
            scheduler.record_stage("finder")
        count = min(len(candidates.boxes), self._max_candidates)
        if count < len(candidates.boxes):
            candidates, omitted_count = candidates[:count], omitted_count + len(candidates) - count
        self.mean_candidate_count += _SMOOTHING_FACTOR * (count - self.mean_candidate_count)
        return FinderOutput(candidates, omitted_count, self._was_degraded)

    def _scan_all(self) -> None:
        search = self._search
        if search.tile_count == 1:
            search.scan(0)
        else:
            queue = iter(range(search.tile_count))

            def scan_queue(_: int) -> None:
                for tile in queue:
                    search.scan(tile)

            self._thread_pool.run(scan_queue, search.tile_count)

    def _order_tiles(self) -> list[int]:
        costs = self._tile_costs
        order = list(range(len(costs)))
        if self._was_degraded:
            order.sort(key=self._mean_tile_counts.__getitem__, reverse=True)
            # Only the oldest overdue tile is promoted, so that overdue tiles are served round-robin.
            oldest = min(order, key=lambda tile: costs[tile].last_run_time)
            if self._scheduler.get_deferral_time(costs[oldest]) > DEFERRAL_TIMEOUT_S:
                order.remove(oldest)
                order.insert(0, oldest)
        return order

    def _scan_within_budget(self, reserved_s: float) -> int:
        """Return the number of tiles scanned."""
        scheduler, mean_counts = self._scheduler, self._mean_tile_counts
        order = self._order_tiles()
        queue, max_postprocessing_s = iter(order), MAX_POSTPROCESSING_FRACTION * scheduler.budget_s
        counts: list[int] = []

        def scan_queue(_: int) -> None:
            for tile in queue:
                # More candidates are useless once those already found would fill the remaining time.
                postprocessing_s = min(self._postprocessing_cost.estimate(sum(counts)), max_postprocessing_s)
                cost = self._tile_costs[tile]
                if tile == order[0] or scheduler.can_run(cost, reserved_s + postprocessing_s):
                    start_time = scheduler.clock()
                    count = self._search.scan(tile)
                    cost.record(scheduler.clock() - start_time)
                    cost.last_run_time = scheduler.time
                    mean_counts[tile] += _SMOOTHING_FACTOR * (count - mean_counts[tile])
                    counts.append(count)

        self._thread_pool.run(scan_queue, len(order))
        return len(counts)
