"""Frames, results and child processes for the tests of commands and outputs."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np

from irsight.cli import main
from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.result import Result, Target

RAW_OPTIONS = ("--format", "y16", "--size", "80x60")
RADIATOR_CENTRE = (60, 44)


def render_room(frame_count=40, seed=0):
    """Return 80x60 frames in centikelvin: a 20 C room, a 50 C radiator and a 34 C walker.

    The walker moves a pixel a frame along y = 15, from x = 10 to x = 60 and back.
    """
    frames = np.random.default_rng(seed).normal(29315, 5, (frame_count, 60, 80))
    rows, columns = np.mgrid[:60, :80]
    for index, frame in enumerate(frames):
        walker_centre = (10 + abs((index + 50) % 100 - 50), 15)
        for (x, y), amplitude, radius in ((RADIATOR_CENTRE, 3000, 4), (walker_centre, 1400, 2)):
            frame += amplitude * np.exp(-((((columns - x) ** 2 + (rows - y) ** 2) / radius**2) ** 2))
    return frames.astype("<u2")


def write_raw_clip(directory, frame_count=40):
    """Write `render_room` to clip.y16, and return the arguments that name it as a source."""
    render_room(frame_count).tofile(directory / "clip.y16")
    return str(directory / "clip.y16"), *RAW_OPTIONS


def create_result(index=0, targets=(), events=(), image=None, fps=10, **frame_fields):
    image = np.full((24, 32), index, np.uint16) if image is None else image
    frame = Frame(image, index, index / fps, "camera", **frame_fields)
    return Result(frame, list(targets), events=list(events))


def create_target(x=4.0, track=1, size=6.0, max_c=None, label="fox", score=0.9):
    return Target((x, 5.0, size, size), label, score, track, max_c)


def create_event(track=1, kind="start", label="fox", **fields):
    return Event(kind, track, label, (4.0, 5.0, 6.0, 6.0), 0.9, **fields)


def run_cli(*arguments):
    """Run the command line in this process, and return its exit code."""
    return main([str(argument) for argument in arguments])


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_lines(directory, *arguments):
    """Run `irsight run` successfully, and return its parsed frame lines."""
    assert run_cli("run", *arguments, "--out", directory / "lines.jsonl") == 0
    return read_lines(directory / "lines.jsonl")


@contextmanager
def start_process(*arguments, program=(sys.executable, "-m", "irsight"), **options):
    """Yield a child process with piped output, and kill it afterwards."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen([*program, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout_s=60):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {timeout_s} s"
        time.sleep(0.01)
    return value
