import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from irsight.model import Model
from irsight.sources.video import read_video
from tests.support.runs import read_lines, render_room, run_cli, start_process, write_raw_clip


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_raw_clip(tmp_path, 6)


def read_all_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def get_rejection(capsys, *arguments):
    """Return the one-line error of a command that must change no file."""
    before = read_all_files()
    assert run_cli(*arguments) == 2
    assert read_all_files() == before
    (message,) = capsys.readouterr().err.splitlines()
    return message


@pytest.mark.parametrize(
    ("flag", "name"),
    [("--video", "a.mp4"), ("--picture", "a.png")]
    + [(flag, name) for flag in ("--out", "--events") for name in ("a.mp4", "a.y16", "dump", "a.irs")],
)
def test_media_and_models_are_not_replaced(source, capsys, flag, name):
    cv2.imwrite("a.png", render_room(1)[0])
    writer = cv2.VideoWriter("a.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 9, (32, 32))
    writer.write(np.zeros((32, 32, 3), np.uint8))
    writer.release()
    render_room(1).tofile("a.y16")
    Path("dump").write_bytes(bytes(9600))
    Model.load("hotspot").save("a.irs")
    assert "give it as SOURCE" in get_rejection(capsys, "run", flag, name)


@pytest.mark.parametrize("flag", ["--out", "--events"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels/0001.txt", "0 0.5 0.5 0.1 0.1\n"),
        ("labels/0002.txt", ""),
        ("data.yaml", "names: [fox]\n"),
        ("annotations.json", '{"images": [], "annotations": []}'),
        ("recording.json", '{"format": 1, "source": "camera", "fps": 9}'),
        ("000001.csv", "frame,time,utc,dropped\n"),
        ("notes", "fox at dawn\n"),
    ],
)
def test_other_text_files_are_not_replaced(source, capsys, flag, name, content):
    Path("labels").mkdir()
    Path(name).write_text(content)
    assert "holds other data" in get_rejection(capsys, "run", *source, flag, name)


@pytest.mark.parametrize(("flag", "name"), [("--map", "a.kml"), ("--map", "a.json"), ("--report", "a.html")])
def test_foreign_maps_and_pages_are_not_replaced(source, capsys, flag, name):
    Path(name).write_text("<kml>a search area</kml>")
    assert "holds other data" in get_rejection(capsys, "run", *source, flag, name)


def test_frame_lines_and_events_do_not_replace_each_other(source, capsys):
    assert run_cli("run", *source, "--out", "lines", "--events", "events") == 0
    assert "holds other data" in get_rejection(capsys, "run", *source, "--out", "events")
    assert "holds other data" in get_rejection(capsys, "run", *source, "--events", "lines")
    Path("events.2").write_text("notes")
    assert "events.2: holds other data" in get_rejection(capsys, "run", *source, "--events", "events")


@pytest.mark.parametrize(
    ("flag", "name", "remedy"),
    [
        ("--out", "a.kml", "with --map"),
        ("--events", "a.HTML", "with --report"),
        ("--out", "a.mp4", "with --video"),
        ("--out", "a.csv", "extension .jsonl"),
        ("--video", "a.gif", "extension .mp4"),
        ("--picture", "a.tiff", "extension .png"),
        ("--map", "a.csv", "extension .geojson"),
        ("--report", "a.pdf", "extension .html"),
    ],
)
def test_an_extension_must_not_contradict_the_format(source, capsys, flag, name, remedy):
    assert remedy in get_rejection(capsys, "run", *source, flag, name)


def test_the_simulator_is_not_appended_to_a_recording(source, capsys):
    assert run_cli("record", *source, "-o", "r") == 0
    assert "give it as SOURCE" in get_rejection(capsys, "run", "--record", "r")


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi"])
def test_a_run_replaces_its_own_outputs_through_links(source, suffix):
    Path(f"link.{suffix}").symlink_to(f"a.{suffix}")
    Path("lines").touch()
    Path("events").write_bytes(bytes(64))
    for frame_count in (6, 4):
        options = "--video", f"link.{suffix}", "--picture", "a.jpg", "--out", "lines", "--events", "events"
        assert run_cli("run", *source, *options, "--frames", frame_count) == 0
        assert len(list(read_video(f"a.{suffix}", allow_colour=True))) == frame_count
    assert Path(f"link.{suffix}").is_symlink() and len(read_lines(Path("lines"))) == 4


@pytest.mark.parametrize(
    "output",
    [
        ("--picture", "in/day/0.png"),
        ("--video", "in/day/a.mp4"),
        ("--record", "in/r"),
        ("--snapshots", "in/s"),
    ],
)
def test_no_output_becomes_part_of_a_source_directory(source, capsys, output):
    os.makedirs("in/day")
    cv2.imwrite("in/day/0.png", render_room(1)[0])
    assert "one of the source's files" in get_rejection(capsys, "run", "in", *output)
    shutil.move("in/day/0.png", "in")
    assert run_cli("run", "in", *output) == 0


@pytest.mark.parametrize(
    "flag", ["--out", "--events", "--video", "--record", "--config", "--preview", "--webhook", "--frames"]
)
def test_a_misplaced_url_does_not_reveal_its_password(source, capsys, flag):
    assert "secret" not in get_rejection(
        capsys, "run", *source, flag, "rtsp://me:secret@cam.invalid/?p=secret"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--format", "y16", "--size", "80x60"], "source"),
        (["run", "--model", ""], "model"),
        (["run", "--record", "-"], "standard output"),
        (["run", "--snapshots", "clip.y16/a"], "is a file"),
        (["record", "-o", "r", "--around-tracks", "--moving", "--no-track"], "needs tracks"),
    ],
)
def test_options_that_cannot_take_effect_are_rejected(source, capsys, arguments, cause):
    assert cause in get_rejection(capsys, *arguments).lower()


def test_events_go_to_standard_output_or_a_named_pipe(source):
    with start_process("run", *source, "--events", "-") as process:
        output = process.stdout.read()
    assert [json.loads(line)["event"] for line in output.splitlines()] == ["start", "start", "end", "end"]
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        piped = pool.submit(Path("pipe").read_bytes)
        assert run_cli("run", *source, "--events", "pipe") == 0
        assert piped.result() == output


def test_rotation_moves_the_target_of_a_link(source):
    Path("link").symlink_to("events")
    assert run_cli("run", *source, "--events", "link", "--events-mb", 0.0001) == 0
    assert Path("link").is_symlink() and Path("events.1").is_file()
