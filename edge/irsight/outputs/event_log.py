"""Events in a file that rotates by size, for a service that runs for weeks."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from irsight.core.result import Result
from irsight.outputs.background_writer import LossCountingWriter
from irsight.outputs.event_output import EventDelivery, EventOutput, EventRecord
from irsight.outputs.line_stream import LineStream
from irsight.utils.file_io import append_atomically

BACKUP_COUNT = 4
_QUEUE_CAPACITY = 4096


def list_backup_paths(path: Path) -> list[Path]:
    """Return the paths to which `path` rotates, newest first. A symbolic link's target is what rotates."""
    return [Path(f"{os.path.realpath(path)}.{age}") for age in range(1, BACKUP_COUNT + 1)]


class EventLog(EventOutput):
    """Appends to `path`, which becomes `path.1` at `max_bytes`. `-` is standard output.

    The processes of several cameras may share one log.
    """

    def __init__(self, path: Path, max_bytes: int, delivery: EventDelivery) -> None:
        super().__init__(delivery)
        self._path, self._max_bytes = path, max_bytes
        is_stdout = str(path) == "-"
        self._is_file = not is_stdout and (path.is_file() or not path.exists())
        # A pipe stays open, or its reader would see the end of file after every event.
        self._stream = LineStream(path, is_shared=delivery.camera is not None)
        self._is_started = False
        self._writer = LossCountingWriter(
            self._stream, "event", self._write_record, is_pipe=is_stdout, on_finish=self._stream.close
        )

    def write(self, result: Result) -> None:
        if self._writer.error:
            raise self._writer.error
        if not self._is_started:
            # An empty write creates the file, so that a reader can follow it before the first event.
            self._is_started = self._writer.enqueue(EventRecord(""), _QUEUE_CAPACITY)
        super().write(result)

    def submit_record(self, record: EventRecord) -> None:
        self._writer.submit(record, _QUEUE_CAPACITY, block=not self._delivery.live)

    def close(self) -> None:
        self.failed = self._writer.close_and_report()

    def _write_record(self, record: EventRecord) -> None:
        line = record.text and f"{record.wait_for_text()}\n"
        try:
            (self._append_to_file if self._is_file else self._stream.write)(line)
        except OSError:
            if line:
                raise

    def _append_to_file(self, line: str) -> None:
        # Events are rare, and opening the file for each one tolerates its being moved or deleted.
        directory = os.open(self._path.resolve().parent, os.O_RDONLY)
        try:
            if self._delivery.camera is not None:
                with suppress(OSError):  # Some network file systems cannot lock a directory.
                    fcntl.flock(directory, fcntl.LOCK_EX)
            size = self._path.stat().st_size if self._path.is_file() else 0
            if line and size and size + len(line) > self._max_bytes:
                self._rotate_files()
            with self._path.open("ab", buffering=0) as file:
                append_atomically(file, line.encode())
        finally:
            os.close(directory)

    def _rotate_files(self) -> None:
        paths = [self._path.resolve(), *list_backup_paths(self._path)]
        for age in reversed(range(BACKUP_COUNT)):
            if paths[age].exists():
                paths[age].replace(paths[age + 1])
