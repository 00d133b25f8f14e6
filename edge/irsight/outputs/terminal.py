"""A live summary for a terminal: a status line below a scrolling list of events."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable
from typing import TextIO

from irsight.core.events import Event
from irsight.core.result import Result, Target
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output
from irsight.utils.file_io import write_descriptor
from irsight.utils.text import escape_unprintable

_REFRESH_INTERVAL_S = 0.2
_MAX_LINES_PER_FRAME = 8
_QUEUE_CAPACITY = 64
_ERASE_LINE = "\r\x1b[K"


def _describe_target(target: Target | Event) -> str:
    x, y, width, height = target.box
    name = target.label if target.track is None else f"{target.label} #{target.track}"
    text = f"{name} {target.score:.2f} at {x:.0f},{y:.0f} size {width:.0f}x{height:.0f}"
    if position := target.position:
        text += f", {position.lat:.6f} {position.lon:.6f} within {position.error_m:.0f} m"
    return text


def _describe_result(result: Result) -> list[str]:
    """Return a line for each target of a still image or new track, and for each event of a rule."""
    frame = result.frame
    if frame.still:
        origin, lines = frame.source, [_describe_target(target) for target in result.targets] or ["nothing"]
    else:
        origin = f"{frame.time:8.1f} s"
        lines = [_describe_target(event) for event in result.events if event.event == "start"]
    lines[:0] = [
        f"{event.rule}: {event.event} {event.direction or ''}".rstrip() + f", {_describe_target(event)}"
        for event in result.events
        if event.rule is not None
    ]
    if len(lines) > _MAX_LINES_PER_FRAME:
        lines[_MAX_LINES_PER_FRAME:] = [f"and {len(lines) - _MAX_LINES_PER_FRAME} more"]
    return [f"{origin}  {line}" for line in lines]


class TerminalDisplay(Output):
    """With a `camera` name, lines are prefixed by it and there is no status line, as the terminal is shared."""

    def __init__(
        self,
        stream: TextIO,
        *,
        live: bool,
        camera: str | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._stream, self._live, self._camera, self._clock = stream, live, camera, clock
        self._refresh_time: float | None = None
        self._frames_since_refresh = self._dropped_count = 0
        self._new_lines: list[str] = []
        # Flow control or a slow connection can stall a terminal like any other reader.
        self._writer = BackgroundWriter("terminal", self._draw_update)
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._erase_status_first)

    def write(self, result: Result) -> None:
        self._frames_since_refresh += 1
        self._dropped_count += result.frame.dropped
        if result.events or result.frame.still:
            self._new_lines += _describe_result(result)
        now = self._clock()
        if self._refresh_time is None or now - self._refresh_time >= _REFRESH_INTERVAL_S:
            fps = (
                None
                if self._refresh_time is None
                else self._frames_since_refresh / (now - self._refresh_time)
            )
            self._submit_update(self._format_status(result, fps))
            self._refresh_time, self._frames_since_refresh = now, 0

    def handle_idle(self) -> None:
        self._submit_update("waiting for frames")

    def close(self) -> None:
        self._submit_update("")
        self._writer.close(timeout_s=1.0)
        for handler in logging.getLogger().handlers:
            handler.removeFilter(self._erase_status_first)

    def _format_status(self, result: Result, fps: float | None) -> str:
        label_counts = Counter(target.label for target in result.targets)
        parts = [
            f"frame {result.frame.index}",
            ", ".join(f"{count} {label}" for label, count in label_counts.most_common()) or "no targets",
            f"{result.latency_ms:.1f} ms" + (" (degraded)" if result.degraded else ""),
            "" if fps is None else f"{fps:.0f} fps",
            result.scene.label if result.scene else "",
            "" if result.max_c is None else f"max {result.max_c:.1f} C",
            f"{self._dropped_count} dropped" if self._dropped_count else "",
            "calibrating" if result.frame.shutter else "",
        ]
        return " | ".join(filter(None, parts))

    def _submit_update(self, status: str) -> None:
        self._writer.enqueue((self._new_lines, status), _QUEUE_CAPACITY, block=not self._live)
        self._new_lines = []

    def _draw_update(self, update: tuple[list[str], str]) -> None:
        lines, status = update
        if self._camera is not None:
            lines, status = [f"{self._camera}: {line}" for line in lines], ""
        descriptor = self._stream.fileno()
        column_count = os.get_terminal_size(descriptor).columns or 80
        text = "\n".join(map(escape_unprintable, [*lines, status[: column_count - 1]]))
        write_descriptor(descriptor, _ERASE_LINE + text, self._stream.encoding)

    def _erase_status_first(self, record: logging.LogRecord) -> bool:
        """A logging filter that makes the console formatter erase the status line before the message."""
        if os.isatty(2):
            record.terminal_prefix = _ERASE_LINE
        return True
