import json
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from irsight.core.errors import InputError
from irsight.core.pose import Position
from irsight.core.result import Result, Target
from irsight.outputs.maps import MapWriter
from tests.geolocation.conftest import LAT, LON, create_frame
from tests.support.runs import wait_until

LABEL = "<b>&\"é'\x07"
PRINTABLE_LABEL = "<b>&\"é'?"


def create_results(label=LABEL, snapshot="snapshots/a b.jpg"):
    """Return three stills, 33 m apart, of which two show one target and one shows another."""
    targets = [
        [Target((300, 200, 9, 9), label, 0.6, 1, position=Position(46.5001, 8.0002, 8))],
        [Target((300, 400, 9, 9), label, 0.9, 2, position=Position(46.5001, 8.0002, 8))],
        [
            Target((9, 9, 9, 9), "car", 0.7, 3, position=Position(46.5007, 7.9998, 9)),
            Target((0, 0, 9, 9), "sky", 1, 4),
        ],
    ]
    return [
        Result(
            replace(
                create_frame(LAT + 3e-4 * index, LON, utc=1779006510 + index),
                index=index,
                time=index,
                still=True,
            ),
            frame_targets,
            events=[target.create_event("start", snapshot=snapshot) for target in frame_targets],
        )
        for index, frame_targets in enumerate(targets)
    ]


def write_results(output, results):
    for result in results:
        output.write(result)
    output.close()
    return output


def test_geojson_has_targets_path_and_coverage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "maps").mkdir()
    assert not write_results(MapWriter("maps/map.geojson"), create_results()).failed
    first, second, path, *footprints = json.loads((tmp_path / "maps/map.geojson").read_bytes())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [8.0002, 46.5001]}
    expected = {
        "label": PRINTABLE_LABEL,
        "score": 0.9,
        "error_m": 8,
        "time": 1,
        "utc": "2026-05-17T08:28:31.000Z",
    }
    assert (
        first["properties"].items()
        >= {**expected, "sightings": 2, "snapshot": "../snapshots/a b.jpg"}.items()
    )
    assert second["properties"]["name"] == "car 2"
    assert path["geometry"]["coordinates"] == [[8, 46.5], [8, 46.5003], [8, 46.5006]]
    assert [feature["properties"]["kind"] for feature in footprints] == ["coverage"] * 3


@pytest.mark.parametrize("suffix", [".kml", ".gpx"])
def test_names_stay_text_in_xml(tmp_path, suffix):
    path = tmp_path / f"map{suffix}"
    write_results(MapWriter(path), create_results())
    root = ElementTree.parse(path)
    assert f"{PRINTABLE_LABEL} 1" in [element.text for element in root.iterfind(".//{*}name")]
    assert not any("<b>" in element.text for element in root.iterfind(".//{*}description"))


@pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="needs GDAL's ogr2ogr")
@pytest.mark.parametrize(
    ("suffix", "layers", "expected_types"),
    [
        (".geojson", ["map"], ["LineString", *["Polygon"] * 3]),
        (".kml", ["irsight survey"], ["LineString", "MultiPolygon"]),
        (".gpx", ["waypoints", "tracks"], ["MultiLineString"]),
    ],
)
def test_gdal_reads_the_map(tmp_path, suffix, layers, expected_types):
    path = tmp_path / f"map{suffix}"
    write_results(MapWriter(path), create_results())
    features = []
    for layer in layers:
        process = subprocess.run(
            ["ogr2ogr", "-f", "GeoJSON", "/vsistdout/", path, layer], capture_output=True, check=True
        )
        assert not process.stderr
        features += json.loads(process.stdout)["features"]
    assert [feature["geometry"]["type"] for feature in features] == ["Point", "Point", *expected_types]
    assert features[0]["geometry"]["coordinates"][:2] == [8.0002, 46.5001]
    assert f"{PRINTABLE_LABEL} 1" in features[0]["properties"].values()


def test_map_is_written_during_the_run_but_not_before_the_first_result(tmp_path):
    path = tmp_path / "map.geojson"
    write_results(MapWriter(path), [])
    assert not path.exists()
    writer = MapWriter(path)
    writer.write(create_results()[0])
    wait_until(path.exists)
    assert json.loads(path.read_bytes())["features"][0]["properties"]["score"] == 0.6
    writer.close()
    assert list(tmp_path.iterdir()) == [path]


def test_write_error_fails_the_output(tmp_path, caplog):
    (tmp_path / "card").mkdir()
    writer = MapWriter(tmp_path / "card/map.kml")
    (tmp_path / "card").rmdir()
    assert write_results(writer, create_results()).failed
    assert "map.kml: is incomplete: No such file" in caplog.text


def test_unknown_extension_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"\.geojson, \.kml or \.gpx"):
        MapWriter(tmp_path / "map.shp")
