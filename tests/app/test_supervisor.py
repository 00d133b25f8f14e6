"""Several cameras in one service. The supervisor forks, so each test runs it in a child process."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.support.runs import read_lines, run_cli, start_process, wait_until, write_raw_clip

SHARED = 'format = "y16"\nsize = "80x60"\n'
# Replaces the run of camera "faulty" by STATEMENT, and shortens the supervisor's delays.
FAULT_INJECTOR = """
import os, signal, sys, time
from irsight import cli
from irsight.app import camera_process, supervisor

def run_camera(config, outputs, run_camera=camera_process.run_camera):
    if config.camera != "faulty":
        return run_camera(config, outputs)
    config.outputs.out.write_text("evidence")
    STATEMENT

camera_process.run_camera = run_camera
supervisor.Supervisor.__init__.__defaults__ = supervisor.RestartPolicy(0.01, 0.02, 0.2), time.monotonic
sys.exit(cli.main())
"""


@pytest.fixture(autouse=True)
def enter_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raw_clip(tmp_path)


def write_config(shared, **sources):
    tables = "".join(
        f'[[camera]]\nname = "{name}"\nsource = "{source}"\n' for name, source in sources.items()
    )
    Path("a.toml").write_text(f"{SHARED}{shared}\n{tables}")
    return "run", "--config", "a.toml"


def test_a_missing_camera_does_not_affect_the_others():
    shared = 'events = "events.jsonl"\nout = "-"\nsnapshots = "snapshots"\nline = "gate=30,0,30,60"'
    with start_process(
        *write_config(shared, north="clip.y16", broken="absent.y16", south="clip.y16")
    ) as process:
        output, errors = process.communicate()
    assert process.returncode == 2 and b"irsight: broken: absent.y16" in errors
    lines, events = [json.loads(line) for line in output.splitlines()], read_lines(Path("events.jsonl"))
    for name in ("north", "south"):
        assert [line["frame"] for line in lines if line["camera"] == name] == list(range(40))
        (crossing,) = (each for each in events if each["camera"] == name and each["event"] == "cross")
        assert Path(crossing["snapshot"]).parent == Path("snapshots", name)
        assert f"irsight: {name}: rule gate: 1 cross right".encode() in errors


@pytest.mark.parametrize("statement", ["os.kill(os.getpid(), signal.SIGKILL)", "time.sleep(600)"])
def test_a_crashed_or_hung_camera_is_restarted_and_its_files_are_kept(statement):
    os.mkfifo("pipe")
    arguments = write_config('out = "lines.jsonl"\nlive = true', faulty="/dev/never-opened", healthy="pipe")
    program = sys.executable, "-c", FAULT_INJECTOR.replace("STATEMENT", statement)
    with start_process(*arguments, program=program) as process, open("pipe", "wb", buffering=0) as pipe:
        wait_until(Path("lines-faulty.3.jsonl").exists)
        pipe.write(Path("clip.y16").read_bytes()[: 80 * 60 * 2])
        wait_until(lambda: Path("lines-healthy.jsonl").exists() and read_lines(Path("lines-healthy.jsonl")))
        process.terminate()
        errors = process.communicate()[1]
    assert process.returncode == 2 and b"faulty: stopped with signal 9; restarting" in errors
    assert b"healthy: stopped" not in errors and Path("lines-faulty.jsonl").read_text() == "evidence"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_cameras_stop_and_flush_with_the_supervisor(monkeypatch, number):
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    write_raw_clip(Path(), 1200)
    arguments = write_config('events = "events.jsonl"\npace = 20', north="clip.y16", south="clip.y16")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        with start_process(*arguments) as process:
            assert systemd.recv(200) == b"READY=1\nWATCHDOG=1\nSTATUS=2 of 2 cameras are running"
            events = Path("events.jsonl")
            wait_until(lambda: events.exists() and len({each["camera"] for each in read_lines(events)}) == 2)
            process.send_signal(number)
            process.communicate()  # The pipes close when the last camera has exited.
    assert process.returncode == (0 if number == signal.SIGTERM else -number)
    event_types = [each["event"] for each in read_lines(events)]
    assert event_types.count("start") == event_types.count("end") >= 2
    assert max(each["frame"] for each in read_lines(events)) < 1199


def test_two_cameras_cannot_write_one_file(capsys):
    table = '[[camera]]\nname = "%s"\nsource = "clip.y16"\nout = "lines.jsonl"\n'
    Path("a.toml").write_text(SHARED + table % "north" + table % "south")
    assert run_cli("run", "--config", "a.toml") == 2
    assert "'north' and 'south' both write it" in capsys.readouterr().err
