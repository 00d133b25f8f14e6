"""The latest events, each with a crop of the frame that raised it."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.result import Result
from irsight.outputs.tone_mapping import ToneMapper

MAX_EVENTS = 10
"""The limit for track starts and, separately, for the events of zones and lines."""
_CONTEXT_SCALE = 1.8
_MIN_CROP_SIZE = 40
_MAX_CROP_SIZE = 256


@dataclass(frozen=True)
class _Entry:
    id: int
    utc: float
    event: Event
    crop: np.ndarray


class RecentEvents:
    """Written by the frame loop, and read by the server's threads. Crops are encoded only on request."""

    def __init__(self) -> None:
        self.last_id = 0
        # Two queues, so that a crowd's track starts do not evict the rules' events.
        self._starts: deque[_Entry] = deque(maxlen=MAX_EVENTS)
        self._rule_events: deque[_Entry] = deque(maxlen=MAX_EVENTS)

    def record(self, result: Result) -> None:
        """Add the result's events, except track ends, whose target is no longer in the frame."""
        starts = [event for event in result.events if event.event == "start"]
        rule_events = [event for event in result.events if event.rule]
        for queue, events in ((self._starts, starts), (self._rule_events, rule_events)):
            for event in events[-MAX_EVENTS:]:
                crop = _crop_around(result.frame.image, event)
                queue.append(_Entry(self.last_id + 1, result.frame.utc or time.time(), event, crop))
                self.last_id += 1

    def describe(self) -> list[dict[str, Any]]:
        """Return the events as JSON values, newest first."""
        keys = ("event", "track", "label", "rule", "direction")
        return [
            {"id": entry.id, "utc": entry.utc, **{key: getattr(entry.event, key) for key in keys}}
            for entry in sorted(self._list_entries(), key=lambda entry: -entry.id)
        ]

    def encode_snapshot(self, event_id: int) -> bytes:
        """Return an event's crop as a JPEG. Raises `KeyError` if the event has been evicted."""
        crop = {entry.id: entry.crop for entry in self._list_entries()}[event_id]
        return cv2.imencode(".jpg", ToneMapper().apply(Frame(crop)))[1].tobytes()

    def _list_entries(self) -> list[_Entry]:
        return [*self._starts.copy(), *self._rule_events.copy()]


def _crop_around(image: np.ndarray, event: Event) -> np.ndarray:
    """Copy a square around the event's box, shifted into the frame, and subsampled if it is large."""
    x, y, width, height = event.box
    size = min(max(_MIN_CROP_SIZE, round(_CONTEXT_SCALE * max(width, height))), *image.shape)
    top = min(max(round(y + (height - size) / 2), 0), image.shape[0] - size)
    left = min(max(round(x + (width - size) / 2), 0), image.shape[1] - size)
    step = 1 + size // _MAX_CROP_SIZE
    return image[top : top + size : step, left : left + size : step].copy()
