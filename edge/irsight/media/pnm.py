"""PGM and PPM, text or binary. OpenCV would rescale the values by the file's stated maximum."""

import re
from collections.abc import Iterator

import numpy as np

from irsight.core.frame import validate_size
from irsight.media.formats import create_damage_error

_FIELD = rb"(?:\s|#[^\r\n]*[\r\n])+(\d{1,9})"
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*P([2356])" + _FIELD * 3 + rb"\s")
_COMMENT = re.compile(rb"#[^\r\n]*")


def read_pnm_images(data: bytes, name: str) -> Iterator[np.ndarray]:
    """Yield each image in a file's `data` as (height, width, 1) grey or (height, width, 3) BGR."""
    offset = 0
    while header := _HEADER.match(data, offset):
        variant, width, height, maximum = map(int, header.groups())
        validate_size(width, height, name)
        channel_count = 3 if variant in (3, 6) else 1
        value_count, start = width * height * channel_count, header.end()
        try:
            if variant <= 3:
                values, offset = _parse_text_values(data[start:], maximum), len(data)
            else:
                dtype = np.dtype(">u2" if maximum > 255 else "u1")
                offset = start + value_count * dtype.itemsize
                if data[start - 1 : start + 1] == b"\r\n" and len(data) == offset + 1:
                    start, offset = start + 1, offset + 1
                values = np.frombuffer(data, dtype, value_count, start).copy()
            image = values.reshape(height, width, channel_count)[..., ::-1]
        except (ValueError, OverflowError):
            raise create_damage_error(name) from None
        yield image
    if data[offset:].strip():
        raise create_damage_error(name)


def _parse_text_values(text: bytes, stated_maximum: int) -> np.ndarray:
    values = np.array(_COMMENT.sub(b"", text).split(), np.int64)
    # Camera scripts often state a wrong maximum, so the values also determine the bit depth.
    maximum = max(stated_maximum, int(values.max()))
    if values.min() < 0 or maximum > 0xFFFF:
        raise ValueError("value out of range")
    return values.astype(np.uint16 if maximum > 255 else np.uint8)
