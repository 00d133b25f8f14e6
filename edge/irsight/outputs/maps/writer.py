"""The `--map` output: a file that is replaced atomically as the survey grows."""

import os
from pathlib import Path

from irsight.core.errors import InputError
from irsight.geolocation import Geolocator
from irsight.outputs.maps.features import create_point_feature
from irsight.outputs.maps.geojson import encode_geojson
from irsight.outputs.maps.gpx import encode_gpx
from irsight.outputs.maps.kml import encode_kml
from irsight.outputs.survey_output import SurveyOutput, format_located_count
from irsight.utils.file_io import write_atomically

_ENCODERS = {".geojson": encode_geojson, ".json": encode_geojson, ".kml": encode_kml, ".gpx": encode_gpx}
MAP_SUFFIXES = tuple(_ENCODERS)
WRITE_INTERVAL_S = 1.0


class MapWriter(SurveyOutput):
    """Writes the format that the extension of `path` names. `geolocator` is the pipeline's."""

    def __init__(self, path: str | os.PathLike[str], geolocator: Geolocator | None = None) -> None:
        path = Path(path)
        if path.suffix.lower() not in _ENCODERS:
            raise InputError(f"{path}: a map is GeoJSON, KML or GPX; end its name in .geojson, .kml or .gpx")
        self._path, self._encode = path, _ENCODERS[path.suffix.lower()]
        super().__init__(path, geolocator, WRITE_INTERVAL_S)

    def publish(self) -> None:
        directory = self._path.parent
        points = [
            create_point_feature(target, target.position, directory)
            for target in self.survey.rank_targets()
            if target.position
        ]
        write_atomically(self._path, self._encode(points, self.survey))

    def format_summary(self) -> str:
        return f"mapped {format_located_count(self.survey)}"
