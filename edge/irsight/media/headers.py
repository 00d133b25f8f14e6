"""Image sizes from file headers, known before any pixel is decoded."""

import struct

from irsight.media.jpeg import read_jpeg_size


def read_declared_size(image_format: str, data: bytes) -> tuple[int, int]:
    """Return the (width, height) of a PNG, JPEG, BMP or WebP file. Raise `struct.error` if it is truncated."""
    if image_format == "png":
        return struct.unpack_from(">II", data, 16)
    if image_format == "jpeg":
        return read_jpeg_size(data)
    if image_format == "bmp":
        width, height = struct.unpack_from("<HH" if data[14] == 12 else "<ii", data, 18)
        return width, abs(height)
    if data[12:16] == b"VP8X":
        width, height = struct.unpack_from("<3s3s", data, 24)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF
