"""The cascade's two steps under a budget: scan the tiles, then refine the best windows."""

import math
from dataclasses import replace

import numpy as np

from irsight.finders.base import FinderContext, FinderOutput, FinderRequest
from irsight.finders.cascade.refiner import (
    Refiner,
    merge_duplicates,
    order_duplicates_last,
    select_second_pass,
)
from irsight.finders.tiling import TiledDetector, TiledSearch
from irsight.imaging.pyramid import Pyramid
from irsight.scheduling.cost_model import CostModel
from irsight.scheduling.work_quota import WorkQuota


class CascadeDetector:
    """Records its time as the stages `finder` and `refiner`."""

    def __init__(self, search: TiledSearch, refiner: Refiner, context: FinderContext) -> None:
        self._refiner, self._scheduler, self._thread_pool = refiner, context.scheduler, context.thread_pool
        self._first_pass, self._second_pass = WorkQuota(4), WorkQuota(5)
        self._merge_cost = CostModel(60)
        self._scanner = TiledDetector(search, context, self._first_pass.cost)

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Return refined boxes, and count the windows that were not refined."""
        scheduler, pyramid = self._scheduler, request.pyramid
        reserved_s = request.reserved_s + self._merge_cost.estimate(self._scanner.mean_candidate_count)
        output = self._scanner.detect(replace(request, reserved_s=reserved_s))
        windows = output.candidates.boxes
        if not len(windows):
            return output
        is_deferred = False
        if scheduler.budget_s == math.inf:
            # Both passes run in one job, so that the threads synchronise only once.
            predictions = self._thread_pool.split(
                lambda rows: self._refiner.run_both_passes(pyramid, rows), windows
            )
            scheduler.record_stage("refiner", self._first_pass.cost, len(windows))
        else:
            predictions, is_deferred = self._refine_within_budget(windows, pyramid, reserved_s)
        candidates = merge_duplicates(predictions, pyramid.image.shape, self._refiner.targets_are_disjoint)
        scheduler.record_stage("refiner", self._merge_cost, len(predictions))
        unexamined = output.unexamined + len(windows) - len(predictions)
        return FinderOutput(candidates, unexamined, output.degraded or is_deferred)

    def _refine_within_budget(
        self, windows: np.ndarray, pyramid: Pyramid, reserved_s: float
    ) -> tuple[np.ndarray, bool]:
        """Return the predictions, and whether either pass was incomplete."""
        scheduler, refiner = self._scheduler, self._refiner
        seconds = scheduler.get_remaining_time() - reserved_s
        indices = self._first_pass.select_indices(scheduler, len(windows), seconds)
        if not len(indices):
            return np.zeros((0, refiner.head.outputs), np.float32), True
        if is_deferred := len(indices) < len(windows):
            windows = windows[order_duplicates_last(windows)[indices]]
        predictions = self._thread_pool.split(lambda rows: refiner.run_first_pass(pyramid, rows), windows)
        scheduler.record_stage("refiner", self._first_pass.cost, len(indices))
        eligible = select_second_pass(predictions)
        seconds = scheduler.get_remaining_time() - reserved_s
        indices = eligible[self._second_pass.select_indices(scheduler, len(eligible), seconds)]
        if len(indices):
            predictions[indices] = self._thread_pool.split(
                lambda rows: refiner.run_second_pass(pyramid, rows), predictions[indices]
            )
            scheduler.record_stage("refiner", self._second_pass.cost, len(indices))
        return predictions, is_deferred or len(indices) < len(eligible)
