"""Axis-aligned bounds of rotated boxes and polygons."""

import math
from collections.abc import Iterable, Sequence

from irsight.core.boxes import Box


def bound_rotated_box(centre_x: float, centre_y: float, width: float, height: float, radians: float) -> Box:
    """Return the bounds of a box that is rotated about its centre."""
    cosine, sine = abs(math.cos(radians)), abs(math.sin(radians))
    outer_width, outer_height = width * cosine + height * sine, width * sine + height * cosine
    return centre_x - outer_width / 2, centre_y - outer_height / 2, outer_width, outer_height


def rotate_box(box: Sequence[float], degrees: float) -> Box:
    """Return the bounds of `box` (x, y, width, height) after a rotation about its centre, as CVAT stores it."""
    x, y, width, height = box
    return bound_rotated_box(x + width / 2, y + height / 2, width, height, math.radians(degrees))


def bound_polygon(xs: Sequence[float], ys: Sequence[float]) -> Box:
    """Return the bounds of a polygon's vertices."""
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def get_radians_per_unit(angles: Iterable[float]) -> float:
    """Return pi / 180 if one of `angles` exceeds a full turn, so that they are degrees, and otherwise 1."""
    return math.pi / 180 if any(abs(angle) > math.tau + 0.01 for angle in angles) else 1.0
