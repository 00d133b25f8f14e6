"""Filters that hide real but irrelevant targets, such as a radiator."""

import math
from dataclasses import dataclass

from irsight.core.boxes import Box, contains_centre
from irsight.core.errors import InputError
from irsight.core.result import Target
from irsight.rules.conditions import TargetConditions

MOTION_TIMEOUT_S = 30.0
"""How long a target counts as moving after it last moved."""
_MIN_DISPLACEMENT_PX = 3.0


@dataclass(frozen=True, kw_only=True)
class TargetFilter(TargetConditions):
    """Only targets that meet every condition are reported and raise events."""

    min_size: float | None = None
    """Pixels, on the longer side of the box."""
    moving: bool = False
    """Keep only targets that moved in the last 30 seconds. For fixed cameras."""
    ignore: tuple[Box, ...] = ()
    """Regions (x, y, width, height) in which a target's centre must not lie."""

    def matches(self, target: Target) -> bool:
        """Return whether `target` meets the conditions that need no history."""
        box = target.box
        if self.min_size is not None and max(box[2], box[3]) < self.min_size:
            return False
        return super().matches(target) and not any(contains_centre(region, box) for region in self.ignore)

    def validate_bounds(self, height: int, width: int) -> None:
        """Raise `InputError` for an ignored region that has no pixel in a frame of this size."""
        for region in self.ignore:
            x, y, region_width, region_height = region
            if x >= width or y >= height or x + region_width <= 0 or y + region_height <= 0:
                raise InputError(
                    f"ignored region {','.join(f'{value:g}' for value in region)} is outside the "
                    f"{width}x{height} frame; give x, y, width and height in source pixels"
                )


def _has_moved(reference: Box, box: Box) -> bool:
    """Opposite edges must move in the same direction, so a box that only grows has not moved."""
    threshold = max(_MIN_DISPLACEMENT_PX, min(box[2], box[3]) / 2)
    for axis in (0, 1):
        start_shift = box[axis] - reference[axis]
        end_shift = start_shift + box[axis + 2] - reference[axis + 2]
        if min(start_shift, end_shift) >= threshold or max(start_shift, end_shift) <= -threshold:
            return True
    return False


class MotionHistory:
    """Where and when each track last moved."""

    def __init__(self) -> None:
        self._last_motion: dict[int, tuple[Box, float]] = {}

    def update(self, target: Target, time: float) -> bool:
        """Record the target's box at `time`, and return whether it moved within `MOTION_TIMEOUT_S`."""
        if target.track is None:
            return False
        reference, motion_time = self._last_motion.setdefault(target.track, (target.box, -math.inf))
        if _has_moved(reference, target.box):
            self._last_motion[target.track] = target.box, time
            return True
        return time - motion_time <= MOTION_TIMEOUT_S

    def remove(self, track: int) -> None:
        """Discard the history of a track that has ended."""
        self._last_motion.pop(track, None)
