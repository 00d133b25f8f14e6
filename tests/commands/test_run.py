import json
import os
import pty
import signal
import socket
import subprocess

import cv2
import pytest

from irsight.recording import RecordingReader
from irsight.recording.writer import RecordingWriter
from tests.support.runs import (
    RADIATOR_CENTRE,
    RAW_OPTIONS,
    read_lines,
    render_room,
    run_cli,
    run_lines,
    start_process,
    wait_until,
    write_raw_clip,
)


def list_detections(lines):
    return [(line["frame"], line["time"], line["targets"], line.get("max_c")) for line in lines]


def name_targets(line):
    """`radiator` or `walker` for each target."""
    return sorted(
        "radiator" if each["box"][1] > RADIATOR_CENTRE[1] - 10 else "walker" for each in line["targets"]
    )


def test_a_line_per_frame_and_every_track_ends(tmp_path, capfd, caplog):
    assert run_cli("run", *write_raw_clip(tmp_path)) == 0
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [line["frame"] for line in lines] == list(range(40))
    assert name_targets(lines[-1]) == ["radiator", "walker"]
    assert [each["event"] for line in lines for each in line["events"]] == ["start", "start", "end", "end"]
    assert "hotspot" in caplog.messages[0] and "budget" not in caplog.text
    assert not {"utc", "max_c"} & set(lines[0])


def test_without_a_source_the_simulator_plays_through_sea(tmp_path, caplog):
    lines = run_lines(tmp_path, "--frames", 5, "--picture", tmp_path / "a.png", "--video", tmp_path / "a.mp4")
    assert len(lines) == 5 and "utc" in lines[0]
    assert caplog.messages[0].startswith("sea") and caplog.messages[1].startswith("budget")
    assert (
        cv2.imread(str(tmp_path / "a.png")).std() > 5 and cv2.VideoCapture(str(tmp_path / "a.mp4")).read()[0]
    )


def test_rule_events_reach_the_lines_the_event_log_and_the_summary(tmp_path, caplog):
    rules = (
        "--line",
        "gate=30,0,30,60",
        "--zone",
        "yard=40,5,70,5,70,30,40,30",
        "--zone",
        "idle=0,50,9,50,9,59",
    )
    lines = run_lines(tmp_path, *write_raw_clip(tmp_path, 100), *rules, "--events", tmp_path / "events")
    for events in ([each for line in lines for each in line["events"]], read_lines(tmp_path / "events")):
        assert [
            (each["event"], each["rule"], each.get("direction")) for each in events if "rule" in each
        ] == [
            ("cross", "gate", "right"),
            ("enter", "yard", None),
            ("exit", "yard", None),
            ("cross", "gate", "left"),
        ]
    summaries = {
        "rule gate: 1 cross left, 1 cross right",
        "rule yard: 1 enter, 1 exit",
        "rule idle: no events",
    }
    assert summaries <= set(caplog.messages)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--moving"], "walker"),
        (["--max-c", 40], "walker"),
        (["--min-c", 40], "radiator"),
        (["--min-size", 7], "radiator"),
        (["--ignore", "50,34,20,20"], "walker"),
    ],
)
def test_filters_keep_the_expected_target(tmp_path, options, expected):
    lines = run_lines(tmp_path, *write_raw_clip(tmp_path), "--units", "centikelvin", *options)
    assert name_targets(lines[-1]) == [expected]
    assert [each["event"] for line in lines for each in line["events"]] == ["start", "end"]


def test_an_unreadable_file_is_reported_and_the_rest_are_processed(tmp_path, caplog):
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(render_room(3)):
        cv2.imwrite(str(tmp_path / f"in/{number}.png"), frame)
    (tmp_path / "in/1.png").write_bytes(b"")
    assert run_cli("run", tmp_path / "in", "--out", tmp_path / "out") == 2
    assert [line["source"][-5:] for line in read_lines(tmp_path / "out")] == ["0.png", "2.png"]
    assert "1.png" in caplog.text
    for option in ("--out", "--picture"):
        assert run_cli("run", tmp_path / "in", option, tmp_path / "in/0.png") == 2
    assert (cv2.imread(str(tmp_path / "in/0.png"), cv2.IMREAD_UNCHANGED) == render_room(3)[0]).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "clip.y16"], "also the source"),
        (["--out", "new", "--events", "new"], "also given to --events"),
        (["--out", "link"], "also the source"),
        (["--events", "earlier"], "holds other data"),
        (["--out", "nowhere/a"], "does not exist"),
        (["--out", "a.mp4"], "with --video"),
        (["--video", "a.gif"], "extension .mp4"),
        (["--model", "absent"], "absent"),
        (["--min-c", "30"], "need temperatures"),
        (["--min-c", "30", "--max-c", "20"], "swap"),
        (["--moving", "--no-track"], "needs tracks"),
        (["--ring"], "without --record"),
        (["--budget-ms", "nan"], "positive"),
        (["--frames", "0"], "positive"),
        (["--classes", "person"], "model's classes"),
        (["--zone", "1,2,3,4,5,6"], "NAME="),
        (["--zone", "a=1,2,3,4"], "3 or more points"),
        (["--line", "a=0,0,81,9"], "outside the 80x60 frame"),
        (["--line", "a=0,0,9,9", "--no-track"], "needs tracks"),
        (["--clips", "c", "--no-track"], "needs tracks"),
        (["--home-assistant"], "without --mqtt"),
        (["--ignore", "1,2,3"], "X,Y,WIDTH,HEIGHT"),
    ],
)
def test_bad_usage_gets_one_line_and_destroys_nothing(tmp_path, monkeypatch, capsys, caplog, options, cause):
    monkeypatch.chdir(tmp_path)
    source = write_raw_clip(tmp_path, 2)
    (tmp_path / "link").symlink_to("clip.y16")
    (tmp_path / "earlier").write_text('{"frame": 0, "source": "earlier"}')
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run_cli("run", *source, "--out", "earlier", *options) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and not caplog.messages
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_recording_of_a_live_run_replays_to_the_same_targets(tmp_path):
    options = "--units", "centikelvin", "--pace", 400, "--budget-ms", "none", "--record", tmp_path / "r"
    live = run_lines(tmp_path, *write_raw_clip(tmp_path, 120), *options)
    replayed = run_lines(tmp_path, tmp_path / "r")
    assert list_detections(replayed) == list_detections(live) and "utc" in replayed[0]
    assert len(live) + sum(line["dropped"] for line in live) == 120


def test_a_signal_ends_a_run_that_is_blocked_on_its_reader(tmp_path):
    with start_process("run", *write_raw_clip(tmp_path, 600), "--record", tmp_path / "r") as process:
        # The recorder commits when frames stop coming, which they do when the pipe is full.
        wait_until(lambda: any(index.stat().st_size for index in tmp_path.glob("r/*.csv")))
        process.terminate()
        assert process.wait(60) == 0
    assert 0 < len(list(RecordingReader(tmp_path / "r"))) < 600


def test_lost_recorded_frames_give_exit_code_2(tmp_path, monkeypatch, caplog):
    def fail_to_append(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(RecordingWriter, "append", fail_to_append)
    source = write_raw_clip(tmp_path, 9)
    assert run_cli("run", *source, "--record", tmp_path / "r", "--out", tmp_path / "lines") == 2
    assert len(read_lines(tmp_path / "lines")) == 9 and "No space left" in caplog.text
    assert run_cli("record", *source, "-o", tmp_path / "r") == 2


def test_record_keeps_every_bit(tmp_path):
    assert run_cli("record", *write_raw_clip(tmp_path), "-o", tmp_path / "r", "--frames", 30) == 0
    assert [frame.image.tolist() for frame in RecordingReader(tmp_path / "r")] == render_room()[:30].tolist()
    assert run_cli("record", tmp_path / "r", "-o", tmp_path / "r") == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_flushes_a_service_that_waits_for_frames(tmp_path, monkeypatch, number):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.setenv("WATCHDOG_USEC", "4")
    options = "--live", "--events", "events", "--record", "r", "--video", "a.mp4"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        with start_process("run", "-", *RAW_OPTIONS, *options, stdin=subprocess.PIPE, bufsize=0) as process:
            for frame in render_room(12):
                process.stdin.write(frame.tobytes())
                while b"At frame" not in systemd.recv(200):
                    pass
            wait_until(lambda: b"WATCHDOG=1\nSTATUS=Waiting" in systemd.recv(200))
            process.send_signal(number)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
            assert process.stdout.read() == b"" and b"Traceback" not in process.stderr.read()
    kinds = [each["event"] for each in read_lines(tmp_path / "events")]
    assert kinds.count("start") == kinds.count("end") >= 2
    assert len(list(RecordingReader(tmp_path / "r"))) == 12 and cv2.VideoCapture("a.mp4").read()[0]


@pytest.mark.parametrize("pace", [[], ["--pace", 100]])
def test_a_closed_pipe_ends_the_run_without_an_error(tmp_path, pace):
    with start_process("run", *write_raw_clip(tmp_path, 600), *pace) as process:
        process.stdout.readline()
        process.stdout.close()
        errors = process.stderr.read()
        assert process.wait() == 0 and b"Traceback" not in errors and b"pipe" not in errors.lower()


def test_a_live_run_ends_and_reports_loss_if_its_pipes_are_never_read(tmp_path):
    reading, writing = os.pipe()
    with open(reading, "rb"), open(writing, "wb", buffering=0) as full:
        os.set_blocking(writing, False)
        while full.write(b"x" * 4096):
            pass
        os.set_blocking(writing, True)
        options = "--pace", 200, "--record", tmp_path / "r"
        with start_process("run", *write_raw_clip(tmp_path), *options, stdout=full, stderr=full) as process:
            assert process.wait(60) == 2
    assert list(RecordingReader(tmp_path / "r"))[-1].index == 39


def test_a_terminal_gets_a_summary_instead_of_lines(tmp_path):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        with start_process("run", *write_raw_clip(tmp_path), stdout=writer) as process:
            assert b"2 tracks" in process.stderr.read() and process.wait() == 0
        output = b""
        while b"hotspot #2" not in output:
            output += reader.read(4096)
    assert b"frame 0 | " in output and b"{" not in output
