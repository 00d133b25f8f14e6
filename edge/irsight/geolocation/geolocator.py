"""The pipeline's geolocation stage: chooses the ground model, positions targets and checks their sizes."""

import logging
import math
import os
from collections.abc import Sequence

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.core.pose import Pose, Position
from irsight.core.result import Target
from irsight.geolocation.ground_view import Ground, GroundView
from irsight.geolocation.terrain import Terrain
from irsight.pose.geodesy import offset_coordinate
from irsight.pose.rotation import compute_axes
from irsight.pose.warning_log import WarningLog

log = logging.getLogger(__name__)

SIZE_LIMITS_M = {
    "person": (0.3, 2.6),
    "bicycle": (0.5, 3.0),
    "car": (1.5, 13.0),
    "vehicle": (1.0, 25.0),
    "animal": (0.1, 4.0),
}
"""The range of a box's longer side. Other labels have no limits."""
ASSUMED_GROUND_TOLERANCE, MEASURED_GROUND_TOLERANCE = 2.5, 1.5
"""The factor by which the limits widen, without and with a laser range or an elevation model."""
HEIGHT_SIGMA_M = 2.0
"""The standard deviation of a barometric height, of a laser range into vegetation, and of a model's elevation."""
ALTITUDE_SIGMA_M = 10.0
"""The standard deviation of an altitude above sea level, including the mismatch of vertical datums."""
RELIEF_FRACTION = 0.15
"""The standard deviation of the ground's elevation above take-off, as a fraction of the flying height."""
_MIN_SIZING_HEIGHT_M = 3.0
"""Below this height, the height's error exceeds any tolerance on sizes."""


class Geolocator:
    """Positions the targets of frames that have a pose.

    Args:
        terrain: An elevation model as a GeoTIFF. Without it the ground is level, at the height that a
            laser range gives or else at take-off height.
        takeoff_elevation: The take-off point's elevation in metres, in the datum of `terrain`.
        check_sizes: Reject targets whose size in metres is impossible for their label.
    """

    def __init__(
        self,
        terrain: str | os.PathLike[str] | None = None,
        takeoff_elevation: float | None = None,
        check_sizes: bool = True,
    ) -> None:
        if takeoff_elevation is not None and (terrain is None or not math.isfinite(takeoff_elevation)):
            raise InputError(f"takeoff_elevation needs terrain and a finite value, got {takeoff_elevation}")
        self._terrain = None if terrain is None else Terrain(terrain)
        self._takeoff_elevation, self._check_sizes = takeoff_elevation, check_sizes
        self._first_elevation = math.nan
        self._warnings = WarningLog(log)
        self.rejected_count = 0
        """The number of detections rejected for their size."""

    def create_view(self, frame: Frame) -> GroundView | None:
        """Return the frame's projection, or None if it has no pose or the pose is incomplete."""
        pose = frame.pose
        if pose is None or (pose.height_m is None and pose.altitude_m is None and pose.pitch is None):
            return None  # a bare coordinate, as from a handheld camera, needs no warning
        if pose.pitch is None or pose.yaw is None:
            self._warnings.warn_once(
                "%s: the pose has no camera attitude, so targets have no position; use a log with the "
                "gimbal's angles, or with the airframe's and --mount YAW,PITCH,ROLL",
                frame.source,
            )
        elif pose.fov is None:
            self._warnings.warn_once(
                "%s: the field of view is unknown, so targets have no position; give --fov DEGREES",
                frame.source,
            )
        if pose.pitch is None or pose.fov is None:
            return None
        ground = self._create_level_ground(pose)
        if self._terrain is not None and pose.yaw is not None:
            self._add_terrain(ground, pose, self._terrain, frame.source)
        if pose.height_m is None and not ground.depth_m > 0:
            self._warnings.warn_once(
                "%s: the pose has no height above take-off, so targets have no position; "
                "use a log with that height, or give --terrain for a log with altitudes",
                frame.source,
            )
        return GroundView(pose, frame.image.shape, ground) if ground.depth_m > 0 else None

    def estimate_pixels_per_metre(self, view: GroundView) -> float | None:
        """Return the resolution from which the finder chooses its scale, or None if it is unreliable."""
        return view.compute_pixels_per_metre() if view.ground.depth_m >= _MIN_SIZING_HEIGHT_M else None

    def locate_targets(self, view: GroundView, targets: Sequence[Target]) -> list[Target]:
        """Set each target's `position`, and return those whose size in metres is possible."""
        ground = view.ground
        size_limits = SIZE_LIMITS_M if self._check_sizes and ground.depth_m >= _MIN_SIZING_HEIGHT_M else {}
        is_measured = ground.reference_range_m > 0 or 0 < ground.terrain_sigma_m < ALTITUDE_SIGMA_M
        tolerance = MEASURED_GROUND_TOLERANCE if is_measured else ASSUMED_GROUND_TOLERANCE
        accepted = []
        for target in targets:
            target.position, size_m = view.locate_box(target.box)
            limits = size_limits.get(target.label)
            if limits and (size_m * tolerance < limits[0] or size_m > limits[1] * tolerance):
                self.rejected_count += 1
                self._warnings.warn_once(
                    "rejecting targets of impossible size, such as a %s of %.1f m; if the ground is not %.0f m "
                    "below the camera, give --terrain or --no-size-check",
                    target.label,
                    size_m,
                    ground.depth_m,
                )
            else:
                accepted.append(target)
        return accepted

    def _create_level_ground(self, pose: Pose) -> Ground:
        if pose.range_m and (depth_m := pose.range_m * math.sin(math.radians(-(pose.pitch or 0)))) > 0:
            return Ground(depth_m, HEIGHT_SIGMA_M, pose.range_m)
        height_m = pose.height_m or 0.0
        return Ground(height_m, math.hypot(HEIGHT_SIGMA_M, RELIEF_FRACTION * height_m))

    def _add_terrain(self, ground: Ground, pose: Pose, terrain: Terrain, source: str) -> None:
        elevation = terrain.get_elevation(pose.lat, pose.lon)
        if math.isnan(elevation):
            self._warnings.warn_once(
                "%s: has no elevation at %.5f, %.5f, so level ground is assumed there; use a model that "
                "covers the flight",
                terrain.path,
                pose.lat,
                pose.lon,
            )
            return
        altitude_m, sigma_m = self._estimate_altitude(ground, pose, terrain, elevation)
        if altitude_m > elevation:
            ground.terrain, ground.altitude_m = terrain, altitude_m
            ground.depth_m, ground.terrain_sigma_m = (
                altitude_m - elevation,
                math.hypot(sigma_m, HEIGHT_SIGMA_M),
            )
        elif ground.depth_m >= _MIN_SIZING_HEIGHT_M:
            self._warnings.warn_once(
                "%s: the camera's altitude of %.0f m is below the terrain at %.0f m, so level ground is "
                "assumed; give --takeoff-elevation METRES",
                source,
                altitude_m,
                elevation,
            )

    def _estimate_altitude(
        self, ground: Ground, pose: Pose, terrain: Terrain, elevation: float
    ) -> tuple[float, float]:
        """Return the camera's altitude in the terrain's datum and its standard deviation, or NaN."""
        height_m = math.nan if pose.height_m is None else pose.height_m
        altitude_m = height_m + (math.nan if self._takeoff_elevation is None else self._takeoff_elevation)
        if math.isnan(altitude_m) and (range_m := ground.reference_range_m):
            north, east, _ = compute_axes(pose.yaw or 0.0, pose.pitch or 0.0, 0.0)[0]
            laser_point = offset_coordinate(pose.lat, pose.lon, range_m * north, range_m * east)
            altitude_m = terrain.get_elevation(*laser_point) + ground.depth_m
        if math.isnan(altitude_m) and pose.takeoff_lat is not None and pose.takeoff_lon is not None:
            altitude_m = terrain.get_elevation(pose.takeoff_lat, pose.takeoff_lon) + height_m
        if not math.isnan(altitude_m):
            return altitude_m, HEIGHT_SIGMA_M
        if pose.altitude_m is not None:
            return pose.altitude_m, ALTITUDE_SIGMA_M
        if math.isnan(self._first_elevation):
            self._first_elevation = elevation
            log.warning(
                "the poses have no altitude or take-off point, so take-off is assumed to be below the first "
                "pose, at %.0f m; if it was not, give --takeoff-elevation METRES",
                elevation,
            )
        return self._first_elevation + height_m, math.hypot(ALTITUDE_SIGMA_M, ground.sigma_m)


_LEVEL_GEOLOCATOR = Geolocator()


def locate_pixel(frame: Frame, x: float, y: float, geolocator: Geolocator | None = None) -> Position | None:
    """Return the ground position of pixel (x, y), measured from the top left corner of `frame.image`.

    Return None without a complete pose, or for a ray near or above the horizon. Pass
    `Geolocator(terrain=...)` to use an elevation model.
    """
    view = (geolocator or _LEVEL_GEOLOCATOR).create_view(frame)
    return view.cast_ray(x, y)[0] if view else None
