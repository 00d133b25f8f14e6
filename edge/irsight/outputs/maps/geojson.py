"""GeoJSON (RFC 7946). The property `kind` is `target`, `path` or `coverage`."""

from collections.abc import Sequence
from typing import Any

import msgspec

from irsight.geolocation.survey import Coordinate, Survey
from irsight.outputs.maps.features import COORDINATE_DECIMALS, PointFeature
from irsight.outputs.survey_output import GENERATOR


def encode_geojson(points: Sequence[PointFeature], survey: Survey) -> bytes:
    """Return a feature collection of the targets, the paths and one polygon per footprint."""
    features = [_create_feature("Point", [p.lon, p.lat], kind="target", **p.properties) for p in points]
    features += [
        _create_feature("LineString", _convert(path), kind="path") for path in survey.paths if len(path) > 1
    ]
    features += [
        _create_feature("Polygon", [_convert([*outline, outline[0]])], kind="coverage")
        for outline in survey.footprints
    ]
    collection = {"type": "FeatureCollection", "generator": GENERATOR, "features": features}
    return msgspec.json.encode(collection, enc_hook=float) + b"\n"


def _create_feature(geometry_type: str, coordinates: list[Any], /, **properties: Any) -> dict[str, Any]:
    return {
        "type": "Feature",
        "geometry": {"type": geometry_type, "coordinates": coordinates},
        "properties": properties,
    }


def _convert(coordinates: Sequence[Coordinate]) -> list[tuple[float, float]]:
    return [(round(lon, COORDINATE_DECIMALS), round(lat, COORDINATE_DECIMALS)) for lat, lon in coordinates]
