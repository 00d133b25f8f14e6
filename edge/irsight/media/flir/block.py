"""One FFF block: a header, a directory of records, and the records.

The image record holds the counts, uncompressed or as PNG or JPEG-LS.
ExifTool's FLIR tag tables describe the layout.
"""

import io
import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from irsight.core.frame import MAX_SIDE, Frame, validate_size
from irsight.media import jpeg
from irsight.media.flir.calibration import CAMERA_RECORD_BYTES, get_byte_order, read_radiometry, read_utc
from irsight.media.formats import create_damage_error, detect_image_format
from irsight.media.jpeg_ls import JPEG_LS_SIGNATURE, decode_jpeg_ls_images
from irsight.media.opencv import decode_validated_image

_HEADER_BYTES = _ENTRY_BYTES = _IMAGE_HEADER_BYTES = 32
_MAX_ENTRIES = 1024
_MAX_IMAGE_BYTES = 2 * MAX_SIDE * MAX_SIDE
_IMAGE_RECORD, _CAMERA_RECORD = 0x01, 0x20
_UNCOMPRESSED_SUBTYPES = (1, 2)


class BlockError(Exception):
    """A block is truncated or corrupt."""


@dataclass(frozen=True, slots=True)
class Block:
    """The records of a block that are used."""

    end: int
    """The file offset at which the next block starts."""
    camera_record: bytes
    pixels: np.ndarray | bytes | None
    """uint16 (height, width) counts, a JPEG-LS image that is not yet decoded, or None without an image."""

    def create_frame(self, counts: np.ndarray) -> Frame:
        """Return a frame of the decoded `counts`, with this block's time and calibration."""
        record = self.camera_record
        return Frame(counts, utc=read_utc(record), radiometry=read_radiometry(record), is_sensor_data=True)


def read_block(file: BinaryIO, start: int, name: str) -> Block:
    """Read the block at offset `start` of `file`. Raise `BlockError` if it is incomplete."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(start)
    header = file.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES or detect_image_format(header) != "fff":
        raise BlockError
    order = "<" if header[20] else ">"  # The version, from 100 to 199, reveals the byte order.
    directory_offset, entry_count = struct.unpack_from(order + "II", header, 24)
    file.seek(start + directory_offset)
    directory = file.read(min(entry_count, _MAX_ENTRIES) * _ENTRY_BYTES)
    if len(directory) != entry_count * _ENTRY_BYTES:
        raise BlockError
    end, camera_record, pixels = max(file.tell(), start + _HEADER_BYTES), b"", None
    for record_type, subtype, offset, length in struct.iter_unpack(order + "HH8xII12x", directory):
        if record_type:
            end = max(end, start + offset + length)
            file.seek(start + offset)
            available = min(length, file_size - start - offset)
            if record_type == _CAMERA_RECORD:
                if available < min(length, CAMERA_RECORD_BYTES):
                    raise BlockError
                camera_record = file.read(min(length, CAMERA_RECORD_BYTES))
            elif record_type == _IMAGE_RECORD and pixels is None:
                pixels = _read_pixels(file, subtype, available - _IMAGE_HEADER_BYTES, name)
    return Block(end, camera_record, pixels)


def read_flir_jpeg(data: bytes, name: str) -> Frame | None:
    """Return the frame of counts in a FLIR radiometric JPEG, or None for any other JPEG."""
    # Three bytes after the identifier number the segments.
    content = b"".join(payload[3:] for payload in jpeg.find_payloads(data, jpeg.APP1, b"FLIR\0"))
    if detect_image_format(content) != "fff":
        return None
    try:
        block = read_block(io.BytesIO(content), 0, name)
    except BlockError:
        raise create_damage_error(name) from None
    if block.pixels is None:
        return None
    counts = next(decode_jpeg_ls_images([block.pixels])) if isinstance(block.pixels, bytes) else block.pixels
    if counts is None:
        raise create_damage_error(name)
    return block.create_frame(counts)


def _read_pixels(file: BinaryIO, subtype: int, byte_count: int, name: str) -> np.ndarray | bytes:
    if not 0 < byte_count <= _MAX_IMAGE_BYTES:
        raise BlockError
    header, signature = file.read(_IMAGE_HEADER_BYTES), file.read(8)
    file.seek(-len(signature), io.SEEK_CUR)
    order = get_byte_order(header)
    width, height = struct.unpack_from(order + "HH", header, 2)
    validate_size(width, height, name)
    is_uncompressed = subtype in _UNCOMPRESSED_SUBTYPES and byte_count >= 2 * width * height
    if signature.startswith(JPEG_LS_SIGNATURE) and not is_uncompressed:
        data = file.read(byte_count)
        try:
            # This requires the end marker, and not the padding after it, which cameras omit from the last block.
            validate_size(*jpeg.read_jpeg_size(data), name)
        except struct.error:
            raise BlockError from None
        return data
    if detect_image_format(signature) == "png":
        counts = decode_validated_image("png", file.read(byte_count), name)
        if counts.ndim != 2:
            raise BlockError
        # Most cameras write little-endian words, against the PNG standard, but not all do.
        return min(counts, counts.byteswap(), key=_sum_absolute_differences)
    if not 0 < 2 * width * height <= byte_count:
        raise BlockError
    counts = np.empty((height, width), order + "u2")
    file.readinto(counts.view(np.uint8))  # type: ignore[attr-defined]
    return counts.astype(np.uint16, copy=False)


def _sum_absolute_differences(counts: np.ndarray) -> int:
    return int(np.abs(np.diff(counts[::4].astype(np.int32), axis=1)).sum())
