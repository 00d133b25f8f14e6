"""Attitudes as aerospace Euler angles (yaw, pitch, roll) in degrees.

Scalar arithmetic is used because a NumPy call costs more than a whole 3x3 product.
"""

import math
from collections.abc import Sequence

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]
"""A body's forward, right and down axes, each as (north, east, down)."""

RADIANS_PER_DEGREE = math.pi / 180
_GIMBAL_LOCK_COSINE = 1e-3


def compute_axes(yaw: float, pitch: float, roll: float) -> Axes:
    """Return the axes of a body with the given attitude."""
    yaw, pitch, roll = yaw * RADIANS_PER_DEGREE, pitch * RADIANS_PER_DEGREE, roll * RADIANS_PER_DEGREE
    sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    sr, cr = math.sin(roll), math.cos(roll)
    return (
        (cp * cy, cp * sy, -sp),
        (sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, sr * cp),
        (cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp),
    )


def compose_attitudes(airframe: Sequence[float], mount: Sequence[float]) -> Vector:
    """Return the attitude of a camera that has the attitude `mount` relative to `airframe`."""
    (a, b, c), (d, e, f), (g, h, i) = compute_axes(*airframe)
    forward, right, down = (
        (x * a + y * d + z * g, x * b + y * e + z * h, x * c + y * f + z * i)
        for x, y, z in compute_axes(*mount)
    )
    return _compute_angles(forward, right, down[2])


def convert_quaternion(w: float, x: float, y: float, z: float) -> Vector:
    """Return the attitude of a unit quaternion."""
    forward = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
    right = 2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)
    return _compute_angles(forward, right, 1 - 2 * (x * x + y * y))


def _compute_angles(forward: Vector, right: Vector, down_z: float) -> Vector:
    """Of the two solutions, return the one with the smaller roll, so pitch may pass beyond -90."""
    cosine = math.hypot(forward[0], forward[1])
    if cosine < _GIMBAL_LOCK_COSINE:
        return math.degrees(math.atan2(-right[0], right[1])), math.copysign(90, -forward[2]), 0.0
    sign = math.copysign(1, down_z)
    return (
        math.degrees(math.atan2(sign * forward[1], sign * forward[0])),
        math.degrees(math.atan2(-forward[2], sign * cosine)),
        math.degrees(math.atan2(sign * right[2], sign * down_z)),
    )
