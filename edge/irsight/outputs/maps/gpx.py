"""GPX 1.1, for handheld receivers. It has no polygons, so it omits the ground covered."""

from collections.abc import Sequence
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from irsight.geolocation.survey import Survey
from irsight.outputs.maps.features import PointFeature, add_element, format_degrees
from irsight.outputs.survey_output import GENERATOR

_NAMESPACES = {"xmlns": "http://www.topografix.com/GPX/1/1", "xmlns:irsight": "urn:irsight:survey:1"}


def encode_gpx(points: Sequence[PointFeature], survey: Survey) -> bytes:
    """Return one waypoint per target, and a track with one segment per path."""
    root = Element("gpx", _NAMESPACES, version="1.1", creator=GENERATOR)
    for point in points:
        properties = point.properties
        waypoint = add_element(root, "wpt", lat=format_degrees(point.lat), lon=format_degrees(point.lon))
        if "utc" in properties:
            add_element(waypoint, "time", properties["utc"])
        add_element(waypoint, "name", properties["name"])
        add_element(waypoint, "desc", point.format_description())
        if "snapshot" in properties:
            add_element(waypoint, "link", href=quote(properties["snapshot"]))
        add_element(waypoint, "type", properties["label"])
        extensions = add_element(waypoint, "extensions")
        for key, value in properties.items():
            if key != "name":
                add_element(extensions, f"irsight:{key}", value)
    if survey.paths:
        track = add_element(root, "trk")
        add_element(track, "name", "flight path")
        for path in survey.paths:
            segment = add_element(track, "trkseg")
            for lat, lon in path:
                add_element(segment, "trkpt", lat=format_degrees(lat), lon=format_degrees(lon))
    return bytes(tostring(root, "utf-8", xml_declaration=True))
