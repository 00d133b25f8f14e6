"""Writing a recording: its segments, its size limit and its ring buffer mode."""

import fcntl
import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.recording import format
from irsight.recording.segment import EMPTY_BYTES, Segment, estimate_frame_bytes
from irsight.utils.file_io import write_atomically

COMMIT_SECONDS = 0.5
_SEGMENT_BYTES = 64_000_000
_RING_SEGMENTS = 8
"""Deleting the oldest segment of a ring buffer frees at most one part in this many."""


class SizeLimitError(Exception):
    """The recording has reached its size limit."""


class RecordingWriter:
    """Appends to the recording in `directory`, or creates one. Only with `ring` are earlier frames deleted."""

    def __init__(
        self,
        directory: Path,
        max_bytes: int,
        *,
        ring: bool = False,
        source: str = "",
        fps: float | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.saved = 0
        self._directory, self._max_bytes, self._is_ring, self._clock = directory, max_bytes, ring, clock
        self._segment_bytes = min(_SEGMENT_BYTES, max_bytes // _RING_SEGMENTS) if ring else _SEGMENT_BYTES
        self._manifest = format.encode_manifest(source, fps)
        self._created_directory = not directory.exists()
        self._lock = _lock_directory(directory)
        numbers = format.list_segment_numbers(directory)
        self._closed_segments = deque((number, self._measure_segment(number)) for number in numbers)
        self._used_bytes = sum(size for _, size in self._closed_segments) + len(self._manifest)
        self._number = max(numbers, default=0)
        self._is_resuming = bool(numbers)
        self._segment: Segment | None = None
        self._commit_time = clock()

    def append(self, frame: Frame) -> None:
        """Add a frame. Raise `SizeLimitError` if it does not fit."""
        required_bytes = estimate_frame_bytes(frame) + EMPTY_BYTES
        if self._segment and self._segment.size + required_bytes > self._segment_bytes:
            self._close_segment()
        if required_bytes + len(self._manifest) > self._max_bytes:
            raise SizeLimitError
        while self._used_bytes + required_bytes > self._max_bytes:
            if not (self._is_ring and self._closed_segments):
                raise SizeLimitError
            number, size = self._closed_segments.popleft()
            # The index is emptied first, so a kill at any point leaves no file that is reported as damaged.
            tiff_path, index_path = format.get_segment_paths(self._directory, number)
            index_path.write_bytes(b"")
            tiff_path.unlink(missing_ok=True)
            index_path.unlink()
            self._used_bytes -= size
        if self._is_resuming:
            frame, self._is_resuming = replace(frame, cut=True), False
        self._used_bytes += (self._segment or self._open_segment()).append(frame)
        if self._clock() - self._commit_time >= COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Make the appended frames durable, and add them to `saved`."""
        self._commit_time = self._clock()
        if self._segment:
            self.saved += self._segment.commit()

    def close(self) -> None:
        """Commit, and release the directory."""
        try:
            self._close_segment()
        finally:
            os.close(self._lock)
            if self._created_directory and not os.listdir(self._directory):
                self._directory.rmdir()

    def _open_segment(self) -> Segment:
        if not format.is_recording(self._directory):
            write_atomically(self._directory / format.MANIFEST, self._manifest)
        elif (manifest := format.read_manifest(self._directory)).format < format.FORMAT:
            # Earlier segments keep their format, but an earlier release could not read the new ones.
            write_atomically(
                self._directory / format.MANIFEST, format.encode_manifest(manifest.source, manifest.fps)
            )
        self._number += 1
        self._segment = Segment(self._directory, self._number)
        self._used_bytes += EMPTY_BYTES
        os.fsync(self._lock)  # The new directory entries must also survive a power cut.
        return self._segment

    def _close_segment(self) -> None:
        if segment := self._segment:
            try:
                self.commit()
            finally:
                self._segment = None
                segment.close()
            self._closed_segments.append((self._number, segment.size))

    def _measure_segment(self, number: int) -> int:
        return sum(
            file.stat().st_size for file in format.get_segment_paths(self._directory, number) if file.exists()
        )


def _lock_directory(directory: Path) -> int:
    """Create or validate the directory, and return a descriptor that locks it against other recorders."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: is a file; a recording is a directory, so give a new name")
    directory.mkdir(parents=True, exist_ok=True)
    if format.is_recording(directory):
        format.read_manifest(directory)
    elif any(not name.startswith((".", "lost+found")) for name in os.listdir(directory)):
        raise InputError(f"{directory}: holds other files; record into a new or empty directory")
    if not os.access(directory, os.W_OK):
        raise InputError(f"{directory}: no permission to write; choose another directory")
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"{directory}: another run is recording there; choose another directory") from None
    return descriptor
