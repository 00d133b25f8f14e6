"""A track's ground point: the smoothed bottom centre of its box."""

import math

from irsight.core.result import Target

_SIZE_TIME_CONSTANT_S = 0.4
_POSITION_TIME_CONSTANT_S = 0.06
_VELOCITY_TIME_CONSTANT_S = 0.5
_MIN_MARGIN_PX = 2.0
_WIDTH_MARGIN, _HEIGHT_MARGIN = 0.2, 0.12
"""The hysteresis margins, as fractions of the box's size."""
_MAX_SIZE_RATIO = 1.7


class Anchor:
    """Smooths a box's size more than its centre, because a detector's box edges flicker."""

    __slots__ = ("height", "previous_point", "target", "time", "velocity_x", "velocity_y", "width", "x", "y")

    def __init__(self, target: Target, time: float) -> None:
        left, top, self.width, self.height = target.box
        self.x, self.y = self.previous_point = left + self.width / 2, top + self.height
        self.velocity_x = self.velocity_y = 0.0
        self.target, self.time = target, time

    def update(self, target: Target, time: float) -> None:
        """Add the target's box at `time`, in seconds."""
        left, top, width, height = target.box
        elapsed = time - self.time
        self.target, self.time, self.previous_point = target, time, (self.x, self.y)
        if elapsed <= 0:
            elapsed = _POSITION_TIME_CONSTANT_S  # frames without distinct times still move the anchor
        weight = elapsed / (elapsed + _SIZE_TIME_CONSTANT_S)
        self.width += weight * (width - self.width)
        self.height += weight * (height - self.height)
        weight = elapsed / (elapsed + _POSITION_TIME_CONSTANT_S)
        dx = weight * (left + width / 2 - self.x)
        dy = weight * (top + (height + self.height) / 2 - self.y)
        self.x += dx
        self.y += dy
        weight = elapsed / (elapsed + _VELOCITY_TIME_CONSTANT_S)
        self.velocity_x += weight * (dx / elapsed - self.velocity_x)
        self.velocity_y += weight * (dy / elapsed - self.velocity_y)

    def get_row(self) -> tuple[float, float, float, float]:
        """Return x, y and the horizontal and vertical hysteresis margins, in pixels."""
        margin_x = max(_WIDTH_MARGIN * self.width, _MIN_MARGIN_PX)
        return self.x, self.y, margin_x, max(_HEIGHT_MARGIN * self.height, _MIN_MARGIN_PX)

    def compute_distance(self, other: "Anchor") -> float:
        """Return the distance, in box sizes, from `other` to this anchor's last or extrapolated position.

        It is infinite if the two differ in class or size, and so cannot be one target.
        """
        size, other_size = max(self.width, self.height, 1.0), max(other.width, other.height, 1.0)
        if (
            self.target.label != other.target.label
            or max(size / other_size, other_size / size) > _MAX_SIZE_RATIO
        ):
            return math.inf
        dx, dy, elapsed = other.x - self.x, other.y - self.y, other.time - self.time
        extrapolated = math.hypot(dx - elapsed * self.velocity_x, dy - elapsed * self.velocity_y)
        return min(math.hypot(dx, dy), extrapolated) / size
