"""Telemetry in the SubRip subtitles that DJI aircraft write beside a video."""

import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path

from irsight.core.errors import InputError
from irsight.pose.flight_log import Fix, FlightLog
from irsight.pose.geodesy import METRES_PER_DEGREE, is_valid_coordinate
from irsight.pose.timestamps import find_timestamp

log = logging.getLogger(__name__)

_NUMBER = r"[-+]?\d{1,9}(?:\.\d+)?"
_CUE_HEADER = re.compile(r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})[ \t]*-->.*")
# A value must have a terminator, so that a number cut short at the end of the file is not read.
_FIELD = re.compile(
    r"\b(latitude|longt?itude|rel_alt|abs_alt|altitude|gb_yaw|gb_pitch|gb_roll|focal_len|dzoom_ratio|"
    rf"barometer|hb|h)(?:\s?[:=(]\s?|\s)\s*({_NUMBER}|n/a)(?:\s?(ft)|(?=[\])\sm]|,\s))"
)
_TUPLE = re.compile(r"(gps|home|g\.pry|f\.pry)\s*\(([^()]{0,100})\)")
_TUPLE_NUMBER = re.compile(rf"\s*({_NUMBER})\D{{0,3}}")
_ALIASES = {"longtitude": "longitude", "altitude": "abs_alt"} | dict.fromkeys(
    ("barometer", "hb", "h"), "rel_alt"
)
_FIXED_POINT_UNITS = {"focal_len": 10, "dzoom_ratio": 10_000}
"""Older firmware writes these fields as scaled integers."""
_FOOT_M = 0.3048


@dataclass(frozen=True, slots=True)
class _Cue:
    time: float
    fields: dict[str, float]
    tuples: dict[str, list[float]]
    text: str

    def get_coordinate(self, is_lat_first: bool) -> list[float] | None:
        """Return [lat, lon], which is NaN for `n/a`, or None if the cue has no complete coordinate."""
        if "latitude" in self.fields and "longitude" in self.fields:
            return [self.fields["latitude"], self.fields["longitude"]]
        pair = self.tuples.get("gps", [])[:2]
        return None if len(pair) < 2 else pair if is_lat_first else pair[::-1]


def read_srt(path: Path, order: str | None = None) -> FlightLog:
    """Read every cue, timed from the start of the video. `order` is `PoseOptions.pose_order`."""
    cues = _parse_cues(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not cues:
        raise InputError(f"{path}: has no SubRip cues; use the file that the aircraft wrote, in UTF-8")
    if len(cues) > 1 and _count_values(cues[-1]) < _count_values(cues[-2]):
        log.warning("%s: the last cue is truncated and is skipped; copy the file again", path)
        cues.pop()
    is_lat_first = _determine_order(path, cues, order)
    is_zoom_separate = len({cue.fields.get("focal_len") for cue in cues} - {None}) == 1
    flight_log, malformed_times, max_zoom = FlightLog(), [], 1.0
    for cue in cues:
        if (coordinate := cue.get_coordinate(is_lat_first)) is None or any(
            abs(value) > limit for value, limit in zip(coordinate, (90, 180), strict=True)
        ):
            malformed_times.append(cue.time)
            continue
        height_m, altitude_m, focal_mm = (
            cue.fields.get(k, math.nan) for k in ("rel_alt", "abs_alt", "focal_len")
        )
        zoom = max(cue.fields.get("dzoom_ratio", 1.0), 1.0) if is_zoom_separate else 1.0
        max_zoom = max(max_zoom, zoom)
        if len(home := cue.tuples.get("home", [])) >= 2:
            lat, lon = home[:2] if is_lat_first else home[1::-1]
            flight_log.takeoff = (lat, lon) if is_valid_coordinate(lat, lon) else flight_log.takeoff
        flight_log.add_fix(
            cue.time,
            Fix(coordinate[0], coordinate[1], height_m, altitude_m, equivalent_focal_mm=focal_mm * zoom),
        )
        _add_attitudes(flight_log, cue)
    if malformed_times and flight_log.has_fix():
        log.warning(
            "%s: skipped %d of %d cues without a valid position, the first at %.3f s",
            *(path, len(malformed_times), len(cues), malformed_times[0]),
        )
    if max_zoom > 1:
        log.info("%s: applied a digital zoom of up to %gx to focal_len; --fov replaces it", path, max_zoom)
    if (local_time := find_timestamp(cues[0].text)) is not None:
        flight_log.local_start_time = local_time - cues[0].time
    flight_log.rounding_error_m = _estimate_rounding_error(cues)
    flight_log.finish()
    return flight_log


def _parse_cues(text: str) -> list[_Cue]:
    parts = _CUE_HEADER.split(text.lower())[1:]
    cues = []
    for hours, minutes, seconds, fraction, body in zip(*(parts[i::5] for i in range(5)), strict=True):
        fields = {}
        for name, value, feet in _FIELD.findall(body):
            number = math.nan if value == "n/a" else float(value) * (_FOOT_M if feet else 1)
            if name in _FIXED_POINT_UNITS and "." not in value and number >= 100:
                number /= _FIXED_POINT_UNITS[name]
            fields[_ALIASES.get(name, name)] = number
        tuples = {
            name: [_parse_item(item) for item in items.split(",")] for name, items in _TUPLE.findall(body)
        }
        time = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        cues.append(_Cue(time, fields, tuples, body))
    return cues


def _parse_item(text: str) -> float:
    return float(match[1]) if (match := _TUPLE_NUMBER.fullmatch(text.rstrip())) else math.nan


def _count_values(cue: _Cue) -> int:
    return len(cue.fields) + len(cue.tuples)


def _determine_order(path: Path, cues: list[_Cue], order: str | None) -> bool:
    """Return whether `GPS(...)` starts with the latitude, and warn if the values allow both orders."""
    cue = next((cue for cue in cues if any(abs(value) > 0 for value in cue.tuples.get("gps", [])[:2])), None)
    if order is not None or cue is None or len(cue.tuples["gps"]) < 2:
        return order == "lat,lon"
    first, second = cue.tuples["gps"][:2]
    if max(abs(first), abs(second)) > 90:
        return abs(second) > 90
    # The Matrice style ends with an altitude in metres; the other styles end with a satellite count.
    is_lat_first = bool(re.search(r"gps\s*\([^()]*m\s*\)", cue.text))
    log.warning(
        "%s: the order in GPS(%s, %s) is ambiguous; by the file's style it is read as latitude %s, "
        "longitude %s; if that is wrong, give --pose-order %s",
        *(path, first, second),
        *((first, second, "lon,lat") if is_lat_first else (second, first, "lat,lon")),
    )
    return is_lat_first


def _add_attitudes(flight_log: FlightLog, cue: _Cue) -> None:
    if "gb_yaw" in cue.fields and "gb_pitch" in cue.fields:
        attitude = cue.fields["gb_yaw"], cue.fields["gb_pitch"], cue.fields.get("gb_roll", 0.0), 0.0
        flight_log.gimbal.append(cue.time, attitude)
    for name, series, suffix in (("g.pry", flight_log.gimbal, (0.0,)), ("f.pry", flight_log.airframe, ())):
        if len(angles := cue.tuples.get(name, [])) == 3:
            pitch, roll, yaw = angles
            series.append(cue.time, (yaw, pitch, roll, *suffix))


def _estimate_rounding_error(cues: list[_Cue]) -> float:
    """Return the root-mean-square error in metres of coordinates with four decimals, as older styles have."""
    values = [value for cue in cues for value in cue.tuples.get("gps", [])[:2] if abs(value) > 0]
    if values and all(round(value, 4) == value for value in values):
        return 1e-4 * METRES_PER_DEGREE * math.sqrt(2 / 12)
    return 0.0
