"""No input is skipped, and no target is withheld, without a message."""

import json
import subprocess

import cv2
import numpy as np
import pytest

from tests.support.runs import (
    RAW_OPTIONS,
    render_room,
    run_cli,
    run_lines,
    start_process,
    write_raw_clip,
)


def count_targets(lines):
    return [len(line["targets"]) for line in lines]


@pytest.mark.parametrize("frame_count", [1, 2])
def test_a_video_too_short_to_track_keeps_its_targets(tmp_path, frame_count):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 9, (80, 60), False)
    for frame in render_room(frame_count):
        writer.write(((frame - 29000) // 16).astype(np.uint8))
    writer.release()
    assert count_targets(run_lines(tmp_path, tmp_path / "a.avi")) == [2] * frame_count
    assert count_targets(run_lines(tmp_path, *write_raw_clip(tmp_path, frame_count))) == [2] * frame_count
    assert (
        count_targets(run_lines(tmp_path, *write_raw_clip(tmp_path), "--frames", frame_count))
        == [2] * frame_count
    )
    assert run_cli("record", *write_raw_clip(tmp_path), "-o", tmp_path / "r", "--frames", frame_count) == 0
    assert count_targets(run_lines(tmp_path, tmp_path / "r")) == [2] * frame_count


def test_three_frames_are_tracked(tmp_path):
    assert count_targets(run_lines(tmp_path, *write_raw_clip(tmp_path, 3))) == [0, 0, 2]


def test_one_frame_on_standard_input_keeps_its_targets(tmp_path):
    with start_process("run", "-", *RAW_OPTIONS, stdin=subprocess.PIPE) as process:
        assert len(json.loads(process.communicate(render_room(1).tobytes())[0])["targets"]) == 2
    with (
        open(write_raw_clip(tmp_path, 1)[0], "rb") as file,
        start_process("run", "-", *RAW_OPTIONS, stdin=file) as process,
    ):
        assert len(json.loads(process.stdout.read())["targets"]) == 2


def test_a_pipes_first_frame_does_not_wait_for_the_next():
    with start_process("run", "-", *RAW_OPTIONS, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(render_room(1).tobytes())
        assert json.loads(process.stdout.readline())["frame"] == 0


def test_a_directory_of_recordings_keeps_their_times_and_temperatures(tmp_path):
    for day in ("day1", "day2"):
        options = "--units", "centikelvin", "--fps", 4, "-o", tmp_path / "all" / day
        assert run_cli("record", *write_raw_clip(tmp_path, 4), *options) == 0
    lines = run_lines(tmp_path, tmp_path / "all")
    assert [line["time"] for line in lines] == [number / 4 for number in range(8)]
    assert count_targets(lines) == [0, 0, 2, 2] * 2 and all(49 < line["max_c"] < 51 for line in lines)


def test_the_skipped_files_of_a_directory_are_named(tmp_path, caplog):
    (tmp_path / "in/flight").mkdir(parents=True)
    for name in ("cover.png", "flight/0.png"):
        cv2.imwrite(str(tmp_path / "in" / name), render_room(1)[0])
    write_raw_clip(tmp_path / "in", 1)
    assert len(run_lines(tmp_path, tmp_path / "in")) == 1
    assert "skipping 2 files" in caplog.text


def test_hidden_targets_and_frames_without_valid_pixels_are_reported(tmp_path, caplog):
    assert count_targets(run_lines(tmp_path, *write_raw_clip(tmp_path, 1), "--moving")) == [0]
    assert "the filters hid 2 detections" in caplog.text
    np.save(tmp_path / "a.npy", np.full((3, 20, 20), np.nan))
    run_lines(tmp_path, tmp_path / "a.npy")
    assert caplog.text.count("no valid pixel") == 1
