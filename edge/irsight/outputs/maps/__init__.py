"""Maps of a survey: GeoJSON, KML and GPX."""

from irsight.outputs.maps.writer import MAP_SUFFIXES, MapWriter

__all__ = ["MAP_SUFFIXES", "MapWriter"]
