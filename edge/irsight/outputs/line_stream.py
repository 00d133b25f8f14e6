"""An unbuffered destination of whole lines: a file, a pipe or standard output."""

import fcntl
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from irsight.utils.file_io import append_atomically


class LineStream:
    """Opens `path` on the first write; None or `-` is standard output.

    It is unbuffered, so readers get each line at once and a stalled thread holds no lock at exit.
    `is_shared` says that the processes of other cameras may write to the same pipe.
    """

    def __init__(self, path: Path | None, *, is_shared: bool = False) -> None:
        self._path = None if str(path) == "-" else path
        self._is_shared = is_shared
        self._file: BinaryIO | None = None

    def __str__(self) -> str:
        return str(self._path or "standard output")

    def write(self, text: str) -> None:
        """Write all of `text`, or raise `OSError` with the destination's name."""
        if self._file is None:
            stdout = None if self._path else getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
            self._file = stdout or open(str(self), "wb", buffering=0)  # noqa: SIM115
        self._set_lock(self._file, fcntl.LOCK_EX)
        try:
            append_atomically(self._file, text.encode())
        except OSError as error:
            error.filename = str(self)
            raise
        finally:
            self._set_lock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        if self._path and self._file:
            self._file.close()

    def _set_lock(self, file: BinaryIO, operation: int) -> None:
        # A pipe interleaves concurrent writes of more than 4 kB.
        if self._is_shared:
            with suppress(OSError):
                fcntl.lockf(file, operation)
