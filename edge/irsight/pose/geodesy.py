"""Conversion between WGS 84 coordinates and local offsets in metres."""

import math
from functools import cache

METRES_PER_DEGREE = 111_000.0
"""The approximate length of a degree of latitude, for estimates of error."""
_SCALE_STEPS_PER_DEGREE = 200
_MAX_LINEAR_OFFSET_SQUARED = 500.0**2
_MAX_LINEAR_LATITUDE = 75.0
"""Within both limits, the local linearisation differs from the geodesic by under 0.2 m."""


def wrap_degrees(angle: float) -> float:
    """Return `angle` in the range [-180, 180]."""
    return math.remainder(angle, 360.0)


def is_valid_coordinate(lat: float, lon: float) -> bool:
    """Return whether the coordinate is in range and is not (0, 0), which receivers report without a fix."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat != 0 or lon != 0)


def get_metres_per_degree(lat: float) -> tuple[float, float]:
    """Return the length of one degree of latitude and of longitude at `lat`."""
    return _compute_metres_per_degree(round(lat * _SCALE_STEPS_PER_DEGREE))


def offset_coordinate(
    lat: float, lon: float, north_m: float, east_m: float, scales: tuple[float, float] | None = None
) -> tuple[float, float]:
    """Return the (lat, lon) that is `north_m` and `east_m` from the given coordinate.

    `scales` is `get_metres_per_degree(lat)`, for callers that reuse it.
    """
    if (
        north_m * north_m + east_m * east_m < _MAX_LINEAR_OFFSET_SQUARED
        and -_MAX_LINEAR_LATITUDE < lat < _MAX_LINEAR_LATITUDE
    ):
        lat_scale, lon_scale = scales or get_metres_per_degree(lat)
        lon += east_m / lon_scale
        return lat + north_m / lat_scale, lon if -180.0 <= lon <= 180.0 else wrap_degrees(lon)
    from geographiclib.geodesic import Geodesic

    end = Geodesic.WGS84.Direct(
        lat, lon, math.degrees(math.atan2(east_m, north_m)), math.hypot(north_m, east_m)
    )
    return end["lat2"], end["lon2"]


def compute_offset(origin_lat: float, origin_lon: float, lat: float, lon: float) -> tuple[float, float]:
    """Return the (north, east) offset in metres of a nearby coordinate from the origin."""
    lat_scale, lon_scale = get_metres_per_degree(origin_lat)
    return (lat - origin_lat) * lat_scale, wrap_degrees(lon - origin_lon) * lon_scale


@cache
def _compute_metres_per_degree(step_index: int) -> tuple[float, float]:
    # A geodesic solution takes as long as locating dozens of targets, so it is shared by nearby latitudes.
    from geographiclib.geodesic import Geodesic

    step = 1 / _SCALE_STEPS_PER_DEGREE
    lat = min(abs(step_index) * step, 90 - step)
    return (
        Geodesic.WGS84.Inverse(lat - step / 2, 0, lat + step / 2, 0)["s12"] / step,
        Geodesic.WGS84.Inverse(lat, 0, lat, step)["s12"] / step,
    )
