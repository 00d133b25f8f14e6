"""The process that runs one of several cameras."""

import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from typing import NoReturn

from irsight.app.config import RunConfig
from irsight.app.console import configure_logging
from irsight.app.exit_codes import run_with_exit_code
from irsight.app.runner import run_camera
from irsight.app.signals import STOP_SIGNALS
from irsight.core.result import Result
from irsight.outputs.base import Output

_HEARTBEAT_INTERVAL_S = 1.0


class _Heartbeat(Output):
    """Tells the supervisor that the frame loop is alive, and stops the run if the supervisor has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._next_time = 0.0

    def write(self, result: Result) -> None:
        self.handle_idle()

    def handle_idle(self) -> None:
        if (now := time.monotonic()) >= self._next_time:
            self._next_time = now + _HEARTBEAT_INTERVAL_S
            try:
                self._connection.send(b".", socket.MSG_DONTWAIT)
            except BlockingIOError:
                pass
            except OSError:
                self._next_time = float("inf")
                signal.raise_signal(signal.SIGTERM)


class CameraProcess:
    """A forked child that runs `config`. Forking shares the loaded libraries and needs no second start-up.

    `inherited_sockets` are the supervisor's connections to other children, which this one must close.
    """

    def __init__(self, config: RunConfig, inherited_sockets: list[socket.socket]) -> None:
        self.connection, child_connection = socket.socketpair()
        """Receives the child's heartbeats, and the end of file when it exits."""
        sys.stdout.flush()
        # A stop signal must not run the supervisor's handler in the child.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        self.pid = os.fork()
        if self.pid == 0:
            for each in (self.connection, *inherited_sockets):
                each.close()
            _run_child(config, child_connection, mask)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        child_connection.close()

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def poll_exit_code(self) -> int | None:
        """Return the exit code once, negative for death by a signal, or None while the child runs."""
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if not pid:
            return None
        self.connection.close()
        return os.waitstatus_to_exitcode(status)


def _run_child(
    config: RunConfig, connection: socket.socket, signal_mask: set[int | signal.Signals]
) -> NoReturn:
    exit_code = 1
    try:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
        os.environ.pop("NOTIFY_SOCKET", None)  # Only the supervisor talks to systemd.
        configure_logging(config.camera)
        exit_code = run_with_exit_code(lambda: run_camera(config, [_Heartbeat(connection)]))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(exit_code)
