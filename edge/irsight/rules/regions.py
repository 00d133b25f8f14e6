"""Zones and lines: regions of the image in which targets raise events."""

import math
import re
import time
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from irsight.core.errors import InputError
from irsight.rules.conditions import TargetConditions

DIRECTIONS = ("left", "right", "up", "down")
MAX_POINTS = 1000
_HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))?\s*[-\u2013]\s*(\d\d?)(?::([0-5]\d))?")
_MINUTES_PER_DAY = 24 * 60

Point = tuple[float, float]


def get_direction(dx: float, dy: float) -> str:
    """Return the one of `DIRECTIONS` that is nearest to a displacement in image coordinates."""
    if abs(dx) >= abs(dy):
        return "right" if dx > 0 else "left"
    return "down" if dy > 0 else "up"


@dataclass(frozen=True)
class Region(TargetConditions):
    """The settings that zones and lines share. A target's location is the bottom centre of its box."""

    kind: ClassVar[str]

    name: str
    points: tuple[Point, ...]
    """(x, y) pairs in source pixels. A flat sequence x1, y1, x2, y2, ... is accepted too."""
    _: KW_ONLY
    direction: str | None = None
    """`left`, `right`, `up` or `down`: only targets that travel this way enter or cross."""
    dwell: float | None = None
    """Seconds inside a zone until `loiter`, or beyond a line until `cross`."""
    cooldown: float = 0.0
    """Seconds after an `enter`, `loiter` or `cross` in which the rule raises no other of that type."""
    hours: str | None = None
    """The local time of day at which the rule is active, such as `22:00-06:00`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.name.strip(), "name is empty; give one for its events")
        try:
            points = np.array(self.points, np.float64).reshape(-1, 2)
        except ValueError:
            points = np.full((1, 2), math.nan)
        self._require(np.isfinite(points).all(), "points must be pairs of finite numbers x, y")
        self._require(len(points) <= MAX_POINTS, f"{len(points)} points exceed the limit of {MAX_POINTS}")
        object.__setattr__(self, "points", tuple((x, y) for x, y in points.tolist()))
        self._require(
            self.direction is None or self.direction in DIRECTIONS,
            f"direction must be one of {', '.join(DIRECTIONS)}, got {self.direction!r}",
        )
        for key, seconds in (("dwell", self.dwell or 0), ("cooldown", self.cooldown)):
            self._require(0 <= seconds < math.inf, f"{key} must be 0 or more seconds, got {seconds}")
        self.is_active(0.0)  # validates `hours`

    def _require(self, condition: object, message: str) -> None:
        if not condition:
            raise InputError(f"{self.kind} {self.name!r}: {message}")

    @cached_property
    def _active_minutes(self) -> tuple[int, int]:
        """The first active minute of the day, and the number of active minutes."""
        match = _HOURS.fullmatch(str(self.hours).strip())
        hour, minute, end_hour, end_minute = map(int, match.groups("0")) if match else (0, 0, 0, 0)
        start, end = 60 * hour + minute, 60 * end_hour + end_minute
        self._require(
            start != end and max(start, end) <= _MINUTES_PER_DAY,
            f"hours must be a range such as '22:00-06:00', got {self.hours!r}",
        )
        return start, (end - start) % _MINUTES_PER_DAY or _MINUTES_PER_DAY

    def is_active(self, utc: float | None) -> bool:
        """Return whether `hours` covers `utc` (seconds since the epoch; None is now) in local time."""
        if self.hours is None:
            return True
        start, duration = self._active_minutes
        local = time.localtime(utc)
        return (60 * local.tm_hour + local.tm_min - start) % _MINUTES_PER_DAY < duration

    def validate_bounds(self, height: int, width: int) -> None:
        """Raise `InputError` for a point outside a frame of this size."""
        for x, y in self.points:
            self._require(
                0 <= x <= width and 0 <= y <= height,
                f"point {x:g},{y:g} is outside the {width}x{height} frame; give coordinates in source pixels",
            )


@dataclass(frozen=True)
class Zone(Region):
    """A polygon that raises `enter`, `exit` and, with `dwell`, `loiter`."""

    kind: ClassVar[str] = "zone"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(len(self.points) >= 3, f"a polygon needs 3 or more points, got {len(self.points)}")
        offsets = np.array(self.points) - self.points[0]
        self._require(np.linalg.matrix_rank(offsets) == 2, "its points are collinear and enclose no area")


@dataclass(frozen=True)
class Line(Region):
    """A line segment that raises `cross`."""

    kind: ClassVar[str] = "line"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(len(self.points) == 2 == len(set(self.points)), "a line needs 2 distinct points")
        self._require(
            self.direction is None or self.direction in self.directions,
            f"direction {self.direction!r} runs along it; use {' or '.join(sorted(self.directions))}",
        )

    @cached_property
    def directions(self) -> tuple[str, str]:
        """The direction of travel towards the negative side, and towards the positive side."""
        (x1, y1), (x2, y2) = self.points
        return get_direction(y2 - y1, x1 - x2), get_direction(y1 - y2, x2 - x1)

    def is_crossed_by(self, start: Point, end: Point) -> bool:
        """Given a path across the infinite line, return whether it passes between the two end points."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        first, second = (dx * (y - start[1]) - dy * (x - start[0]) for x, y in self.points)
        return first * second <= 0
