import math

import cv2
import numpy as np
import pytest
import rasterio
from rasterio.warp import transform

from irsight.core.errors import InputError
from irsight.geolocation import Geolocator, locate_pixel
from irsight.pose.geodesy import compute_offset, offset_coordinate
from tests.geolocation.conftest import LAT, LON, create_frame, get_offset

CELL_SIZES = {"EPSG:4326": 5e-5, "EPSG:32632": 4.0}
SIZE = 300


def write_terrain(path, get_elevation, crs="EPSG:4326", **options):
    """Write `get_elevation(north_m)`, centred on (LAT, LON)."""
    (x,), (y,) = transform("EPSG:4326", crs, [LON], [LAT])
    cell = CELL_SIZES[crs]
    affine = rasterio.Affine(cell, 0, x - cell * SIZE / 2, 0, -cell, y + cell * SIZE / 2)
    offsets = (np.arange(SIZE) + 0.5 - SIZE / 2) * cell
    xs, ys = np.meshgrid(x + offsets, y - offsets)
    lats = np.reshape(transform(crs, "EPSG:4326", xs.ravel(), ys.ravel())[1], (SIZE, SIZE))
    elevations = get_elevation((lats - LAT) * compute_offset(LAT, LON, LAT + 1, LON)[0]).astype(np.float32)
    profile = {"width": SIZE, "height": SIZE, "count": 1, "dtype": "float32", "crs": crs, "transform": affine}
    with rasterio.open(path, "w", driver="GTiff", **profile, **options) as dataset:
        dataset.write(elevations, 1)
    return path


@pytest.fixture(scope="module", params=CELL_SIZES)
def slope_path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("terrain") / "slope.tif"
    return write_terrain(path, lambda north: 500 + 0.25 * north, request.param, compress="lzw", predictor=3)


@pytest.mark.parametrize(("yaw", "expected"), [(0, (48, 0)), (180, (-80, 0)), (90, (0, 60))])
def test_ray_meets_the_slope(slope_path, yaw, expected):
    position = locate_pixel(
        create_frame(yaw=yaw, pitch=-45, altitude_m=560), 320, 256, Geolocator(slope_path)
    )
    assert get_offset(position) == pytest.approx(expected, abs=0.05)


def test_altitude_comes_from_the_most_reliable_reference(slope_path):
    takeoff_lat, takeoff_lon = offset_coordinate(LAT, LON, -80, 0)
    cases = [
        ({"height_m": 30, "altitude_m": 900}, 530),
        ({"height_m": 5, "range_m": 48 * math.sqrt(2), "altitude_m": 900}, None),
        ({"height_m": 80, "takeoff_lat": takeoff_lat, "takeoff_lon": takeoff_lon, "altitude_m": 900}, None),
        ({"height_m": None, "altitude_m": 560}, None),
        ({"height_m": 60}, None),
    ]
    for fields, takeoff_elevation in cases:
        position = locate_pixel(
            create_frame(pitch=-45, **fields), 320, 256, Geolocator(slope_path, takeoff_elevation)
        )
        assert get_offset(position) == pytest.approx((48, 0), abs=0.05), fields


def test_terrain_reduces_the_error(slope_path):
    frame = create_frame(yaw=90, pitch=-30)
    assert (
        locate_pixel(frame, 320, 256, Geolocator(slope_path, 500)).error_m
        < 0.6 * locate_pixel(frame, 320, 256).error_m
    )


def test_ridge_hides_the_ground_behind_it(tmp_path):
    path = write_terrain(tmp_path / "ridge.tif", lambda north: np.maximum(50 - np.abs(north - 60), 0))
    position = locate_pixel(create_frame(pitch=-20, altitude_m=60), 320, 256, Geolocator(path))
    assert get_offset(position)[0] == pytest.approx(70 / (1 + math.tan(math.radians(20))), abs=0.1)


def test_level_ground_applies_where_the_model_has_no_data(tmp_path, caplog):
    geolocator = Geolocator(
        write_terrain(tmp_path / "void.tif", lambda north: np.where(north > 20, -32768, 500))
    )
    frames = [
        create_frame(pitch=-45, altitude_m=560),
        create_frame(lat=LAT + 1, pitch=-45, altitude_m=560),
        create_frame(pitch=-45, altitude_m=300),
    ]
    for frame in frames:
        expected = get_offset(locate_pixel(frame, 320, 256))
        assert get_offset(locate_pixel(frame, 320, 256, geolocator)) == pytest.approx(expected, abs=0.01)
    assert "has no elevation at 47.5" in caplog.text and "--takeoff-elevation" in caplog.text


def test_unusable_files_are_rejected(tmp_path):
    cv2.imwrite(str(tmp_path / "plain.tif"), np.zeros((8, 8), np.uint16))
    (tmp_path / "text.tif").write_text("elevations")
    for name, message in (
        ("missing", "no such file"),
        ("text", "not a readable"),
        ("plain", "no coordinate reference"),
    ):
        with pytest.raises(InputError, match=message):
            Geolocator(tmp_path / f"{name}.tif")
