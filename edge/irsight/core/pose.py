"""A camera's position and attitude, and a point on the ground.

Treat both as immutable. They are built on every frame, and frozen dataclasses are several times slower to build.
"""

from dataclasses import dataclass


@dataclass(slots=True, unsafe_hash=True)
class Pose:
    """A camera's WGS 84 position and its attitude. Angles are in degrees, and None is unknown."""

    lat: float
    lon: float
    height_m: float | None = None
    """Height above the take-off point."""
    yaw: float | None = None
    """Clockwise from north."""
    pitch: float | None = None
    """0 is level and -90 is straight down."""
    roll: float | None = None
    """Clockwise about the optical axis, seen from behind the camera."""
    fov: float | None = None
    """The horizontal field of view."""
    range_m: float | None = None
    """The laser range to the ground along the optical axis."""
    altitude_m: float | None = None
    """Altitude above sea level, as the aircraft reports it."""
    takeoff_lat: float | None = None
    takeoff_lon: float | None = None
    position_error_m: float = 0.0
    """The standard deviation that rounding and interpolation add to that of the receiver."""
    attitude_error: float = 0.0
    """The standard deviation that interpolation adds to that of the attitude sensors."""
    utc: float | None = None
    """Seconds since the epoch, where the telemetry states them."""
    local_time: float | None = None
    """Seconds since the epoch on a camera clock whose time zone is unknown."""


@dataclass(slots=True, unsafe_hash=True)
class Position:
    """A WGS 84 point, and the radius in metres that is expected to contain the true point."""

    lat: float
    lon: float
    error_m: float
