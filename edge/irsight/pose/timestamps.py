"""Dates and times as cameras and flight logs write them."""

import re
from datetime import datetime, timedelta, timezone

_DATE_TIME = re.compile(
    r"(\d{4})[-./:](\d\d?)[-./:](\d\d?)[ T]+(\d\d?):(\d\d):(\d\d)([.,]\d+)?"
    r" ?(?:([AP])M)? ?(?:(?:UTC|GMT)?([-+])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)


def find_timestamp(text: str) -> float | None:
    """Return the first year-first date and time in `text` as seconds since the epoch; no zone means UTC."""
    if not (match := _DATE_TIME.search(text)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    fraction, meridiem, sign, zone_hours, zone_minutes = match.groups()[6:]
    if meridiem:
        hour = hour % 12 + 12 * (meridiem.upper() == "P")
    zone_offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    try:
        zone = timezone(-zone_offset if sign == "-" else zone_offset)
        whole_seconds = datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp()
    except ValueError:
        return None
    return whole_seconds + (float("." + fraction[1:]) if fraction else 0.0)


def format_timestamp(seconds: float, is_utc: bool = True) -> str:
    """Return ISO 8601 with milliseconds. The zone is omitted unless `is_utc`."""
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(1000 * seconds))
    return moment.isoformat(timespec="milliseconds") + ("Z" if is_utc else "")
