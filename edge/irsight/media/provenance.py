"""The tag that marks annotated images and videos, so that a later run can tell them from input data."""

import os
import zlib
from pathlib import Path

_TAG = b"Software\0irsight"
_MP4_PADDING = (len(_TAG) + 8).to_bytes(4, "big") + b"free"
_PADDING = {
    ".mp4": _MP4_PADDING,
    ".mov": _MP4_PADDING,
    ".mkv": bytes([0xEC, 0x80 | len(_TAG)]),
    ".avi": b"JUNK" + len(_TAG).to_bytes(4, "little"),
}
"""The header of an element that players skip, for each container."""
_SEARCH_BYTES = 100


def add_image_provenance_tag(data: bytes) -> bytes:
    """Return a PNG or JPEG file's `data` with the tag as a text chunk or comment after the first segment."""
    if data.startswith(b"\x89PNG"):
        chunk = b"tEXt" + _TAG
        start, block = 33, len(_TAG).to_bytes(4, "big") + chunk + zlib.crc32(chunk).to_bytes(4, "big")
    else:
        start, block = 4 + int.from_bytes(data[4:6], "big"), b"\xff\xfe\0%c" % (len(_TAG) + 2) + _TAG
    return data[:start] + block + data[start:]


def add_video_provenance_tag(path: Path) -> None:
    """Append the tag to an MP4, QuickTime, Matroska or AVI file."""
    with path.open("ab") as file:
        file.write(_PADDING[path.suffix.lower()] + _TAG)


def has_provenance_tag(path: Path) -> bool:
    """Whether irsight wrote the image or video at `path`."""
    with path.open("rb") as file:
        head = file.read(_SEARCH_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _SEARCH_BYTES, 0))
        return _TAG in head or _TAG in file.read()
