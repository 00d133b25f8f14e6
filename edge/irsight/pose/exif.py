"""The EXIF tags that a pose needs.

They are read with `struct`, because decoding them with Pillow adds a tenth to the time of a whole photo.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any

from irsight.pose.timestamps import find_timestamp

_EXIF_DIRECTORY, _GPS_DIRECTORY = 0x8769, 0x8825
_DATE_TIME_ORIGINAL, _DIGITAL_ZOOM_RATIO, _EQUIVALENT_FOCAL_LENGTH = 0x9003, 0xA404, 0xA405
_LATITUDE, _LONGITUDE = 2, 4
"""Each follows the tag of its hemisphere."""
_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_ASCII, _RATIONAL_TYPES = 2, (5, 10)
_NUMBER_FORMATS = {3: "H", 4: "I", 5: "I", 9: "i", 10: "i", 11: "f", 12: "d", 13: "I"}
_ENTRY_SIZE, _INLINE_SIZE = 12, 4


@dataclass(frozen=True, slots=True)
class Exif:
    """NaN and None are absent values."""

    lat: float = math.nan
    lon: float = math.nan
    equivalent_focal_mm: float = math.nan
    digital_zoom: float = math.nan
    local_time: float | None = None


def may_have_position(payload: bytes) -> bool:
    """Return False if `payload` certainly has no GPS directory."""
    return struct.pack("<HH" if payload[:2] == b"II" else ">HH", _GPS_DIRECTORY, 4) in payload


def parse_exif(payload: bytes, with_position: bool) -> Exif:
    """Decode an APP1 payload after its `Exif` prefix. Raise `ValueError` if it is truncated or malformed."""
    if (order := _BYTE_ORDERS.get(payload[:4])) is None:
        raise ValueError("no TIFF header")
    try:
        root = _Directory(payload, order, struct.unpack_from(f"{order}I", payload, 4)[0])
        camera = root.read_directory(_EXIF_DIRECTORY)
        lat = lon = math.nan
        if with_position:
            gps = root.read_directory(_GPS_DIRECTORY)
            lat, lon = gps.read_angle(_LATITUDE), gps.read_angle(_LONGITUDE)
        focal_mm, zoom = (
            camera.read_numbers(tag)[0] for tag in (_EQUIVALENT_FOCAL_LENGTH, _DIGITAL_ZOOM_RATIO)
        )
        return Exif(lat, lon, focal_mm, zoom, find_timestamp(camera.read_text(_DATE_TIME_ORIGINAL)))
    except struct.error:
        raise ValueError("an offset is out of range") from None


class _Directory:
    """A TIFF image file directory; empty if `offset` is 0. Reads past the payload raise `struct.error`."""

    def __init__(self, payload: bytes, order: str, offset: int) -> None:
        self._payload, self._order, self._start = payload, order, offset + 2
        entry_count = struct.unpack_from(f"{order}H", payload, offset)[0] if offset else 0
        self._tags = struct.unpack_from(order + "H10x" * entry_count, payload, self._start)

    def read_directory(self, tag: int) -> "_Directory":
        offset = self.read_numbers(tag)[0]
        return _Directory(self._payload, self._order, int(offset) if 0 < offset < math.inf else 0)

    def read_text(self, tag: int) -> str:
        value_type, count, offset = self._find_entry(tag)
        return self._unpack(f"{count}s", offset)[0].decode("latin-1") if value_type == _ASCII else ""

    def read_numbers(self, tag: int) -> list[float]:
        """Return the tag's values, or one NaN if it has none."""
        value_type, count, offset = self._find_entry(tag)
        if value_type not in _NUMBER_FORMATS or not count:
            return [math.nan]
        if value_type not in _RATIONAL_TYPES:
            return list(self._unpack(f"{count}{_NUMBER_FORMATS[value_type]}", offset))
        terms = self._unpack(f"{2 * count}{_NUMBER_FORMATS[value_type]}", offset)
        return [
            top / bottom if bottom else math.nan for top, bottom in zip(terms[::2], terms[1::2], strict=True)
        ]

    def read_angle(self, tag: int) -> float:
        """Return signed degrees from a GPS tag's degrees, minutes and seconds, or NaN."""
        sign = {"N": 1, "E": 1, "S": -1, "W": -1}.get(self.read_text(tag - 1)[:1], math.nan)
        return sign * sum(part / 60**index for index, part in enumerate(self.read_numbers(tag)[:3]))

    def _find_entry(self, tag: int) -> tuple[int, int, int]:
        """Return the entry's type, its value count and the offset of its value field; zeros if absent."""
        if tag not in self._tags:
            return 0, 0, 0
        offset = self._start + _ENTRY_SIZE * self._tags.index(tag)
        value_type, count = struct.unpack_from(f"{self._order}2xHI", self._payload, offset)
        return value_type, count, offset + _ENTRY_SIZE - _INLINE_SIZE

    def _unpack(self, value_format: str, offset: int) -> tuple[Any, ...]:
        if struct.calcsize(self._order + value_format) > _INLINE_SIZE:
            (offset,) = struct.unpack_from(f"{self._order}I", self._payload, offset)
        return struct.unpack_from(self._order + value_format, self._payload, offset)
