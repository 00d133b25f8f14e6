"""Several cameras in one service: a process per camera, so that one's failure cannot affect another."""

import logging
import os
import re
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from irsight.app.camera_process import CameraProcess
from irsight.app.config import RunConfig
from irsight.app.config.option import map_items
from irsight.app.exit_codes import EXIT_INPUT_ERROR, EXIT_INTERRUPTED
from irsight.app.output_factory import list_output_paths, validate_outputs
from irsight.app.output_paths import get_file_identity
from irsight.app.signals import STOP_SIGNALS, install_stop_handler
from irsight.core.errors import InputError
from irsight.outputs.systemd import SystemdNotifier

log = logging.getLogger(__name__)

_POLL_INTERVAL_S = 0.25
_LIVE_SOURCE = re.compile(r"\d{1,3}|/dev/(?!shm/|fd/|stdin).+|\s*[a-zA-Z][\w+.-]*://.*", re.DOTALL)


@dataclass(frozen=True)
class RestartPolicy:
    """For devices and streams, in seconds. Files are processed once."""

    first_delay: float = 1.0
    max_delay: float = 60.0
    """The delay doubles up to this, and is reset by a process that has run for this long."""
    hang_timeout: float = 60.0
    """A process whose frame loop is silent for this long is killed."""


@dataclass
class _Camera:
    config: RunConfig
    process: CameraProcess | None = None
    restart_time: float | None = 0.0
    """When to start a process; None if the camera has finished."""
    start_time: float = 0.0
    heartbeat_time: float = 0.0
    delay: float = 0.0

    @property
    def is_restartable(self) -> bool:
        is_live = _LIVE_SOURCE.fullmatch(self.config.source.source or "") is not None
        return is_live and self.config.pipeline.frames is None


def validate_cameras(configs: Sequence[RunConfig], config_path: Path | None) -> None:
    """Validate each camera's outputs, and raise `InputError` if two cameras would write one path."""
    owners: dict[object, str | None] = {}
    for config in configs:
        try:
            validate_outputs(config, config_path)
        except InputError as error:
            raise InputError(f"camera {config.camera!r}: {error}") from None
        if config.source.source == "-" and owners.setdefault("-", config.camera) != config.camera:
            raise InputError("only one camera can read standard input; give the others named pipes")
        for output in list_output_paths(config):
            if output.flag != "--events" and str(output.path) != "-" and not output.path.is_char_device():
                owner = owners.setdefault(get_file_identity(output.path), config.camera)
                if owner != config.camera:
                    raise InputError(
                        f"{output.path}: cameras {owner!r} and {config.camera!r} both write it; give each its "
                        "own, or set the key once above the first table"
                    )


class Supervisor:
    """Runs until no camera's process is alive. Under systemd, that restarts the whole service."""

    def __init__(
        self,
        configs: Sequence[RunConfig],
        policy: RestartPolicy = RestartPolicy(),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._cameras = [_Camera(config) for config in configs]
        self._policy, self._clock = policy, clock
        self._is_stopping = False
        self._exit_code = 0

    def run_cameras(self) -> int:
        """Return 0 if every process ended normally, 130 if one was interrupted, and otherwise 2."""
        with ExitStack() as stack:
            install_stop_handler(stack, self._forward_signal)
            stack.callback(self._forward_signal, signal.SIGTERM, None)  # No child outlives an error here.
            notifier = SystemdNotifier() if os.environ.get("NOTIFY_SOCKET") else None
            if notifier:
                stack.callback(notifier.close)
            self._start_due_cameras()
            while running := [camera for camera in self._cameras if camera.process]:
                if notifier:
                    notifier.reset_watchdog(f"{len(running)} of {len(self._cameras)} cameras are running")
                self._start_due_cameras()
                self._poll_processes()
        return self._exit_code

    def _list_processes(self) -> list[CameraProcess]:
        return [camera.process for camera in self._cameras if camera.process]

    def _forward_signal(self, _number: int, _frame: Any) -> None:
        self._is_stopping = True
        for process in self._list_processes():
            process.send_signal(signal.SIGTERM)

    def _start_due_cameras(self) -> None:
        now = self._clock()
        for camera in self._cameras:
            is_due = camera.restart_time is not None and now >= camera.restart_time
            if is_due and not self._is_stopping:
                connections = [process.connection for process in self._list_processes()]
                camera.restart_time, camera.start_time, camera.heartbeat_time = None, now, now
                camera.process = CameraProcess(camera.config, connections)
                if self._is_stopping:  # The signal arrived before the process was listed.
                    camera.process.send_signal(signal.SIGTERM)

    def _poll_processes(self) -> None:
        connections = [process.connection for process in self._list_processes()]
        readable = select.select(connections, [], [], _POLL_INTERVAL_S)[0]
        now = self._clock()
        for camera in self._cameras:
            if (process := camera.process) is None:
                continue
            if process.connection in readable:
                if process.connection.recv(4096):
                    camera.heartbeat_time = now
                else:
                    time.sleep(0.01)  # The child has closed its socket, and is about to exit.
            if (exit_code := process.poll_exit_code()) is not None:
                camera.process = None
                self._handle_exit(camera, exit_code, now)
            elif camera.is_restartable and now - camera.heartbeat_time > self._policy.hang_timeout:
                log.warning("%s: no response for %g s", camera.config.camera, self._policy.hang_timeout)
                camera.heartbeat_time = now
                process.send_signal(signal.SIGKILL)

    def _handle_exit(self, camera: _Camera, exit_code: int, now: float) -> None:
        if exit_code == 0 or (self._is_stopping and -exit_code in STOP_SIGNALS):
            return
        self._exit_code = max(
            self._exit_code, exit_code if exit_code == EXIT_INTERRUPTED else EXIT_INPUT_ERROR
        )
        cause = f"exit code {exit_code}" if exit_code > 0 else f"signal {-exit_code}"
        if camera.is_restartable and not self._is_stopping and self._list_processes():
            if now - camera.start_time >= self._policy.max_delay:
                camera.delay = 0.0
            camera.delay = min(max(2 * camera.delay, self._policy.first_delay), self._policy.max_delay)
            camera.restart_time = now + camera.delay
            camera.config = _rename_written_files(camera.config)
            cause += f"; restarting in {camera.delay:g} s"
        log.warning("%s: stopped with %s", camera.config.camera, cause)


def _rename_written_files(config: RunConfig) -> RunConfig:
    """Return `config` with a numbered name for each existing file that a restart would replace."""
    names = {each.flag.removeprefix("--") for each in list_output_paths(config)} - {"events", "record"}
    paths = {name: map_items(_find_free_name, getattr(config.outputs, name)) for name in names}
    return replace(config, outputs=replace(config.outputs, **paths))


def _find_free_name(path: Path) -> Path:
    stem = re.sub(r"\.\d+$", "", path.stem)
    numbered = (path.with_stem(f"{stem}.{number}") for number in count(2))
    return next(each for each in numbered if not each.exists()) if path.is_file() else path
