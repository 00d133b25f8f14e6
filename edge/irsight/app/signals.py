"""Orderly shutdown on SIGINT, SIGTERM and SIGHUP."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_PERIOD_S = 2.0
"""How long a signal waits for the current frame before it interrupts a blocked read or write."""


class StopRequested(BaseException):
    """Raised in the main thread when the grace period after a signal has expired."""


def install_stop_handler(stack: ExitStack, handler: Callable[[int, Any], None]) -> None:
    """Handle the three stop signals with `handler` until `stack` closes. Only the main thread can."""
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            # `nohup` sets SIGHUP to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))


class StopSignals(ExitStack):
    """A context in which the first stop signal calls `on_stop`, and a later one raises KeyboardInterrupt."""

    def __init__(self, on_stop: Callable[[], None]) -> None:
        super().__init__()
        self.is_closing = False
        """Set by the owner while it flushes outputs, which `StopRequested` must not interrupt."""
        self._on_stop = on_stop
        self._signal_time: float | None = None

    @property
    def is_stopping(self) -> bool:
        return self._signal_time is not None

    def __enter__(self) -> "StopSignals":
        install_stop_handler(self, self._handle_signal)
        return self

    def _handle_signal(self, _number: int, _frame: Any) -> None:
        if self._signal_time is not None:
            # Wrappers such as `timeout` send their signal twice in quick succession.
            if time.monotonic() - self._signal_time > GRACE_PERIOD_S:
                raise KeyboardInterrupt
            return
        self._signal_time = time.monotonic()
        if not self.is_closing:
            self.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self._handle_alarm))
            self.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, GRACE_PERIOD_S, GRACE_PERIOD_S)
            self._on_stop()

    def _handle_alarm(self, _number: int, _frame: Any) -> None:
        if not self.is_closing:
            raise StopRequested
