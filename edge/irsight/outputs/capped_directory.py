"""A directory of evidence files with a size cap, and the names of those files."""

import os
import re
import time
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from irsight.core.frame import Frame
from irsight.utils.file_io import write_atomically

_MAX_SOURCE_NAME_LENGTH = 60


class CappedDirectory:
    """Deletes the oldest entries to stay within `max_bytes`. Use it from one thread.

    An entry is the set of files that share a stem. Only files whose whole name matches `name_pattern` count
    or are deleted, so the user's own files in the directory are safe.
    """

    def __init__(self, path: Path, max_bytes: int, name_pattern: str) -> None:
        self.path, self.max_bytes = path, max_bytes
        self.deleted_count = 0
        # Oldest first: stem to file name to size in bytes.
        self._entries: OrderedDict[str, dict[str, int]] = OrderedDict()
        self._total_bytes = 0
        files = []
        with suppress(FileNotFoundError), os.scandir(path) as entries:
            files = [
                (e.stat(), e.name) for e in entries if re.fullmatch(name_pattern, e.name) and e.is_file()
            ]
        for status, name in sorted(files, key=lambda file: (file[0].st_mtime_ns, file[1])):
            self._register_file(name, status.st_size)

    def reserve_space(self, name: str, size: int) -> None:
        """Account for the file `name` of `size` bytes, deleting older entries until it fits.

        Raises `OSError` if its entry alone exceeds the cap; that entry is then deleted too.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        stem = self._register_file(name, size)
        is_too_large = sum(self._entries[stem].values()) > self.max_bytes
        if is_too_large:
            self._delete_entry(stem)
            raise OSError(f"{name} alone exceeds the size cap")
        while self._total_bytes > self.max_bytes:
            self._delete_entry(next(iter(self._entries)))
            self.deleted_count += 1

    def write_file(self, name: str, data: bytes, *, sync: bool) -> None:
        """Create or replace the file `name` atomically, within the cap."""
        self.reserve_space(name, len(data))
        write_atomically(self.path / name, data, sync=sync)

    def _register_file(self, name: str, size: int) -> str:
        stem = name.rpartition(".")[0]
        sizes = self._entries.setdefault(stem, {})
        self._entries.move_to_end(stem)
        self._total_bytes += size - sizes.get(name, 0)
        sizes[name] = size
        return stem

    def _delete_entry(self, stem: str) -> None:
        for name, size in self._entries.pop(stem).items():
            self._total_bytes -= size
            (self.path / name).unlink(missing_ok=True)


def create_run_id() -> str:
    """Return six random hexadecimal digits that keep one run's file names apart from another's."""
    return os.urandom(3).hex()


def format_frame_name(frame: Frame) -> str:
    """Return a file name prefix: the UTC time of a live frame, or else its source's name and its index."""
    if frame.utc is not None and not frame.still:
        return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(frame.utc))
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", Path(frame.source).stem).strip("-")[:_MAX_SOURCE_NAME_LENGTH]
    return name if frame.still and name else f"{name or 'frame'}_{frame.index:06d}"
