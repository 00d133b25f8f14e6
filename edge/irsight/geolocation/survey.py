"""What a flight has seen: its targets, its path and the ground that it covered."""

import math

from irsight.core.frame import Frame
from irsight.core.result import Result
from irsight.geolocation.geolocator import Geolocator
from irsight.geolocation.sightings import MergedTarget, SightingMerger
from irsight.pose.geodesy import compute_offset, wrap_degrees

Coordinate = tuple[float, float]
"""WGS 84 (lat, lon)."""

_MIN_PATH_STEP_M = 1.0
_MAX_PATH_STEP_M = 1000.0
"""A longer step starts a new path, as between two flights."""
_MIN_FOOTPRINT_SHIFT = 0.25
"""A footprint is recorded when a corner has moved by this fraction of its shortest side."""


class Survey:
    """Accumulates results. `geolocator` should be the pipeline's, so that footprints use its terrain."""

    def __init__(self, geolocator: Geolocator | None = None) -> None:
        self._geolocator = geolocator or Geolocator()
        self._merger = SightingMerger()
        self.paths: list[list[Coordinate]] = []
        self.footprints: list[list[Coordinate]] = []
        """Anticlockwise outlines. Longitudes are continuous across the antimeridian."""

    def add_result(self, result: Result) -> list[MergedTarget]:
        """Add one frame, and return the targets that changed."""
        if (pose := result.frame.pose) is not None:
            self._extend_path((pose.lat, pose.lon))
            if not result.frame.shutter:
                self._add_footprint(result.frame, pose.lon)
        return self._merger.add_result(result)

    def rank_targets(self) -> list[MergedTarget]:
        """Return the targets by descending score, including those that have no position."""
        return self._merger.rank_targets()

    def _extend_path(self, coordinate: Coordinate) -> None:
        step_m = math.inf
        if self.paths and abs(coordinate[1] - self.paths[-1][-1][1]) < 180:
            step_m = _compute_distance(self.paths[-1][-1], coordinate)
        if step_m > _MAX_PATH_STEP_M:
            self.paths.append([coordinate])
        elif step_m >= _MIN_PATH_STEP_M:
            self.paths[-1].append(coordinate)

    def _add_footprint(self, frame: Frame, camera_lon: float) -> None:
        view = self._geolocator.create_view(frame)
        if not (corners := view.compute_footprint() if view else []):
            return
        outline = [(corner.lat, camera_lon + wrap_degrees(corner.lon - camera_lon)) for corner in corners]
        if self.footprints and len(previous := self.footprints[-1]) == len(outline):
            shortest_side_m = min(map(_compute_distance, outline, outline[1:] + outline[:1]))
            if max(map(_compute_distance, previous, outline)) < _MIN_FOOTPRINT_SHIFT * shortest_side_m:
                return
        self.footprints.append(outline)


def _compute_distance(first: Coordinate, second: Coordinate) -> float:
    return math.hypot(*compute_offset(*first, *second))
