"""The CNN finder bound to one frame size: it chooses the working scale and the tiles for each frame."""

import math
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from irsight.finders.base import FinderContext, FinderOutput, FinderRequest
from irsight.finders.candidates import Candidates
from irsight.finders.cnn.scale_search import ScaleSearch, compute_working_shape
from irsight.native.detection_abi import FIRST_CLASS, LOG_ODDS
from irsight.scheduling.cost_model import CostModel

if TYPE_CHECKING:
    from irsight.finders.cnn.finder import CnnFinder

REDUCED_SCALES = (0.8, 0.7, 0.65, 0.6, 0.5, 0.4, 0.3, 0.2)
"""Fractions of the working scale at which an independent image can be searched under a budget."""
MIN_TILE_FRACTION = 0.66
"""The scale is lowered when less than this fraction of an independent image would be searched."""
HINT_STEPS_PER_OCTAVE = 4
MAX_HINT_STEPS = 4
"""A frame's ground resolution changes the working scale by at most this many steps."""
HINT_HYSTERESIS_STEPS = 0.7
REDUCTION_DEAD_BAND_STEPS = 3
"""Training covers targets this much larger than usual, so reducing the frame would only lose detail."""
ENLARGEMENT_DEAD_BAND_STEPS = 2
"""Enlarging costs time, and within half an octave it gains no accuracy."""
_COST_UNIT_AREA = 1024
"""The network input pixels in one item of the cost model."""
_FIXED_COST_ITEMS = 5


class CnnDetector:
    """Implements `irsight.finders.base.Detector`.

    Under a budget, video keeps its scale and defers the tiles without tracks, in turn. An independent image has
    no later frame to defer to, so its tiles with the least contrast are skipped, and then its scale is lowered.
    """

    def __init__(self, finder: "CnnFinder", height: int, width: int, context: FinderContext) -> None:
        self._finder, self._context, self._frame_shape = finder, context, (height, width)
        self._base_scale = context.scale or finder.compute_scale(height, width)
        create_search = partial(ScaleSearch, finder, self._frame_shape, thread_pool=context.thread_pool)
        self._get_search = lru_cache(len(REDUCED_SCALES) + 2)(create_search)
        self._hint_step = 0
        self._search = self._previous_search = self._find_search(self._base_scale)
        self._reduced_searches: list[ScaleSearch] = []
        self._scan_cost, self._merge_cost = CostModel(_FIXED_COST_ITEMS), CostModel()

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Search a frame within the scheduler's budget, and record the time as the stage `finder`."""
        scheduler, grey = self._context.scheduler, request.pyramid.image
        if grey.shape != self._frame_shape:
            raise ValueError(f"expected a frame of shape {self._frame_shape}, got {grey.shape}")
        self._apply_scale_hint(request)
        search, area, is_degraded = self._plan_frame(request)
        scheduler.record_stage("finder")
        search.scan(grey)
        scheduler.record_stage("finder", self._scan_cost, round(area / _COST_UNIT_AREA))
        rows, omitted_count = search.merge_detections()
        candidates = Candidates(rows[:, :4].copy(), rows[:, LOG_ODDS].copy(), rows[:, FIRST_CLASS:].copy())
        scheduler.record_stage("finder", self._merge_cost)
        return FinderOutput(candidates, omitted_count, is_degraded)

    def _plan_frame(self, request: FinderRequest) -> tuple[ScaleSearch, float, bool]:
        """Select tiles. Return the search, the selected area, and whether the budget reduced the work."""
        search, time, area_limit = (
            self._search,
            self._context.scheduler.time,
            self._compute_area_limit(request),
        )
        is_video = request.is_continuous and search.keeps_tiles
        if not is_video and search.area > area_limit:
            search = self._select_reduced_search(area_limit)
        tiles, is_new = search.tiles, search is not self._previous_search
        self._previous_search = search
        if not search.keeps_tiles or (not is_video and search.area <= area_limit):
            tiles.select_all(time)
            return search, search.area, search is not self._search
        if is_new:
            tiles.select_all(time)  # restarts the tiles' ages
        required_area = tiles.select_changed(request.changed_cells if is_video and not is_new else None)
        if required_area > area_limit and is_video:
            tiles.limit_by_tracks(area_limit, request.track_boxes, time)
        elif required_area > area_limit:
            tiles.limit_by_saliency(area_limit, request.pyramid, search.scale, time)
        area = tiles.commit_selection(time)
        return search, area, area < required_area or search is not self._search

    def _compute_area_limit(self, request: FinderRequest) -> float:
        """Return the network input pixels that fit the rest of the budget."""
        scheduler = self._context.scheduler
        if scheduler.budget_s == math.inf:
            return math.inf
        if not self._reduced_searches:
            # This frame pays for the allocation, so that no later one does, and measures the cost of a full pass.
            self._reduced_searches = [self._find_search(self._scale * factor) for factor in REDUCED_SCALES]
            return math.inf
        seconds = scheduler.get_remaining_time() - request.reserved_s - self._merge_cost.estimate()
        return _COST_UNIT_AREA * self._scan_cost.count_items_within(
            seconds, math.ceil(self._search.area / _COST_UNIT_AREA)
        )

    def _select_reduced_search(self, area_limit: float) -> ScaleSearch:
        """Return the search at the largest scale of which enough tiles fit, or else at the smallest."""
        for search in (self._search, *self._reduced_searches):
            if search.area * (MIN_TILE_FRACTION if search.keeps_tiles else 1) <= area_limit:
                break
        return search

    @property
    def _scale(self) -> float:
        return self._base_scale * 2 ** (self._hint_step / HINT_STEPS_PER_OCTAVE)

    def _apply_scale_hint(self, request: FinderRequest) -> None:
        """Move the working scale towards the ground resolution of the training frames."""
        trained, actual = self._finder.pixels_per_metre, request.pixels_per_metre
        steps = 0.0
        if trained and actual and 0 < actual < math.inf and self._context.scale is None:
            steps = HINT_STEPS_PER_OCTAVE * math.log2(trained / actual / self._base_scale)
            steps -= min(max(steps, -REDUCTION_DEAD_BAND_STEPS), ENLARGEMENT_DEAD_BAND_STEPS)
            steps = min(max(steps, -MAX_HINT_STEPS), MAX_HINT_STEPS)
        threshold = HINT_HYSTERESIS_STEPS if request.is_continuous else 0.5
        if abs(steps - self._hint_step) > threshold:
            self._hint_step, self._reduced_searches = round(steps), []
            self._search = self._find_search(self._scale)

    def _find_search(self, scale: float) -> ScaleSearch:
        return self._get_search(
            compute_working_shape(self._frame_shape, scale, self._finder.network.alignment)
        )
