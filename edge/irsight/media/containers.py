"""What a video container says about its length. FFmpeg reads a truncated file as a short one."""

import os
import struct
from typing import BinaryIO

_MATROSKA_SIGNATURE = b"\x1a\x45\xdf\xa3"
_TRANSPORT_PACKET_BYTES = 188
_TOP_LEVEL_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"uuid", b"sidx", b"skip")


def is_container(head: bytes) -> bool:
    """Whether a file's first bytes are those of Matroska, MP4, QuickTime or AVI."""
    return head.startswith(_MATROSKA_SIGNATURE) or head[4:8] == b"ftyp" or head[8:12] == b"AVI "


def is_truncated(path: str) -> bool:
    """Whether an MP4, QuickTime, AVI, Matroska or MPEG-TS file ends inside one of its top-level elements."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        head = file.read(2 * _TRANSPORT_PACKET_BYTES + 1)
        if head.startswith(_MATROSKA_SIGNATURE):
            read_end = _read_matroska_element_end
        elif head[4:8] == b"ftyp":
            read_end = _read_box_end
        elif head.startswith(b"RIFF"):
            read_end = _read_riff_end
        else:
            return head[::_TRANSPORT_PACKET_BYTES] == b"GGG" and size % _TRANSPORT_PACKET_BYTES != 0
        offset = 0
        while offset + 8 <= size:
            file.seek(offset)
            end = read_end(file)
            if end is None or end <= offset:
                return False
            offset = end
    return offset > size


def read_mp4_duration(path: str) -> float | None:
    """Return the seconds that an MP4 or QuickTime file plays for, after its edit lists; None for other files."""
    size, offset = os.path.getsize(path), 0
    with open(path, "rb") as file:
        while offset + 48 <= size:
            file.seek(offset)
            box = file.read(48)
            if box[4:8] == b"moov" and box[12:16] == b"mvhd":
                time_scale, duration = struct.unpack_from(">36xIQ" if box[16] else ">28xII", box)
                return duration / time_scale if time_scale else None
            file.seek(offset)
            end = _read_box_end(file)
            if end is None or end <= offset:
                break
            offset = end
    return None


def _read_box_end(file: BinaryIO) -> int | None:
    start = file.tell()
    length, box_type, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\xff"))
    # Cameras append trailers of their own, which are not boxes.
    return start + (long_length if length == 1 else length) if box_type in _TOP_LEVEL_BOXES else None


def _read_riff_end(file: BinaryIO) -> int | None:
    chunk_type, length = struct.unpack("<4sI", file.read(8))
    # A writer that could not seek leaves the length at all ones.
    return file.tell() + length if chunk_type == b"RIFF" and length != 0xFFFFFFFF else None


def _read_matroska_element_end(file: BinaryIO) -> int | None:
    identifier, _ = _read_variable_integer(file)
    length, bit_count = _read_variable_integer(file)
    if not identifier or not bit_count:
        return None
    # An element of unknown length is entered instead of skipped.
    is_length_unknown = length == (1 << bit_count) - 1
    return file.tell() + (0 if is_length_unknown else length)


def _read_variable_integer(file: BinaryIO) -> tuple[int, int]:
    """Return an EBML integer and its bit count, or zeros if there is none."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return 0, 0
    byte_count = 9 - first[0].bit_length()
    value = int.from_bytes(first + file.read(byte_count - 1), "big")
    return value & ((1 << 7 * byte_count) - 1), 7 * byte_count
