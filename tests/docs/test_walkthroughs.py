"""Runs the `irsight` commands of the manual's walk-throughs on simulated inputs, and checks the manual's links."""

import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest

from irsight.imaging.normalisation import IntensityNormaliser
from irsight.simulator.flight import FlightPlan, SurveyFlight
from irsight.simulator.ground_camera import GroundCamera, Walker
from tests.fakes import drone_files, scenes
from tests.support.runs import read_lines, run_cli

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_page(name, replacements=None):
    """Write the page's TOML files and run its commands, after applying `replacements` to its text."""
    text = (CHECKOUT / "docs" / name).read_text()
    for old, new in (replacements or {}).items():
        assert old in text
        text = text.replace(old, new)
    for file_name, content in re.findall(r"(?s)```toml\n# (\S+)\n(.*?)```", text):
        Path(file_name).write_text(content)
    for command in re.findall(r"(?m)^irsight (.*)", "".join(re.findall(r"(?s)```sh\n(.*?)```", text))):
        assert run_cli(*shlex.split(command)) == 0, command


def write_video(path, images):
    images = [IntensityNormaliser().apply(image) for image in images]
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 10, images[0].shape[::-1], False)
    for image in images:
        writer.write(image)
    writer.release()


def test_fixed_camera_walkthrough():
    camera = GroundCamera(0, [Walker(((0, 20, 100), (60, 140, 100)), 48)], size=(160, 120), fps=10)
    write_video("yard.mp4", (camera.shot(index).frame.image for index in range(70)))
    run_page("start-fixed-camera.md", {"/dev/video0": "yard.mp4", "--preview": "--preview 0"})
    events = [event for event in read_lines(Path("events.jsonl")) if "rule" in event]
    assert [(event["event"], event["rule"]) for event in events] == [
        ("cross", "gate"),
        ("enter", "door"),
        ("exit", "door"),
    ]
    assert Path(events[0]["snapshot"]).is_file() and list(Path("clips").glob("*.mp4"))
    assert Path("bundle/install.sh").is_file()


def test_drone_walkthrough():
    flight = SurveyFlight(
        0, np.array([(6.0, 2.0)]), FlightPlan(leg_count=1, frames_per_leg=4, frame_spacing_m=1)
    )
    frames = [flight.shot(index).frame for index in range(flight.frame_count)]
    Path("DCIM").mkdir()
    for frame in frames:
        path = Path(f"DCIM/DJI_{frame.index:04}_T.JPG")
        drone_files.write_photo(
            path, frame.image, drone_files.encode_xmp(frame.pose), drone_files.encode_exif()
        )
    write_video("DJI_0001_T.MP4", (frame.image for frame in frames))
    cues = [drone_files.format_bracket_cue(frame.pose) for frame in frames]
    Path("DJI_0001_T.SRT").write_text(drone_files.format_srt(cues, interval_s=0.1))
    run_page("start-drone.md")
    assert "person" in Path("search.kml").read_text() and "person" in Path("doubtful.html").read_text()
    assert "<wpt" in Path("video.gpx").read_text()


def test_own_labels_walkthrough():
    scenes.write_yolo(Path("data"), 30, ("deer", "boar"))
    write_video("field.mp4", [scenes.render_scene(100)[0]] * 3 + [scenes.render_scene(101)[0]] * 40)
    run_page("start-own-labels.md", {"detector data": "detector data --effort 0.15"})
    assert {target["label"] for target in read_lines(Path("targets.jsonl"))[-1]["targets"]} == {
        "deer",
        "boar",
    }
    assert list(Path("frames/labels").iterdir()) and list(Path("onnx").glob("*.onnx"))
    assert "deer" in Path("accuracy.html").read_text() and Path("latency.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_exist(page):
    broken_links = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.is_file() else []
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        if not target.exists() or (anchor and anchor not in anchors):
            broken_links.append(f"{path}#{anchor}")
    assert broken_links == []
