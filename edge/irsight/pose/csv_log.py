"""Telemetry in a CSV file with named columns."""

import csv
import logging
import math
import re
import unicodedata
from itertools import islice
from pathlib import Path, PureWindowsPath

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS
from irsight.pose.flight_log import MIN_UNIX_TIME, Fix, FlightLog
from irsight.pose.time_series import MAX_INTERVAL_S
from irsight.pose.timestamps import find_timestamp

log = logging.getLogger(__name__)

_COLUMN_NAMES = {
    "file": "file filename image photo sourcefile",
    "time": "time t seconds timestamp utc timeutc datetime datetimeutc unixtime",
    "frame": "frame frameindex",
    "lat": "lat latitude gpslatitude",
    "lon": "lon lng long longitude gpslongitude",
    "height": "height relalt relativealt relativealtitude heightabovetakeoff agl",
    "abs_alt": "absalt absolutealtitude altitudeabovesealevel amsl",
    "altitude": "alt altitude",
    "yaw": "yaw heading compassheading",
    "pitch": "pitch",
    "roll": "roll",
    "gimbal_yaw": "gimbalyaw gimbalheading gbyaw",
    "gimbal_pitch": "gimbalpitch gbpitch",
    "gimbal_roll": "gimbalroll gbroll",
    "fov": "fov hfov",
    "range": "range",
}
_COLUMNS = {alias: name for name, aliases in _COLUMN_NAMES.items() for alias in aliases.split()}
_UNIT_NAMES = {
    1.0: "m metres meters s sec seconds deg degree degrees",
    0.3048: "ft feet",
    1e-3: "ms millisecond milliseconds",
    1e-6: "us usec",
    180 / math.pi: "rad radians",
}
_UNITS = {"": 1.0} | {alias: factor for factor, aliases in _UNIT_NAMES.items() for alias in aliases.split()}
_KEY_COLUMNS = ("file", "time", "frame")
_MISSING_VALUES = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_MAX_TITLE_LINE_COUNT = 20
_EXAMPLE_HEADER = "time,lat,lon,height_m,yaw,pitch,roll"


def read_csv_log(path: Path, has_mount: bool) -> FlightLog:
    """Read `path`. With `has_mount`, `yaw`, `pitch` and `roll` are the airframe's, and otherwise the camera's."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "").splitlines()
    header_index, delimiter, header = _find_header(path, lines)
    columns = _map_columns(path, header)
    flight_log = FlightLog(key=next(name for name in _KEY_COLUMNS if name in columns))
    used_columns = {name: column for name, column in columns.items() if name not in _KEY_COLUMNS}
    min_cell_count = 1 + max(index for index, _ in columns.values())
    problems = []
    for line_number, line in enumerate(lines[header_index + 1 :], header_index + 2):
        try:
            cells = _split_line(line, delimiter)
            if not any(cells) or line.startswith("#") or cells == header:
                continue
            if len(cells) < min_cell_count or any(cells[len(header) :]):
                raise ValueError(f"expected {len(header)} values, got {len(cells)}")
            separator = "." if "," in cells[columns["lat"][0]] + cells[columns["lon"][0]] else ","
            values = {
                name: _parse_number(cells[index], name, separator) * unit
                for name, (index, unit) in used_columns.items()
            }
            if abs(values["lat"]) > 90 or abs(values["lon"]) > 180:
                raise ValueError(f"lat {values['lat']:g} or lon {values['lon']:g} is out of range")
            key_index, key_unit = columns[flight_log.key]
            _add_row(flight_log, _parse_key(flight_log, cells[key_index], key_unit), values, has_mount)
        except (ValueError, csv.Error) as error:
            problems.append(f"line {line_number}: {error}")
    if not flight_log.positions.times:
        raise InputError(
            f"{path}: {problems[0] if problems else 'has no rows'}; write rows of {_EXAMPLE_HEADER}"
        )
    if problems:
        log.warning("%s: %s; malformed rows skipped: %d", path, problems[0], len(problems))
    flight_log.finish()
    if flight_log.positions.times[0] > MIN_UNIX_TIME:
        flight_log.start_time = flight_log.positions.times[0]
    return flight_log


def _split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _parse_heading(heading: str) -> tuple[str | None, float]:
    """Return the column's name, if it is known, and the factor of its unit: `Height (ft)` or `height_ft`."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    for name_words, unit in ((words, ""), (words[:-1], "".join(words[-1:]))):
        if "".join(name_words) in _COLUMNS and unit in _UNITS:
            return _COLUMNS["".join(name_words)], _UNITS[unit]
    return None, 1.0


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the index, delimiter and cells of the first line that names a latitude and a longitude."""
    for index, line in enumerate(islice(lines, _MAX_TITLE_LINE_COUNT)):
        for delimiter in ",;\t|":
            cells = _split_line(line[: csv.field_size_limit()], delimiter)
            if {"lat", "lon"} <= {_parse_heading(cell)[0] for cell in cells}:
                return index, delimiter, cells
    raise InputError(f"{path}: has no header with lat and lon columns; start it with {_EXAMPLE_HEADER}")


def _map_columns(path: Path, header: list[str]) -> dict[str, tuple[int, float]]:
    """Return the index and unit factor of each known column. Of two with one meaning, the first is used."""
    columns: dict[str, tuple[int, float]] = {}
    for index, (name, unit) in enumerate(map(_parse_heading, header)):
        if name is not None:
            columns.setdefault(name, (index, unit))
    if not columns.keys() & _KEY_COLUMNS:
        raise InputError(f"{path}: has no time, frame or file column; start it with {_EXAMPLE_HEADER}")
    if (altitude := columns.pop("altitude", None)) is not None:
        if "height" not in columns:
            raise InputError(
                f"{path}: the column {header[altitude[0]]!r} is ambiguous; rename it height_m if it is "
                "above take-off, or abs_alt if it is above sea level"
            )
        columns.setdefault("abs_alt", altitude)
    return columns


def _parse_number(text: str, name: str, thousands_separator: str = " ") -> float:
    if text.lower() in _MISSING_VALUES:
        return math.nan
    digits = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").rstrip("°m ")
    digits = re.sub(rf"(?<=\d)[ {thousands_separator}](?=\d{{3}}\b)", "", digits)
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.inf
    if math.isinf(number):
        raise ValueError(f"{name} must be a number, got {text[:40]!r}")
    return number


def _parse_key(flight_log: FlightLog, text: str, unit: float) -> float:
    """Return the row's time in seconds."""
    if text.lower() in _MISSING_VALUES:
        raise ValueError(f"{flight_log.key} is empty")
    if flight_log.key == "file":  # rows are spaced so that none is interpolated with another
        name = PureWindowsPath(text).name.lower()
        if name in flight_log.file_times:
            raise ValueError(f"the file name {name!r} is repeated")
        return flight_log.file_times.setdefault(name, 2 * MAX_INTERVAL_S * len(flight_log.file_times))
    if flight_log.key == "frame":
        return _parse_number(text, "frame") / DEFAULT_FPS
    return _parse_time(text, unit)


def _parse_time(text: str, unit: float) -> float:
    if ":" not in text:
        time = _parse_number(text, "time") * unit
        while time > 1000 * MIN_UNIX_TIME:  # Unix time in milliseconds, microseconds or nanoseconds
            time /= 1000
        return time
    if match := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", text):
        return 3600 * int(match[1] or 0) + 60 * int(match[2]) + _parse_number(match[3], "time")
    if (timestamp := find_timestamp(text)) is None:
        raise ValueError(f"time must be seconds or ISO 8601 such as 2026-05-17T08:28:30Z, got {text[:40]!r}")
    return timestamp


def _add_row(flight_log: FlightLog, time: float, values: dict[str, float], has_mount: bool) -> None:
    yaw, pitch, *fix = (
        values.get(name, math.nan)
        for name in ("yaw", "pitch", "lat", "lon", "height", "abs_alt", "range", "fov")
    )
    flight_log.add_fix(time, Fix(*fix))
    if math.isnan(yaw) and math.isnan(pitch) and math.isnan(values.get("gimbal_pitch", math.nan)):
        return  # attitude is logged at a lower rate than position
    if "gimbal_pitch" in values:
        yaw = values.get("gimbal_yaw", yaw)
        flight_log.gimbal.append(time, (yaw, values["gimbal_pitch"], values.get("gimbal_roll", 0.0), 0.0))
    elif has_mount:
        flight_log.airframe.append(time, (yaw, values.get("pitch", 0.0), values.get("roll", 0.0)))
    else:
        flight_log.gimbal.append(time, (yaw, pitch, values.get("roll", 0.0), 0.0))
