"""The attributes of a target, shared by every map format, the survey report and Cursor-on-Target."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from irsight.core.pose import Position
from irsight.geolocation.sightings import MergedTarget
from irsight.pose.timestamps import format_timestamp
from irsight.utils.text import escape_unprintable

COORDINATE_DECIMALS = 7


@dataclass(frozen=True, slots=True)
class PointFeature:
    """A located target. Its text has no control characters, which XML cannot hold."""

    lat: float
    lon: float
    properties: dict[str, Any]

    def format_description(self) -> str:
        """Return the main properties as one line of plain text."""
        properties = self.properties
        return (
            f"{properties['label']}, score {properties['score']:.2f}, within {properties['error_m']:.0f} m, "
            f"{format_time(properties)}, {os.path.basename(properties['source'])}"
        )


def get_properties(target: MergedTarget, directory: Path | None = None) -> dict[str, Any]:
    """Return the properties that `target` has. A relative snapshot path is made relative to `directory`."""
    best, snapshot = target.best, target.snapshot
    if snapshot and directory and not os.path.isabs(snapshot):
        snapshot = os.path.relpath(snapshot, directory)
    properties = {
        "name": f"{best.label} {target.number}",
        "label": best.label,
        "score": round(best.score, 3),
        "error_m": target.position and round(target.position.error_m, 1),
        "time": round(best.time, 3),
        "utc": best.utc and format_timestamp(best.utc),
        "local_time": best.local_time and format_timestamp(best.local_time, is_utc=False),
        "source": best.source,
        "frame": best.frame_index,
        "track": best.track,
        "sightings": target.sighting_count,
        "snapshot": snapshot,
    }
    return {
        key: escape_unprintable(value) if isinstance(value, str) else value
        for key, value in properties.items()
        if value is not None
    }


def create_point_feature(
    target: MergedTarget, position: Position, directory: Path | None = None
) -> PointFeature:
    """Return the feature of `target` at `position`. `directory` is that of `get_properties`."""
    lat, lon = (round(value, COORDINATE_DECIMALS) for value in (position.lat, position.lon))
    return PointFeature(lat, lon, get_properties(target, directory))


def format_time(properties: dict[str, Any]) -> str:
    """Return the time of a target's best sighting: on a clock if one is known, or else into the source."""
    if timestamp := properties.get("utc", properties.get("local_time")):
        return f"{timestamp[:10]} {timestamp[11:19]}{' UTC' if 'utc' in properties else ''}"
    return f"{properties['time']:.1f} s"


def format_degrees(value: float) -> str:
    """Return a latitude or longitude without an exponent, which XML schemas forbid."""
    return f"{value:.{COORDINATE_DECIMALS}f}"


def add_element(parent: Element, path: str, text: object = None, /, **attributes: str) -> Element:
    """Append nested elements, such as `Point/coordinates`. Return the innermost, which gets the values."""
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = None if text is None else str(text)
    parent.attrib.update(attributes)
    return parent
