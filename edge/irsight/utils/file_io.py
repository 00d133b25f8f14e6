"""File writes that an interruption or a full disk cannot leave incomplete."""

import os
import select
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_MAX_NAME_LENGTH = 40


@contextmanager
def replace_atomically(path: str | os.PathLike[str], *, directory: bool = False) -> Iterator[Path]:
    """Yield a hidden temporary path beside `path`, and rename it to `path` if the block succeeds.

    The caller creates the temporary file, which has the extension of `path`. With `directory`, an empty
    temporary directory is created, and `path` must be absent or an empty directory. Any exception removes
    the temporary path. If the block removes it, `path` is left unchanged. Symbolic links are followed.
    """
    target = Path(os.path.realpath(path))
    suffix = Path(path).suffix[:_MAX_NAME_LENGTH]
    temporary = target.with_name(f".{target.stem[:_MAX_NAME_LENGTH]}.{os.getpid()}.part{suffix}")
    try:
        if directory:
            temporary.mkdir(parents=True)
        yield temporary
        if temporary.is_dir() and target.is_dir() and not any(target.iterdir()):
            # An existing directory may be a mount point or a shell's working directory, so it is kept.
            for entry in list(temporary.iterdir()):
                shutil.move(entry, target)
        elif temporary.exists():
            temporary.replace(target)
    except OSError as error:
        if error.filename is not None and os.fspath(error.filename) == str(temporary):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        elif temporary.exists():
            temporary.unlink()


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, mode: int = 0o666, sync: bool = True
) -> None:
    """Replace the file at `path` with `data`. The umask reduces `mode`; `sync` makes it survive a power cut."""
    try:
        with (
            replace_atomically(path) as temporary,
            open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
        ):
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def append_atomically(file: BinaryIO, data: bytes | memoryview) -> None:
    """Write all of `data` to an unbuffered file. After an error, truncate the part that was written."""
    offset = 0
    try:
        while offset < len(data):
            written_count = file.write(data[offset:])
            if written_count is None:  # The parent process left the pipe non-blocking.
                select.select([], [file], [])
            else:
                offset += written_count
    except OSError:
        if offset:
            with suppress(OSError):
                file.truncate(file.seek(-offset, os.SEEK_CUR))
        raise


def write_descriptor(descriptor: int, text: str, encoding: str) -> None:
    """Write `text` past Python's buffers: a thread that blocks while it holds their lock aborts the exit."""
    with open(descriptor, "wb", buffering=0, closefd=False) as file:
        append_atomically(file, text.encode(encoding, "backslashreplace"))
