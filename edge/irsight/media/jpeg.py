"""The marker segments of a JPEG file, which hold its size and its metadata."""

import re
import struct
from collections.abc import Iterator

APP1, APP3, APP4 = 0xE1, 0xE3, 0xE4
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
EXIF_PREFIX = b"Exif\0\0"
END_OF_IMAGE = b"\xff\xd9"
_MARKER = re.compile(rb"\xff([^\x00\xff])")
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC} | {0xF7}  # 0xF7 is JPEG-LS.
_START_OF_SCAN = 0xDA


def iterate_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the (marker, start, end) of each segment's payload, up to the header of the first scan.

    In truncated data the iteration ends with the last complete segment.
    """
    offset = 2
    while match := _MARKER.search(data, offset):
        marker, start = match[1][0], match.end() + 2
        offset = match.end() + int.from_bytes(data[match.end() : start], "big")
        if not start <= offset <= len(data):
            return
        yield marker, start, offset
        if marker == _START_OF_SCAN:
            return


def find_payloads(data: bytes, marker: int, prefix: bytes = b"") -> list[bytes]:
    """Return the payloads of the `marker` segments that start with `prefix`, without that prefix.

    For example, `find_payloads(data, APP1, XMP_PREFIX)` returns the XMP packets.
    """
    return [
        data[start + len(prefix) : end]
        for segment_marker, start, end in iterate_segments(data)
        if segment_marker == marker and data.startswith(prefix, start, end)
    ]


def read_jpeg_size(data: bytes) -> tuple[int, int]:
    """Return the (width, height) of the compressed image. Raise `struct.error` if `data` is truncated."""
    width = height = 0
    for marker, start, end in iterate_segments(data):
        if marker in _FRAME_HEADERS:
            height, width = struct.unpack_from(">HH", data, start + 1)
        # Without the end marker, libjpeg would fill the missing rows with grey and report success.
        elif marker == _START_OF_SCAN and data.rfind(END_OF_IMAGE, end) >= 0:
            return width, height
    raise struct.error("no complete scan")
