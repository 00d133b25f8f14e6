"""The pose of a JPEG photo, from DJI's XMP properties and from EXIF."""

import logging
import math
import mmap
from pathlib import Path
from typing import cast
from xml.parsers import expat

import numpy as np

from irsight.core.pose import Pose
from irsight.media.jpeg import APP1, EXIF_PREFIX, XMP_PREFIX, iterate_segments
from irsight.pose.exif import Exif, may_have_position, parse_exif
from irsight.pose.geodesy import is_valid_coordinate
from irsight.pose.lens import compute_fov
from irsight.pose.timestamps import find_timestamp

log = logging.getLogger(__name__)

_DJI_PREFIX = "drone-dji:"
_NUMBER_LIMITS = {
    "GpsLatitude": 90,
    "GpsLongitude": 180,
    "GpsLongtitude": 180,
    "RelativeAltitude": 20_000,
    "AbsoluteAltitude": 20_000,
    "GimbalYawDegree": 360,
    "GimbalPitchDegree": 180,
    "GimbalRollDegree": 360,
    "LRFTargetDistance": 20_000,
}
_MIN_DIGITAL_ZOOM = 1.05


def read_photo_pose(path: Path, image: np.ndarray, fov: float | None = None) -> Pose | None:
    """Return the pose of the photo at `path`, whose thermal frame is `image`, or None without a position.

    `fov` replaces the file's. Malformed metadata is logged, and whatever remains valid is returned.
    """
    xmp_packet, exif_payload = _read_metadata(path)
    properties = _parse_xmp(path, xmp_packet) if _DJI_PREFIX.encode() in xmp_packet else {}
    if not properties and not may_have_position(exif_payload):
        return None
    numbers = _parse_numbers(path, properties)
    lat, lon = numbers.get("GpsLatitude"), numbers.get("GpsLongitude", numbers.get("GpsLongtitude"))
    exif = _parse_exif(path, exif_payload, with_position=lat is None or lon is None)
    if lat is None or lon is None:
        lat, lon = exif.lat, exif.lon
    if not is_valid_coordinate(lat, lon) or properties.get("GpsStatus") == "Invalid":
        if properties:
            log.warning("%s: has no GPS fix, so it has no pose", path)
        return None
    is_roll_malformed = bool(properties.get("GimbalRollDegree")) and "GimbalRollDegree" not in numbers
    range_m = numbers.get("LRFTargetDistance", 0) if properties.get("LRFStatus", "Normal") == "Normal" else 0
    return Pose(
        lat,
        lon,
        numbers.get("RelativeAltitude"),
        numbers.get("GimbalYawDegree"),
        None if is_roll_malformed else numbers.get("GimbalPitchDegree"),
        numbers.get("GimbalRollDegree"),
        fov or _compute_fov(path, exif, image),
        range_m if range_m > 0 else None,
        numbers.get("AbsoluteAltitude"),
        utc=find_timestamp(properties.get("UTCAtExposure", "")),
        local_time=exif.local_time,
    )


def read_photo_settings(path: Path, image: np.ndarray) -> tuple[float | None, float | None]:
    """Return the photo's `Pose.local_time` and `Pose.fov`, for use with a flight log."""
    exif = _parse_exif(path, _read_metadata(path)[1], with_position=False)
    return exif.local_time, _compute_fov(path, exif, image)


def _read_metadata(path: Path) -> tuple[bytes, bytes]:
    """Return the XMP packet and the EXIF payload. The file is mapped, to skip a megabyte of counts."""
    payloads = {XMP_PREFIX: b"", EXIF_PREFIX: b""}
    with path.open("rb") as file:
        if file.read(2) != b"\xff\xd8":
            return b"", b""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for marker, start, end in iterate_segments(cast(bytes, data)):
                if marker != APP1:
                    continue
                for prefix in payloads:
                    if data[start : start + len(prefix)] == prefix and not payloads[prefix]:
                        payloads[prefix] = data[start + len(prefix) : end]
                if all(payloads.values()):
                    break
    return payloads[XMP_PREFIX], payloads[EXIF_PREFIX]


def _parse_xmp(path: Path, packet: bytes) -> dict[str, str]:
    """Return the DJI properties, which are attributes as cameras write them and elements after editing."""
    properties: dict[str, str] = {}
    text: list[str] = []

    def handle_start(name: str, attributes: dict[str, str]) -> None:
        properties.update(attributes)
        text.clear()

    def handle_end(name: str) -> None:
        properties[name] = "".join(text).strip()

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
    parser.CharacterDataHandler = text.append
    try:
        parser.Parse(packet.strip(b"\0 \r\n\t"), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        log.warning(
            "%s: the XMP metadata is truncated or malformed (%s); copy the original file again", path, error
        )
        return {}
    return {
        name.removeprefix(_DJI_PREFIX): value
        for name, value in properties.items()
        if name.startswith(_DJI_PREFIX)
    }


def _parse_numbers(path: Path, properties: dict[str, str]) -> dict[str, float]:
    numbers = {}
    for name, limit in _NUMBER_LIMITS.items():
        if text := properties.get(name):
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            if abs(number) <= limit:
                numbers[name] = number
            else:
                log.warning(
                    "%s: ignored XMP %s=%.40r, which must be a number from -%d to %d",
                    path,
                    name,
                    text,
                    limit,
                    limit,
                )
    return numbers


def _parse_exif(path: Path, payload: bytes, with_position: bool) -> Exif:
    try:
        return parse_exif(payload, with_position) if payload else Exif()
    except ValueError as error:
        log.warning(
            "%s: the EXIF metadata is truncated or malformed (%s); copy the original file again", path, error
        )
        return Exif()


def _compute_fov(path: Path, exif: Exif, image: np.ndarray) -> float | None:
    if not exif.equivalent_focal_mm > 0:
        return None
    zoom = 1.0
    if _MIN_DIGITAL_ZOOM < exif.digital_zoom < math.inf:
        from irsight.pose.digital_zoom import is_zoomed  # OpenCV is slow to import, and most photos need none

        zoom = exif.digital_zoom if is_zoomed(image, path, exif.digital_zoom) else 1.0
    return compute_fov(exif.equivalent_focal_mm * zoom, image.shape)
