"""KML 2.2, for Google Earth and most mapping apps."""

from collections.abc import Sequence
from html import escape
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from irsight.geolocation.survey import Coordinate, Survey
from irsight.outputs.maps.features import PointFeature, add_element, format_degrees
from irsight.outputs.survey_output import GENERATOR

_PATH_COLOUR, _COVERAGE_COLOUR = "ffd9661a", "3350b432"
"""Alpha, blue, green, red."""


def encode_kml(points: Sequence[PointFeature], survey: Survey) -> bytes:
    """Return a document of the targets, the paths and the footprints, all clamped to the ground."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = add_element(root, "Document")
    add_element(document, "name", GENERATOR)
    for point in points:
        _add_target(document, point)
    for path in survey.paths:
        if len(path) > 1:
            placemark = _add_styled_placemark(
                document, "flight path", "LineStyle", color=_PATH_COLOUR, width="3"
            )
            line = add_element(placemark, "LineString")
            add_element(line, "tessellate", 1)
            add_element(line, "coordinates", _format_coordinates(path))
    if survey.footprints:
        placemark = _add_styled_placemark(
            document, "ground covered", "PolyStyle", color=_COVERAGE_COLOUR, outline="0"
        )
        polygons = add_element(placemark, "MultiGeometry")
        for outline in survey.footprints:
            ring = _format_coordinates([*outline, outline[0]])
            add_element(polygons, "Polygon/outerBoundaryIs/LinearRing/coordinates", ring)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _add_target(document: Element, point: PointFeature) -> None:
    properties, placemark = point.properties, add_element(document, "Placemark")
    add_element(placemark, "name", properties["name"])
    description = escape(point.format_description())  # viewers render the description as HTML
    if "snapshot" in properties:
        description += f'<br><img src="{quote(properties["snapshot"])}" width="400">'
    add_element(placemark, "description", description)
    data = add_element(placemark, "ExtendedData")
    for key, value in properties.items():
        if key != "name":
            add_element(add_element(data, "Data", name=key), "value", value)
    add_element(placemark, "Point/coordinates", _format_coordinates([(point.lat, point.lon)]))


def _add_styled_placemark(document: Element, name: str, style_tag: str, **style: str) -> Element:
    placemark = add_element(document, "Placemark")
    add_element(placemark, "name", name)
    style_element = add_element(placemark, f"Style/{style_tag}")
    for tag, value in style.items():
        add_element(style_element, tag, value)
    return placemark


def _format_coordinates(coordinates: Sequence[Coordinate]) -> str:
    return " ".join(f"{format_degrees(lon)},{format_degrees(lat)}" for lat, lon in coordinates)
