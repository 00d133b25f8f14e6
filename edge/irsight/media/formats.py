"""File formats: their extensions, and the signatures that identify them whatever the extension."""

import os
import re

from irsight.core.errors import InputError
from irsight.utils.directories import convert_os_error
from irsight.utils.text import format_count

IMAGE_SUFFIXES = frozenset({
    ".bmp", ".jfif", ".jpeg", ".jpg", ".npy", ".pgm", ".png", ".pnm", ".ppm", ".rjpg", ".tif", ".tiff",
    ".webp",
})  # fmt: skip
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".nut", ".ogv", ".ts", ".webm",
    ".wmv", ".y4m",
})  # fmt: skip
RADIOMETRIC_SUFFIXES = frozenset({".cptv", ".csq", ".fff", ".irg", ".seq"})
"""The formats of thermal cameras, other than JPEG and TIFF."""
RAW_SUFFIXES = frozenset({".bin", ".dat", ".f32", ".gray", ".raw", ".uyvy", ".y16", ".y8", ".yuv", ".yuyv"})

_HEAD_BYTES = 32
_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<tiff>II[*+]\0|MM\0[*+])|(?P<npy>\x93NUMPY)"
    rb"|(?P<pnm>(?:\xef\xbb\xbf)?\s*P[2356][\s#])|(?P<bmp>BM.{12}.\0\0\0)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<fff>[AF]FF\0.{16}(?:\0\0\0[d-\xc7]|[d-\xc7]\0\0\0))",
    re.DOTALL,
)


def detect_image_format(head: bytes) -> str | None:
    """Return `png`, `jpeg`, `tiff`, `npy`, `pnm`, `bmp`, `webp`, `fff` or None, from a file's first bytes."""
    match = _SIGNATURES.match(head)
    return match.lastgroup if match else None


def open_nonblocking(path: str, flags: int) -> int:
    """An `opener` for `open` that does not wait for the writer of a named pipe."""
    return os.open(path, flags | os.O_NONBLOCK)


def read_file_head(path: str | os.PathLike[str]) -> bytes:
    """Return the first bytes of a file. Raise `InputError` if it is unreadable or empty."""
    try:
        with open(path, "rb", opener=open_nonblocking) as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise convert_os_error(path, error) from None
    if not head:
        raise InputError(f"{os.fspath(path)}: the file is empty; copy or record it again")
    return head


def read_whole_file(path: str, max_bytes: int) -> bytes:
    """Return a file's content. Raise `InputError` if it is larger than `max_bytes`."""
    with open(path, "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > max_bytes:
            raise InputError(
                f"{path}: {size / 1e6:,.0f} MB exceeds the limit of {max_bytes / 1e6:,.0f} MB for this format; "
                "check that it is the right file"
            )
        return file.read()


def create_damage_error(name: object, frame_count: int = 0) -> InputError:
    """Return the error for a file that is unreadable after its first `frame_count` frames."""
    position = f" after {format_count(frame_count, 'frame')}" if frame_count else ""
    return InputError(f"{name}: the file is truncated or damaged{position}; copy or export it again")
