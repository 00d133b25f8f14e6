"""One multi-page TIFF file and its index, written so that a kill or a power cut corrupts neither.

The TIFF is written here because tifffile cannot keep a file valid after every page, or undo a partial write.
"""

import os
import struct
from functools import lru_cache
from pathlib import Path

from irsight.core.frame import Frame
from irsight.recording import format
from irsight.utils.file_io import append_atomically

_SHORT, _LONG = 3, 4
_FILE_HEADER = b"II*\0\0\0\0\0"
_TAG_COUNT = 10
_DIRECTORY_BYTES = 128
_NEXT_PAGE_OFFSET = 2 + 12 * _TAG_COUNT
_INDEX_LINE_BYTES = 160
_LONG_LINE_BYTES = 1000
EMPTY_BYTES = len(_FILE_HEADER) + len(format.COLUMNS) + 1


def estimate_frame_bytes(frame: Frame) -> int:
    """Return an upper bound on the bytes that `frame` adds to a recording."""
    has_long_line = frame.pose or (frame.radiometry and frame.radiometry.planck)
    return frame.image.nbytes + _DIRECTORY_BYTES + (_LONG_LINE_BYTES if has_long_line else _INDEX_LINE_BYTES)


@lru_cache(maxsize=1)
def _encode_directory(height: int, width: int, item_bytes: int) -> bytes:
    """Return a TIFF 6.0 directory for one uncompressed strip, with `@@@@` in place of the strip's offset."""
    tags = (
        (256, _LONG, width),
        (257, _LONG, height),
        (258, _SHORT, 8 * item_bytes),
        (259, _SHORT, 1),  # no compression
        (262, _SHORT, 1),  # black is zero
        (273, _LONG, int.from_bytes(b"@@@@", "little")),
        (277, _SHORT, 1),
        (278, _LONG, height),
        (279, _LONG, height * width * item_bytes),
        (339, _SHORT, 3 if item_bytes == 4 else 1),  # float or unsigned
    )
    packed = b"".join(struct.pack("<HHII", tag, field_type, 1, value) for tag, field_type, value in tags)
    return (struct.pack("<H", _TAG_COUNT) + packed).ljust(_DIRECTORY_BYTES, b"\0")


class Segment:
    """A frame is saved once `commit` has synchronised its pixels and then written its index line."""

    def __init__(self, recording_directory: Path, number: int) -> None:
        self.size = EMPTY_BYTES
        self._paths = format.get_segment_paths(recording_directory, number)
        # The index is created first, as a TIFF file without one is reported as damage.
        self._index_file = self._paths[1].open("xb", buffering=0)
        try:
            self._tiff = self._paths[0].open("xb", buffering=0)
        except OSError:
            self._index_file.close()
            raise
        self._end = 0
        self._link_offset = len(_FILE_HEADER) - 4
        self._pending_lines: list[str] = []
        self._pending_header = format.COLUMNS + "\n"

    def append(self, frame: Frame) -> int:
        """Write the frame's pixels, and return the bytes that it adds."""
        image = frame.image
        # A directory must start at an even offset.
        prefix = b"\0" * (self._end % 2) if self._end else _FILE_HEADER
        directory = self._end + len(prefix)
        pixel_offset = directory + _DIRECTORY_BYTES
        tags = _encode_directory(*image.shape, image.itemsize).replace(
            b"@@@@", struct.pack("<I", pixel_offset), 1
        )
        descriptor = self._tiff.fileno()
        try:
            append_atomically(self._tiff, prefix + tags)
            append_atomically(self._tiff, image.data.cast("B"))
            # Linked last, so that the file is always a valid TIFF.
            os.pwrite(descriptor, struct.pack("<I", directory), self._link_offset)
        except OSError:
            os.ftruncate(descriptor, self._end)
            raise
        self._pending_lines.append(format.format_index_line(frame, pixel_offset))
        added_bytes = (
            len(prefix) * bool(self._end) + _DIRECTORY_BYTES + image.nbytes + len(self._pending_lines[-1])
        )
        self._link_offset, self._end = directory + _NEXT_PAGE_OFFSET, pixel_offset + image.nbytes
        self.size += added_bytes
        return added_bytes

    def commit(self) -> int:
        """Make the appended frames durable, and return their number."""
        count = len(self._pending_lines)
        if count:
            os.fsync(self._tiff.fileno())
            append_atomically(
                self._index_file, (self._pending_header + "".join(self._pending_lines)).encode()
            )
            self._pending_lines, self._pending_header = [], ""
            os.fsync(self._index_file.fileno())
        return count

    def close(self) -> None:
        """Close both files, and delete them if no frame was committed."""
        self._tiff.close()
        self._index_file.close()
        if self._pending_header:
            for path in self._paths:
                path.unlink(missing_ok=True)
