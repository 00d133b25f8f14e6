"""The command line, from a drone's files to a map."""

import json

import cv2
import numpy as np
import pytest

from irsight.core.pose import Position
from irsight.simulator.flight import FlightPlan, SurveyFlight
from tests.fakes.drone_files import encode_exif, encode_xmp, format_bracket_cue, format_srt, write_photo
from tests.geolocation.conftest import get_distance
from tests.support.runs import run_cli, run_lines

TARGETS = np.array([(10, 5), (25, -12), (34, 14)])
FOV_OF_40_MM = 45.79


def assert_one_point_per_target(map_path, flight):
    features = [f for f in json.loads(map_path.read_bytes())["features"] if f["geometry"]["type"] == "Point"]
    assert len(features) == len(flight.coordinates)
    points = [Position(*feature["geometry"]["coordinates"][::-1], 0) for feature in features]
    for coordinate in flight.coordinates:
        assert min(get_distance(point, coordinate) for point in points) < 0.5
    return features


def test_survey_stills_become_a_map_and_a_report(tmp_path):
    flight = SurveyFlight(0, TARGETS, FlightPlan(frames_per_leg=4, leg_spacing_m=10, fov=FOV_OF_40_MM))
    (tmp_path / "card").mkdir()
    for frame in flight.generate_frames():
        write_photo(
            tmp_path / f"card/DJI_{frame.index:04}_T.JPG",
            frame.image,
            encode_xmp(frame.pose),
            encode_exif(40),
        )
    outputs = (
        "--map",
        tmp_path / "map.geojson",
        "--report",
        tmp_path / "report.html",
        "--snapshots",
        tmp_path / "jpeg",
    )
    lines = run_lines(tmp_path, tmp_path / "card", "--model", "hotspot", *outputs)
    assert lines[0]["pose"] == {"lat": 46.5, "lon": 8, "height_m": 60, "yaw": 0, "pitch": -90, "roll": 0}
    assert {tuple(event["position"]) for line in lines for event in line["events"]} == {
        ("lat", "lon", "error_m")
    }
    for feature in assert_one_point_per_target(tmp_path / "map.geojson", flight):
        assert cv2.imread(feature["properties"]["snapshot"]) is not None
    assert (tmp_path / "report.html").read_text("utf-8").count("<article") == len(TARGETS)
    assert run_cli("run", tmp_path / "card", "--frames", 1, *outputs) == 0, "a run replaces its own outputs"


def test_video_with_subtitles_becomes_a_map(tmp_path):
    plan = FlightPlan(leg_count=1, frames_per_leg=31, frame_spacing_m=0.6, size=(320, 256), fov=FOV_OF_40_MM)
    flight = SurveyFlight(0, TARGETS[:2], plan)
    frames = list(flight.generate_frames())
    video = cv2.VideoWriter(
        str(tmp_path / "DJI_0001.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, plan.size, False
    )
    for frame in frames:
        video.write(cv2.convertScaleAbs(frame.image, alpha=0.15, beta=60 - 0.15 * 28300))
    video.release()
    (tmp_path / "DJI_0001.SRT").write_text(
        format_srt([format_bracket_cue(frame.pose) for frame in frames[::10]])
    )
    lines = run_lines(
        tmp_path, tmp_path / "DJI_0001.avi", "--model", "hotspot", "--map", tmp_path / "map.geojson"
    )
    assert lines[15]["pose"]["lat"] == pytest.approx(frames[15].pose.lat, abs=2e-6)
    assert_one_point_per_target(tmp_path / "map.geojson", flight)
