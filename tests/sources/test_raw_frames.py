"""Raw frames from files and pipes, and files played as cameras."""

import os
import signal
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from tests.support.camera_files import read_until_error, render_scene

FRAMES = np.random.default_rng(0).normal(29500, 20, (12, 24, 32)).astype("<u2")
Y16 = {"format": "y16", "size": "32x24"}


@pytest.fixture
def raw_path(tmp_path):
    FRAMES.tofile(tmp_path / "frames.raw")
    return tmp_path / "frames.raw"


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def write_in_background(pipe, data):
    thread = threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True)
    thread.start()
    return thread


@pytest.mark.parametrize(("format", "dtype"), [("y16", "<u2"), ("Y8", "u1"), ("f32", "<f4")])
def test_every_frame_is_read_and_no_scale_is_guessed(raw_path, format, dtype):
    FRAMES.astype(dtype).tofile(raw_path)
    frames = list(irsight.open(raw_path, format=format, size=(32, 24), fps=8))
    assert frames[0].image.dtype == dtype and np.array_equal([f.image for f in frames], FRAMES.astype(dtype))
    assert [(f.index, f.time, f.radiometry, f.utc) for f in frames] == [
        (n, n / 8, None, None) for n in range(12)
    ]


@pytest.mark.parametrize(
    ("units", "celsius"), [("centikelvin", 21.85), ("Kelvin", 29226.85), ("0.02, -273.15", 316.85)]
)
def test_units_set_the_radiometry(raw_path, units, celsius):
    assert next(irsight.open(raw_path, units=units, **Y16)).radiometry.celsius(29500) == pytest.approx(
        celsius
    )


@pytest.mark.parametrize("size", [None, "256x384", "256X192"])
def test_a_tc001_buffer_gives_its_lower_half_with_temperatures(raw_path, size):
    buffer = np.full((384, 256), 0x8050, "<u2")
    buffer[192:] = 19200
    buffer.tofile(raw_path)
    (frame,) = irsight.open(raw_path, format="tc001", size=size)
    assert frame.still  # One frame can never confirm a track.
    assert frame.image.shape == (192, 256) and frame.radiometry.celsius(frame.image.max()) == pytest.approx(
        26.85
    )


@pytest.mark.parametrize(
    ("width", "height", "telemetry", "rows"),
    [
        (160, 122, "auto", (0, 120)),
        (320, 258, "auto", (2, 258)),
        (320, 258, "bottom", (0, 256)),
        (80, 63, "none", (0, 63)),
    ],
)
def test_telemetry_rows_are_known_by_the_size(raw_path, width, height, telemetry, rows):
    np.repeat(np.arange(height, dtype="<u2"), width).tofile(raw_path)
    (frame,) = irsight.open(raw_path, format="y16", size=(width, height), telemetry=telemetry)
    assert frame.image[:, 0].tolist() == list(range(*rows)) and frame.radiometry is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "y16"}, "give `size=WIDTHxHEIGHT`"),
        ({"size": "32x24"}, "add `format`"),
        ({"format": "y12", "size": "32x24"}, "choose from y16"),
        (Y16 | {"size": "32"}, "WIDTHxHEIGHT"),
        (Y16 | {"size": "4x4"}, "from 16 to 8192"),
        (Y16 | {"size": "99999x99999"}, "from 16 to 8192"),
        (Y16 | {"size": "320x240"}, "frames.raw: truncated after 0 frames.*check `size`"),
        (Y16 | {"pace": 0}, "not a frame rate"),
        (Y16 | {"pace": float("nan")}, "not a frame rate"),
        (Y16 | {"live": True}, "`live` is for pipes"),
        (Y16 | {"units": "furlongs"}, "SCALE,OFFSET"),
        (Y16 | {"units": "kelvin", "invert": True}, "never black-hot"),
        (Y16 | {"units": "centikelvin", "format": "y8"}, "8-bit"),
        (Y16 | {"telemetry": "top"}, "no telemetry rows"),
    ],
)
def test_invalid_options_are_rejected_by_parameter_name(raw_path, options, message):
    with pytest.raises(InputError, match=message) as error:
        list(irsight.open(raw_path, **options))
    assert "--" not in str(error.value)


def test_standard_input_gives_every_whole_frame_and_a_partial_one_is_an_error():
    script = "import irsight\nfor f in irsight.open('-', format='y16', size='32x24'): print(f.image.sum())"
    process = subprocess.run([sys.executable, "-c", script], input=FRAMES.tobytes()[:-9], capture_output=True)
    assert list(map(int, process.stdout.split())) == FRAMES[:11].sum((1, 2)).tolist()
    assert b"stdin: truncated after 11 frames" in process.stderr


def test_an_empty_pipe_is_an_error(pipe):
    write_in_background(pipe, b"")
    with pytest.raises(InputError, match="no frames arrived"):
        list(irsight.open(pipe, **Y16))


@pytest.mark.parametrize("options", [{}, {"live": True}, {"pace": 9}])
def test_a_signal_handler_can_close_a_source_that_waits(pipe, options):
    source = irsight.open(pipe, on_idle=lambda: signal.raise_signal(signal.SIGUSR1), **Y16, **options)
    previous_handler = signal.signal(signal.SIGUSR1, lambda *_: source.close())
    try:
        assert list(source) == []
    finally:
        signal.signal(signal.SIGUSR1, previous_handler)


def test_a_live_pipe_skips_repeats_and_accounts_for_every_frame(pipe):
    write_in_background(pipe, np.repeat(FRAMES, 3, axis=0).tobytes())
    source = irsight.open(pipe, live=True, timing=irsight.sources.Timing(frozen=60), **Y16)
    frames = list(source)
    assert source.live and np.array_equal(frames[-1].image, FRAMES[-1])
    assert (len(frames) + source.counts.dropped, source.counts.repeated) == (12, 24)


def test_a_freeze_in_a_file_is_marked_but_a_repeated_still_is_not(raw_path):
    np.repeat(FRAMES[:3], [12, 12, 1], axis=0).tofile(raw_path)
    assert [frame.index for frame in irsight.open(raw_path, **Y16) if frame.shutter] == [20, 21, 22, 23]


def test_a_paced_file_gives_a_slow_reader_its_newest_frame(raw_path):
    start, frames = time.monotonic(), []
    source = irsight.open(raw_path, pace=200, **Y16)
    for frame in source:
        frames.append(frame)
        assert np.array_equal(frame.image, FRAMES[frame.index])
        assert start + frame.index / 200 <= frame.arrival <= time.monotonic() and frame.utc
        while any(t.name == "irsight source" for t in threading.enumerate()):
            time.sleep(0.005)
    assert source.live and source.fps == 200
    assert len(frames) <= 2 and frames[-1].index == 11 and frames[0].time == 0
    assert len(frames) + sum(frame.dropped for frame in frames) == 12


def test_a_paced_source_raises_its_error_after_its_last_frame(pipe):
    write_in_background(pipe, FRAMES.tobytes()[:-9])
    indices = []
    with pytest.raises(InputError, match="truncated"):
        indices.extend(frame.index for frame in irsight.open(pipe, pace=1000, **Y16))
    assert indices[-1] == 10


def write_scene(path, dtype="<u2"):
    """Write 6 frames of 160x120."""
    scene = cv2.GaussianBlur(render_scene(120, 160).astype(float), (0, 0), 1)
    (scene * 0.8 + np.random.default_rng(0).normal(20, 1, (6, 120, 160))).astype(dtype).tofile(path)


def test_a_truncated_file_gives_its_whole_frames_and_then_an_error(raw_path):
    write_scene(raw_path)
    for lost_bytes in (1, 160 * 2 * 20):
        os.truncate(raw_path, 6 * 160 * 120 * 2 - lost_bytes)
        frames, message = read_until_error(irsight.open(raw_path, format="y16", size="160x120"))
        assert len(frames) == 5 and "truncated after 5 frames" in message


@pytest.mark.parametrize(("format", "dtype"), [("y16", "<u2"), ("y8", "u1"), ("f32", "<f4")])
@pytest.mark.parametrize(
    ("size", "cause"),
    [
        ("120x160", "swapped, so try 160x120"),
        ("256x192", "160 pixels"),
        ("80x60", "160 pixels"),
        ("160x128", "160x120"),
    ],
)
def test_a_wrong_size_is_named_as_the_cause_before_any_frame(raw_path, format, dtype, size, cause):
    write_scene(raw_path, dtype)
    with pytest.raises(InputError, match=f"`size={size}` is wrong: .*{cause}"):
        irsight.open(raw_path, format=format, size=size)


def test_a_swapped_size_is_detected_in_a_pipe(raw_path, pipe):
    write_scene(raw_path)
    write_in_background(pipe, raw_path.read_bytes()[: 160 * 120 * 2])
    with pytest.raises(InputError, match="swapped"):
        next(irsight.open(pipe, format="y16", size="120x160"))
