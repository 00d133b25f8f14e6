"""Kernel of `irsight.rules.region_monitor`. It is scalar code: a frame has few targets and few edges."""

from irsight.native.region_abi import BORDER_PX, FAR_NEGATIVE, FAR_POSITIVE, NEAR_NEGATIVE, NEAR_POSITIVE
from irsight_export.kernels.abi import F64_1, F64_2, I32_1, U8_2, inline, kernel


@inline
def _is_on_border(first: float, second: float, size: int) -> bool:
    return max(first, second) <= BORDER_PX or min(first, second) >= size - BORDER_PX


@inline
def _locate_anchor(anchor: F64_1, points: F64_2, height: int, width: int) -> int:
    """Return the anchor's side of a line (two points) or of a polygon."""
    x = min(max(anchor[0], BORDER_PX), width - BORDER_PX)
    y = min(max(anchor[1], BORDER_PX), height - BORDER_PX)
    scale_x, scale_y = 1 / anchor[2], 1 / anchor[3]
    is_positive = is_near = False
    previous = len(points) - 1
    for i in range(len(points)):
        # The anchor is the origin and its margin is the unit circle.
        x1, y1 = (points[previous, 0] - x) * scale_x, (points[previous, 1] - y) * scale_y
        x2, y2 = (points[i, 0] - x) * scale_x, (points[i, 1] - y) * scale_y
        dx, dy, cross = x2 - x1, y2 - y1, x1 * y2 - y1 * x2
        squared_length = dx * dx + dy * dy
        if len(points) == 2:
            is_positive, is_near = cross > 0, cross * cross < squared_length
        else:
            if (y1 > 0) != (y2 > 0) and (cross > 0) == (dy > 0):
                is_positive = not is_positive
            if squared_length > 0 and not (
                _is_on_border(points[previous, 0], points[i, 0], width)
                or _is_on_border(points[previous, 1], points[i, 1], height)
            ):
                fraction = min(max(-(x1 * dx + y1 * dy) / squared_length, 0.0), 1.0)
                is_near |= (x1 + fraction * dx) ** 2 + (y1 + fraction * dy) ** 2 < 1
        previous = i
    if is_near:
        return NEAR_POSITIVE if is_positive else NEAR_NEGATIVE
    return FAR_POSITIVE if is_positive else FAR_NEGATIVE


@kernel
def locate_anchors(
    anchors: F64_2, points: F64_2, offsets: I32_1, height: int, width: int, sides: U8_2
) -> None:
    """Fill `sides` (anchors, regions). An anchor is x, y and two margins; `offsets` delimits the regions."""
    for i in range(len(anchors)):
        for region in range(len(offsets) - 1):
            region_points = points[offsets[region] : offsets[region + 1]]
            sides[i, region] = _locate_anchor(anchors[i], region_points, height, width)
