"""One frame's projection onto the ground: a pinhole camera, a ground model and an error model."""

import math
from dataclasses import dataclass

from irsight.core.boxes import Box
from irsight.core.pose import Pose, Position
from irsight.geolocation.terrain import Terrain
from irsight.pose.geodesy import get_metres_per_degree, offset_coordinate
from irsight.pose.rotation import RADIANS_PER_DEGREE, compute_axes

MIN_DEPRESSION_DEGREES = 4.0
"""A ray nearer to the horizon than this has no position."""
POSITION_SIGMA_M = 2.0
"""The standard deviation of a satellite receiver's position on each horizontal axis."""
YAW_SIGMA_DEGREES = 3.0
TILT_SIGMA_DEGREES = 1.5
SLOPE_SIGMA = 0.1
"""The standard deviation of the unknown slope of ground that is assumed to be level."""

_MIN_DESCENT = math.sin(math.radians(MIN_DEPRESSION_DEGREES))
_MIN_DESCENT_SQUARED, _SLOPE_VARIANCE, _POSITION_VARIANCE = (
    _MIN_DESCENT**2,
    SLOPE_SIGMA**2,
    2 * POSITION_SIGMA_M**2,
)
_YAW_VARIANCE, _TILT_VARIANCE = math.radians(YAW_SIGMA_DEGREES) ** 2, math.radians(TILT_SIGMA_DEGREES) ** 2
_MIN_SCALE_DESCENT = math.sin(math.radians(20))
"""In a shallower view, the resolution varies too much across the frame to choose one scale."""
_MAX_TARGET_HEIGHT_M = 2.0


@dataclass(slots=True)
class Ground:
    """The ground below one pose."""

    depth_m: float
    """Positive; from the camera down to the level plane, which also applies where `terrain` has no data."""
    sigma_m: float
    """The standard deviation of `depth_m` at the reference point."""
    reference_range_m: float = 0.0
    """The distance along the optical axis to the point at which `depth_m` was measured."""
    terrain: Terrain | None = None
    altitude_m: float = 0.0
    """The camera's altitude in the vertical datum of `terrain`."""
    terrain_sigma_m: float = 0.0
    """The standard deviation of the camera's height above `terrain`."""


class GroundView:
    """Locates the pixels of a frame of `shape` (height, width).

    Pixel coordinates are continuous: (0, 0) is the top left corner, and the optical axis passes through
    the centre. `pose` needs `pitch` and `fov`. Without `yaw`, only sizes are available.

    This runs on every frame with cold caches, where scalar arithmetic beats NumPy up to about 100 targets.
    """

    __slots__ = ("_axes", "_focal_px", "_height", "_scales", "_variances", "_width", "ground", "pose")

    def __init__(self, pose: Pose, shape: tuple[int, ...], ground: Ground) -> None:
        assert pose.pitch is not None and pose.fov is not None
        self.pose, self.ground = pose, ground
        self._height, self._width = float(shape[0]), float(shape[1])
        self._focal_px = 0.5 * self._width / math.tan(0.5 * RADIANS_PER_DEGREE * pose.fov)
        self._axes = compute_axes(pose.yaw or 0.0, pose.pitch, pose.roll or 0.0)
        self._scales = get_metres_per_degree(pose.lat)
        attitude_error = pose.attitude_error * RADIANS_PER_DEGREE
        self._variances = (
            _POSITION_VARIANCE + pose.position_error_m * pose.position_error_m,
            _YAW_VARIANCE + attitude_error * attitude_error,
        )

    def compute_pixels_per_metre(self) -> float | None:
        """Return the resolution at the frame's centre, or None in a view near the horizon."""
        if (descent := self._axes[0][2]) < _MIN_SCALE_DESCENT:
            return None
        if self.ground.terrain is None:
            return self._focal_px * descent / self.ground.depth_m
        return 1 / self.cast_ray(self._width / 2, self._height / 2)[1]

    def cast_ray(self, x: float, y: float) -> tuple[Position | None, float]:
        """Return the position of pixel (x, y), and its size there in metres (NaN without an intersection)."""
        (forward_n, forward_e, forward_d), (right_n, right_e, right_d), (down_n, down_e, down_d) = self._axes
        pose, ground, focal_px = self.pose, self.ground, self._focal_px
        u, v = (x - 0.5 * self._width) / focal_px, (y - 0.5 * self._height) / focal_px
        # The ray has unit length along the optical axis, so its parameter `depth` is the camera-space depth.
        north = forward_n + u * right_n + v * down_n
        east = forward_e + u * right_e + v * down_e
        descent = forward_d + u * right_d + v * down_d
        length_squared = 1.0 + u * u + v * v
        if not (descent > 0.0 and descent * descent > _MIN_DESCENT_SQUARED * length_squared):
            return None, math.nan
        if ground.terrain and (
            hit := ground.terrain.intersect_ray(pose, ground.altitude_m, north, east, descent)
        ):
            depth, descent = hit
            height_variance = ground.terrain_sigma_m * ground.terrain_sigma_m
        else:
            depth, reference = ground.depth_m / descent, ground.reference_range_m
            offset_n, offset_e = depth * north - reference * forward_n, depth * east - reference * forward_e
            height_variance = ground.sigma_m * ground.sigma_m + _SLOPE_VARIANCE * (
                offset_n * offset_n + offset_e * offset_e
            )
        if pose.yaw is None:
            return None, depth / focal_px
        # First-order propagation. A height or tilt error moves the point along the ground by 1 / descent.
        position_variance, yaw_variance = self._variances
        horizontal_squared, depth_squared = north * north + east * east, depth * depth
        tilt_variance = _TILT_VARIANCE * depth_squared * length_squared
        variance = (
            position_variance
            + yaw_variance * depth_squared * horizontal_squared
            + tilt_variance
            + (tilt_variance * length_squared + height_variance * horizontal_squared) / (descent * descent)
        )
        lat, lon = offset_coordinate(pose.lat, pose.lon, depth * north, depth * east, self._scales)
        # Twice the root-mean-square distance contains 95% to 98% of a two-dimensional Gaussian.
        return Position(lat, lon, 2.0 * math.sqrt(variance)), depth / focal_px

    def locate_box(self, box: Box) -> tuple[Position | None, float]:
        """Return the position at which the object in `box` stands, and its longer side in metres."""
        x, y, width, height = box
        x, y = x + 0.5 * width, y + 0.5 * height
        sine, upright = self._axes[0][2], self._axes[2][2]
        # A round footprint is `width * sine` pixels high. The excess is the object's own height.
        if upright > 0.1 and (excess_px := height - width * sine) > 0.0:
            descent_px = sine * self._focal_px + (y - 0.5 * self._height) * upright
            max_excess_px = _MAX_TARGET_HEIGHT_M * upright * descent_px / self.ground.depth_m
            y += 0.5 * (excess_px if excess_px < max_excess_px else max_excess_px)
        position, pixel_size_m = self.cast_ray(x, y)
        return position, pixel_size_m * (width if width > height else height)

    def compute_footprint(self) -> list[Position]:
        """Return the anticlockwise outline of the ground in view, clipped near the horizon; may be empty."""
        width, height, focal_px = self._width, self._height, self._focal_px
        corners = [(0, 0), (0, height), (width, height), (width, 0)]
        forward_d, right_d, down_d = (axis[2] for axis in self._axes)
        min_descent = 1.01 * _MIN_DESCENT * math.hypot(focal_px, width / 2, height / 2)
        margins = [
            forward_d * focal_px + right_d * (x - width / 2) + down_d * (y - height / 2) - min_descent
            for x, y in corners
        ]
        pixels: list[tuple[float, float]] = []
        for index, (x, y) in enumerate(corners):
            (last_x, last_y), last_margin, margin = corners[index - 1], margins[index - 1], margins[index]
            if (margin > 0) != (last_margin > 0):
                fraction = margin / (margin - last_margin)
                pixels.append((x + fraction * (last_x - x), y + fraction * (last_y - y)))
            if margin > 0:
                pixels.append((x, y))
        outline = [position for x, y in pixels if (position := self.cast_ray(x, y)[0])]
        return outline if len(outline) >= 3 else []
