import math

import cv2
import numpy as np
import pymap3d
import pytest
from hypothesis import given
from hypothesis.strategies import floats
from pymap3d.los import lookAtSpheroid
from scipy.spatial.transform import Rotation

from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.geolocation import Geolocator, locate_pixel
from irsight.simulator.flight import FlightPlan, PoseNoise, SurveyFlight
from tests.geolocation.conftest import IMAGE, LAT, LON, create_frame, get_distance, get_offset

FOCAL_PX = 320 / math.tan(math.radians(25))


def test_nadir_case_worked_by_hand():
    frame = create_frame(yaw=90, fov=90)
    assert get_offset(locate_pixel(frame, 320, 256)) == pytest.approx((0, 0), abs=1e-6)
    assert get_offset(locate_pixel(frame, 640, 96)) == pytest.approx((-60, 30), abs=0.01)


@given(floats(-80, 80), floats(-180, 180), floats(0, 360), floats(-90, -8))
def test_optical_axis_matches_pymap3d_on_the_ellipsoid(lat, lon, yaw, pitch):
    expected = lookAtSpheroid(lat, lon, 60, yaw, 90 + pitch)[:2]
    assert get_distance(locate_pixel(create_frame(lat, lon, yaw=yaw, pitch=pitch), 320, 256), expected) < 0.2


@given(floats(0, 360), floats(-120, -40), floats(-180, 180), floats(0, 640), floats(0, 512))
def test_opencv_projects_the_position_back_to_the_pixel(yaw, pitch, roll, x, y):
    position = locate_pixel(create_frame(yaw=yaw, pitch=pitch, roll=roll), x, y)
    offset = pymap3d.geodetic2ned(position.lat, position.lon, 0, LAT, LON, 60)
    forward, right, down = Rotation.from_euler("ZYX", (yaw, pitch, roll), degrees=True).inv().apply(offset)
    intrinsics = np.array([[FOCAL_PX, 0, 320], [0, FOCAL_PX, 256], [0, 0, 1]])
    pixel = cv2.projectPoints(np.array([[right, down, forward]]), np.zeros(3), np.zeros(3), intrinsics, None)[
        0
    ]
    assert pixel.ravel() == pytest.approx((x, y), abs=0.1)


def test_error_grows_towards_the_horizon_until_there_is_no_position():
    positions = [
        locate_pixel(create_frame(pitch=pitch), 320, 256) for pitch in (-90, -60, -30, -10, -5, -3, 0, 20)
    ]
    errors = [position.error_m for position in positions[:5]]
    assert errors == sorted(errors) and errors[0] < 8 and errors[-1] > 500
    assert positions[5:] == [None] * 3


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"pitch": None}, "--mount"),
        ({"yaw": None}, "--mount"),
        ({"fov": None}, "--fov"),
        ({"height_m": None}, "no height"),
        ({"height_m": -3}, ""),
    ],
)
def test_incomplete_pose_gives_no_position_and_one_warning(caplog, fields, message):
    geolocator = Geolocator()
    assert [locate_pixel(create_frame(**fields), 320, 256, geolocator) for _ in range(2)] == [None, None]
    assert message in caplog.text and len(caplog.records) == bool(message)
    assert locate_pixel(Frame(IMAGE), 320, 256) is None


def test_laser_range_sets_the_ground_height_and_reduces_the_error():
    ranged = locate_pixel(create_frame(pitch=-30, range_m=200), 320, 256)
    assert get_offset(ranged) == pytest.approx((200 * math.cos(math.radians(30)), 0), abs=0.01)
    assert ranged.error_m < 0.6 * locate_pixel(create_frame(height_m=100, pitch=-30), 320, 256).error_m


def test_standing_person_is_located_at_the_feet():
    pitch, depth = math.radians(30), 120
    height_px = (1.8 * math.cos(pitch) + 0.5 * math.sin(pitch)) * FOCAL_PX / depth
    width_px, feet_y = 0.5 * FOCAL_PX / depth, 256 + 0.25 * math.sin(pitch) * FOCAL_PX / depth
    position, _ = (
        Geolocator()
        .create_view(create_frame(pitch=-30))
        .locate_box((320 - width_px / 2, feet_y - height_px, width_px, height_px))
    )
    assert get_offset(position) == pytest.approx((depth * math.cos(pitch), 0), abs=0.1)


def test_impossible_sizes_are_rejected_only_for_known_labels(caplog):
    sizes_m = {"person": (0.05, 0.5, 1.8, 9), "hotspot": (0.05, 9)}
    targets = [
        Target((300, 200, size * FOCAL_PX / 60, 0.1), label, size)
        for label in sizes_m
        for size in sizes_m[label]
    ]
    geolocator = Geolocator()
    view = geolocator.create_view(create_frame())
    accepted = geolocator.locate_targets(view, targets)
    assert [(target.label, target.score) for target in accepted] == [
        ("person", 0.5),
        ("person", 1.8),
        ("hotspot", 0.05),
        ("hotspot", 9),
    ]
    assert geolocator.rejected_count == 2 and "--no-size-check" in caplog.text
    assert Geolocator(check_sizes=False).locate_targets(view, targets) == targets


def test_resolution_is_given_only_where_it_is_reliable():
    geolocator = Geolocator()
    frames = create_frame(), create_frame(pitch=-30), create_frame(pitch=-10), create_frame(height_m=1)
    resolutions = [geolocator.estimate_pixels_per_metre(geolocator.create_view(frame)) for frame in frames]
    assert resolutions == pytest.approx([FOCAL_PX / 60, FOCAL_PX / 120, None, None])


def measure_flight(plan, noise):
    """Return each sighting's distance from the truth, and its `error_m`."""
    targets = np.random.default_rng(0).uniform((0, -15), (110, 50), (60, 2))
    flight, rows = SurveyFlight(0, targets, plan, noise), []
    for index in range(flight.frame_count):
        pose, indices, pixels = flight.project_targets(index)
        for target, (x, y, _) in zip(indices, pixels, strict=True):
            position = locate_pixel(Frame(IMAGE, pose=pose), x, y)
            rows.append((get_distance(position, flight.coordinates[target]), position.error_m))
    assert len(rows) > 100
    return np.array(rows).T


@pytest.mark.parametrize("pitch", [-90, -60, -35])
def test_simulated_flight(pitch):
    assert measure_flight(FlightPlan(pitch=pitch), None)[0].max() < 0.05
    for slope in (0, 0.1):
        distances, errors = measure_flight(FlightPlan(pitch=pitch, slope=slope), PoseNoise())
        assert (distances < errors).mean() >= 0.9
        assert np.median(errors) < 10 * np.median(distances)
