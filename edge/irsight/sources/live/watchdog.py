"""Supervision of a live connection: stall detection, and reconnection with exponential back-off.

One thread reads and another measures the time, because a read can block for longer than its timeout.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.sources.live.latest_frame import LatestFrameBuffer
from irsight.sources.options import Timing
from irsight.sources.source import POLL_SECONDS, Frames, SourceContext

_log = logging.getLogger(__name__)
_FAILURES_BEFORE_HINT = 5


class Connection(Protocol):
    """An open camera or stream."""

    def read_frame(self) -> Frame | None:
        """Return a frame whose `arrival` and `time` are monotonic times, or None. Raise `OSError` once lost."""

    def close(self) -> None:
        """Release the device or socket."""


@dataclass(slots=True)
class _Attempt:
    timeout_s: float
    """The time without a frame that ends this connection."""
    last_frame_time: float
    first_frame_time: float | None = None
    is_abandoned: bool = False


class Watchdog:
    """Reads a live source, and calls `connect` again whenever it stalls or fails."""

    def __init__(
        self, connect: Callable[[], Connection], name: str, timing: Timing, context: SourceContext
    ) -> None:
        self._buffer = LatestFrameBuffer(context, max_age_s=timing.stall)
        self._connect, self._name, self._timing, self._context = connect, name, timing, context
        self._outage_start: float | None = None
        self._last_message = ""
        self._has_delivered = self._has_failed = self._is_reconnected = False

    def start(self, connection: Connection) -> Frames:
        """Start reading at once: frames left in a driver's buffer would later be delivered as new."""
        self._context.start_thread(partial(self._supervise_connections, connection))
        return self._buffer.read_frames()

    def _supervise_connections(self, connection: Connection | None) -> None:
        context, timing = self._context, self._timing
        delay_s, failure_count = timing.first_retry, 0
        while True:
            attempt = _Attempt(timing.start if connection else 2 * timing.start, time.monotonic())
            self._monitor_reader(
                context.start_thread(partial(self._read_frames, connection, attempt)), attempt
            )
            if context.is_closed or self._has_failed:
                return
            # A camera that delivers a few frames and fails again has not recovered.
            if (
                attempt.first_frame_time
                and attempt.last_frame_time - attempt.first_frame_time >= timing.last_retry
            ):
                delay_s = timing.first_retry
            failure_count = 0 if attempt.first_frame_time else failure_count + 1
            if failure_count == _FAILURES_BEFORE_HINT:
                _log.warning("%s: still retrying; check the cable, and power-cycle the camera", self._name)
            context.sleep(delay_s)
            if context.is_closed:
                return
            connection, delay_s, self._is_reconnected = None, min(2 * delay_s, timing.last_retry), True

    def _monitor_reader(self, reader: threading.Thread, attempt: _Attempt) -> None:
        """Block until the reader ends or times out."""
        interval_s = min(POLL_SECONDS, self._timing.stall / 4)
        while reader.is_alive() and not self._context.is_closed:
            reader.join(interval_s)
            idle_s = time.monotonic() - attempt.last_frame_time
            if idle_s > self._timing.stall and self._outage_start is None:
                self._report_outage(f"{self._name}: no new frame for {idle_s:.1f} s", attempt)
            if idle_s > attempt.timeout_s:
                self._report_outage(f"{self._name}: stalled; reconnecting", attempt)
                break
        attempt.is_abandoned = True
        reader.join(2 * POLL_SECONDS)

    def _read_frames(self, connection: Connection | None, attempt: _Attempt) -> None:
        try:
            with closing(connection or self._connect()) as opened:
                while not (attempt.is_abandoned or self._context.is_closed):
                    if (frame := opened.read_frame()) is not None:
                        self._receive_frame(frame, attempt)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            self._report_outage(f"{self._name}: connection lost ({cause}); reconnecting", attempt)
        except Exception as error:
            # An error before the first frame is permanent.
            if isinstance(error, InputError) and (self._has_delivered or connection is None):
                self._report_outage(str(error), attempt)
            elif not attempt.is_abandoned:
                self._has_failed = True
                self._buffer.end_stream(error)

    def _receive_frame(self, frame: Frame, attempt: _Attempt) -> None:
        now = time.monotonic()
        if attempt.is_abandoned or now - attempt.last_frame_time > attempt.timeout_s:
            self._report_outage(f"{self._name}: stalled; reconnecting", attempt)
            self._buffer.skip_frame(frame)
            attempt.is_abandoned = True
            return
        if not frame.shutter:
            attempt.last_frame_time, attempt.timeout_s = now, self._timing.reopen
            attempt.first_frame_time = attempt.first_frame_time or now
            if self._outage_start is not None:
                _log.warning("%s: frames resumed after %.1f s", self._name, now - self._outage_start)
                self._outage_start, self._last_message = None, ""
        self._buffer.put_frame(frame, frame.time, cut=self._is_reconnected and self._has_delivered)
        self._has_delivered, self._is_reconnected = True, False

    def _report_outage(self, message: str, attempt: _Attempt) -> None:
        """Log each message once, however long its cause lasts."""
        if attempt.is_abandoned or self._context.is_closed:
            return
        if self._outage_start is None:
            self._outage_start = attempt.last_frame_time
            self._context.counts.outages += 1
        if message != self._last_message:
            self._last_message = message
            _log.warning("%s", message)
