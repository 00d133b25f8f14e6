"""An aircraft's telemetry, from any format, and the camera pose that it gives at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from irsight.core.pose import Pose
from irsight.pose.geodesy import METRES_PER_DEGREE, is_valid_coordinate, offset_coordinate, wrap_degrees
from irsight.pose.lens import compute_fov
from irsight.pose.rotation import compose_attitudes
from irsight.pose.time_series import TimeSeries

MIN_UNIX_TIME = 1e8
"""Larger times are seconds since the epoch; smaller ones are elapsed seconds."""
_MAX_TAKEOFF_HEIGHT_M = 2.0
_UNKNOWN_ATTITUDE = (math.nan, math.nan, math.nan, 0.0)
_create_attitude_series = partial(TimeSeries, is_attitude=True)


class Fix(NamedTuple):
    """One position, with the camera settings that logs give at the same rate. NaN is unknown."""

    lat: float
    lon: float
    height_m: float = math.nan
    altitude_m: float = math.nan
    range_m: float = math.nan
    fov: float = math.nan
    equivalent_focal_mm: float = math.nan
    north_speed: float = 0.0
    east_speed: float = 0.0
    """In metres per second, to extrapolate from the latest position of a live connection."""


@dataclass(slots=True, eq=False)
class FlightLog:
    """Attitude rows are (yaw, pitch, roll) in degrees."""

    positions: TimeSeries = field(default_factory=TimeSeries)
    airframe: TimeSeries = field(default_factory=_create_attitude_series)
    heading: TimeSeries = field(default_factory=_create_attitude_series)
    """The airframe's yaw alone, where the position reports include it."""
    gimbal: TimeSeries = field(default_factory=_create_attitude_series)
    """A fourth value is 1 if the yaw is relative to the airframe's heading, and 0 if to north."""
    takeoff: tuple[float, float] | None = None
    """The take-off (lat, lon) of the fixes added next. By default the first fix, if that is on the ground."""
    rounding_error_m: float = 0.0
    start_time: float = 0.0
    """The log's time for the first frame of a source that has no clock."""
    local_start_time: float | None = None
    """`Pose.local_time` at time 0."""
    key: str = "time"
    """What identifies a frame's row: `time`, `frame` (its index, as a time at `DEFAULT_FPS`) or `file`."""
    file_times: dict[str, float] = field(default_factory=dict)
    """The time assigned to each `file` key, by lower-case name without the directory."""

    def add_fix(self, time: float, fix: Fix | None) -> None:
        """Add a position. None or an invalid coordinate means that the receiver has no fix."""
        if fix is None or not is_valid_coordinate(fix.lat, fix.lon):
            self.positions.append(time, None)
            return
        if self.takeoff is None:
            self.takeoff = fix[:2] if abs(fix.height_m) < _MAX_TAKEOFF_HEIGHT_M else (math.nan, math.nan)
        self.positions.append(time, (*fix, *self.takeoff))

    def get_series(self) -> tuple[TimeSeries, ...]:
        """Return every time series."""
        return self.positions, self.airframe, self.heading, self.gimbal

    def finish(self) -> None:
        """Prepare a complete log for interpolation."""
        for series in self.get_series():
            series.finish()

    def has_fix(self) -> bool:
        """Return whether the log has any position."""
        return any(self.positions.rows)

    def interpolate_pose(
        self, time: float, shape: tuple[int, ...], mount: Sequence[float] | None, fov: float | None
    ) -> Pose | None:
        """Return the pose at `time`, or None if the position is stale or has no fix.

        `shape` is the frame's (height, width); `mount` and `fov` are those of `PoseOptions`.
        """
        sample = self.positions.interpolate(time)
        if sample is None:
            return None
        values, age_s, error_degrees = sample
        lat, lon, height_m, altitude_m, range_m, log_fov, focal_mm, north, east, takeoff_lat, takeoff_lon = (
            values
        )
        if age_s > 0 and (north or east) and time > self.positions.times[-1]:
            lat, lon = offset_coordinate(lat, lon, north * age_s, east * age_s)
        if fov is None:
            fov = log_fov if 0 < log_fov < 180 else compute_fov(focal_mm, shape) if focal_mm > 0 else None
        yaw, pitch, roll, attitude_error = self._interpolate_attitude(time, mount)
        return Pose(  # `x == x` is false for NaN
            lat,
            lon if -180 <= lon <= 180 else wrap_degrees(lon),
            height_m if height_m == height_m else None,
            yaw if yaw == yaw else None,
            pitch if pitch == pitch else None,
            roll if roll == roll else None,
            fov,
            range_m if range_m > 0 else None,
            altitude_m if altitude_m == altitude_m else None,
            takeoff_lat if takeoff_lat == takeoff_lat else None,
            takeoff_lon if takeoff_lon == takeoff_lon else None,
            self.rounding_error_m + error_degrees * METRES_PER_DEGREE,
            attitude_error if attitude_error > 0 else 0.0,
            time if self.start_time > MIN_UNIX_TIME else None,
            None if self.local_start_time is None else self.local_start_time + time,
        )

    def _interpolate_attitude(
        self, time: float, mount: Sequence[float] | None
    ) -> tuple[float, float, float, float]:
        """Return the camera's yaw, pitch and roll, with NaN for unknown angles, and the interpolation error."""
        if self.gimbal.times:  # a stale gimbal may point anywhere, so the mount is no substitute
            if (gimbal := self.gimbal.interpolate(time)) is None:
                return _UNKNOWN_ATTITUDE
            (yaw, pitch, roll, is_relative), _, error = gimbal
            if not is_relative:
                return yaw, pitch, roll, error
            if is_relative < 1:  # the gimbal changed its reference frame between two rows
                return _UNKNOWN_ATTITUDE
            heading, heading_error = self._interpolate_heading(time)
            return (yaw + heading) % 360, pitch, roll, error + heading_error
        if mount is not None and (airframe := self.airframe.interpolate(time)):
            yaw, pitch, roll = compose_attitudes(airframe[0], mount)
            return yaw % 360, pitch, roll, airframe[2]
        return self._interpolate_heading(time)[0] % 360, math.nan, math.nan, 0.0

    def _interpolate_heading(self, time: float) -> tuple[float, float]:
        """Return the airframe's yaw and its error, from the series with the nearest row."""
        nearest, other = self.airframe.interpolate(time), self.heading.interpolate(time)
        if nearest is None or (other is not None and abs(other[1]) < abs(nearest[1])):
            nearest = other
        return (nearest[0][0], nearest[2]) if nearest else (math.nan, 0.0)
