"""Applies a region's classes, temperature range, hours and cooldown to its events."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from irsight.core.boxes import is_mostly_inside
from irsight.core.events import Event
from irsight.core.result import Target
from irsight.rules.anchor import Anchor
from irsight.rules.regions import Region

_DUPLICATE_INTERVAL_S = 1.0
_MAX_RECENT_CROSSINGS = 8


@dataclass(slots=True)
class EventBatch:
    """The events of the current frame, and its times."""

    time: float = 0.0
    utc: float | None = None
    events: list[Event] = field(default_factory=list)


class EventGate:
    """Appends one region's events to a batch that all regions share."""

    def __init__(self, region: Region, batch: EventBatch) -> None:
        self.region, self._batch = region, batch
        self._last_event_times: dict[str, float] = {}
        self._recent_crossings: deque[tuple[float, str, Anchor]] = deque(maxlen=_MAX_RECENT_CROSSINGS)

    def emit(self, event: str, target: Target, **fields: Any) -> bool:
        """Raise `event` if the region's conditions allow it, and return whether they did."""
        region, batch = self.region, self._batch
        is_cooling_down = 0 <= batch.time - self._last_event_times.get(event, -math.inf) < region.cooldown
        if is_cooling_down or not region.matches(target) or not region.is_active(batch.utc):
            return False
        self._last_event_times[event] = batch.time
        self.emit_unconditionally(event, target, **fields)
        return True

    def emit_crossing(self, anchor: Anchor, direction: str) -> None:
        """Raise `cross`, unless this is a second track on a target that has just crossed."""
        time, box = self._batch.time, anchor.target.box
        for other_time, other_direction, other in self._recent_crossings:
            is_recent = time - other_time <= _DUPLICATE_INTERVAL_S and other_direction == direction
            if not is_recent or other is anchor or other.target.label != anchor.target.label:
                continue
            if is_mostly_inside(box, other.target.box) or is_mostly_inside(other.target.box, box):
                return
        if self.emit("cross", anchor.target, direction=direction):
            self._recent_crossings.append((time, direction, anchor))

    def emit_unconditionally(self, event: str, target: Target, **fields: Any) -> None:
        """Raise `event` whatever the conditions; `fields` override the event's fields."""
        self._batch.events.append(target.create_event(event, rule=self.region.name, **fields))
