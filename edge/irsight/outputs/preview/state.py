"""What the preview shows: the latest result, run statistics, rules and events. The browser does the drawing."""

import base64
import json
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import cv2

from irsight.core.result import Result
from irsight.outputs.preview.recent_events import RecentEvents
from irsight.outputs.serialisation import serialise_result
from irsight.outputs.tone_mapping import ToneMapper

_LATENCY_HISTORY_LENGTH = 240
_MAX_FRAME_AGE_S = 2.0
_SCALE_LEVELS = [0, 128, 255]
_JPEG_SETTINGS = (cv2.IMWRITE_JPEG_QUALITY, 88)


class PreviewState:
    """Updated by the frame loop, and read by other threads. `rules` are objects from `irsight.rules`."""

    def __init__(self, rules: Sequence[Any]) -> None:
        self.latest_result: Result | None = None
        self.update_time = 0.0
        self.events = RecentEvents()
        self._rules = rules
        self._latencies_ms: deque[float] = deque(maxlen=_LATENCY_HISTORY_LENGTH)
        self._frame_count = self._dropped_count = 0
        self._tone_mapper = ToneMapper()
        self._tone_mapper_lock = threading.Lock()

    def update(self, result: Result) -> None:
        """Record a result, without encoding anything."""
        self._frame_count += 1
        self._dropped_count += result.frame.dropped
        self._latencies_ms.append(result.latency_ms)
        if result.events:
            self.events.record(result)
        self.latest_result, self.update_time = result, time.monotonic()

    def describe_rules(self) -> list[dict[str, Any]]:
        """Return each zone, line and ignored region as `kind`, `name` and `points` in source pixels."""
        shapes = [
            {"kind": rule.kind, "name": rule.name, "points": rule.points, "direction": rule.direction}
            for rule in self._rules
            if hasattr(rule, "points")
        ]
        return shapes + [
            {"kind": "ignore", "name": "ignored", "points": [(x, y), (x + width, y + height)]}
            for rule in self._rules
            for x, y, width, height in getattr(rule, "ignore", ())
        ]

    def read_pixel(self, x: int, y: int) -> dict[str, Any]:
        """Return the latest frame's raw `value` and `celsius` at a pixel. Raises `IndexError` outside it."""
        if self.latest_result is None or min(x, y) < 0 or max(x, y) >= 1 << 16:
            raise IndexError((x, y))
        frame = self.latest_result.frame
        value = frame.image[y, x].item()
        if not math.isfinite(value):
            return {"value": None, "celsius": None}
        return {"value": value, "celsius": frame.radiometry and frame.radiometry.celsius(value)}

    def encode_recent_frame(self) -> bytes | None:
        """Return the message for a new viewer, or None if the latest frame is too old to pass for live."""
        is_recent = time.monotonic() - self.update_time < _MAX_FRAME_AGE_S
        return self.encode_frame(self.latest_result) if self.latest_result and is_recent else None

    def encode_frame(self, result: Result) -> bytes:
        """Return a JSON message with the result, the run's statistics and an 8-bit JPEG."""
        radiometry = result.frame.radiometry
        with self._tone_mapper_lock:
            image = self._tone_mapper.apply(result.frame)
            scale_values = self._tone_mapper.get_values(_SCALE_LEVELS)
        run = {
            "frames": self._frame_count,
            "dropped": self._dropped_count,
            "last_event_id": self.events.last_id,
            "celsius": radiometry and [round(radiometry.celsius(value), 1) for value in scale_values],
            # Integers are formatted several times faster than floats.
            "latency_us": [int(latency_ms * 1000) for latency_ms in self._latencies_ms.copy()],
        }
        head = f'{{"result": {serialise_result(result).rstrip()}, "run": {json.dumps(run)}, "picture": "'
        jpeg = cv2.imencode(".jpg", image, _JPEG_SETTINGS)[1]
        return b"".join((head.encode(), base64.b64encode(jpeg.data), b'"}'))
