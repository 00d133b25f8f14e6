"""Liveness notifications to systemd, by the protocol of sd_notify(3)."""

import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from irsight.core.result import Result
from irsight.outputs.base import Output


class SystemdNotifier(Output):
    """Only the frame loop resets the watchdog, so a hang anywhere in the loop restarts the service.

    Waiting for an unplugged camera is not a hang: the source reopens it, and a restart would not help.
    """

    def __init__(
        self, environment: Mapping[str, str] = os.environ, clock: Callable[[], float] = time.monotonic
    ) -> None:
        address = environment["NOTIFY_SOCKET"]
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = min(1.0, int(environment.get("WATCHDOG_USEC", 4_000_000)) / 4e6)
        self._clock = clock
        self._next_time = 0.0
        self._ready_line = "READY=1\n"
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def write(self, result: Result) -> None:
        self.reset_watchdog(f"At frame {result.frame.index}")

    def handle_idle(self) -> None:
        self.reset_watchdog("Waiting for the camera")

    def reset_watchdog(self, status: str) -> None:
        """Send WATCHDOG=1 with `status`, at most four times per watchdog period or once a second."""
        now = self._clock()
        if now >= self._next_time:
            self._next_time = now + self._interval_s
            with suppress(OSError):
                self._send_message(f"{self._ready_line}WATCHDOG=1\nSTATUS={status}")
                self._ready_line = ""

    def close(self) -> None:
        with self._socket, suppress(OSError):
            self._send_message("STOPPING=1")

    def _send_message(self, message: str) -> None:
        self._socket.sendto(message.encode(), self._address)
