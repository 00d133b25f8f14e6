"""Writing and replaying recordings, in the current format and in format 1."""

import errno
import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import irsight
from irsight.core.errors import InputError
from irsight.core.frame import Frame, PlanckCurve, Radiometry
from irsight.core.pose import Pose
from irsight.recording import RecordingReader, is_recording, segment
from irsight.recording.writer import COMMIT_SECONDS, RecordingWriter, SizeLimitError
from tests.support.camera_files import render_scene

FIELDS = ("index", "time", "utc", "dropped", "radiometry", "still", "cut", "shutter", "pose")
PLANCK = Radiometry(1.0587, -7963.3, PlanckCurve(1682450.1, 1501.0, 1.0))
FORMAT_1_RECORDING = Path(__file__).parents[1] / "fixtures/recording_format_1"
"""Written by release 0.1.0. Pixel (y, x) of frame n is 29500 + 100 n + 16 y + x."""


def create_frames(count, **fields):
    return [Frame(np.full((24, 32), index, np.uint16), index, index / 10, **fields) for index in range(count)]


def write_recording(directory, frames, max_bytes=10**9, **options):
    writer = RecordingWriter(directory, max_bytes, **options)
    try:
        for frame in frames:
            writer.append(frame)
    finally:
        writer.close()


def read_indices(directory):
    return [frame.index for frame in RecordingReader(directory)]


def measure_bytes(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_pixels_and_metadata_are_lossless_and_opencv_reads_the_tiff(tmp_path, dtype):
    random = np.random.default_rng(0)
    shapes = [(17, 19), (17, 19), (33, 21)]
    images = [np.frombuffer(random.bytes(4 * h * w), dtype)[: h * w].reshape(h, w) for h, w in shapes]
    frames = [
        Frame(images[0], 0, 0.0, utc=1.7e9 + 0.25, radiometry=Radiometry(1 / 64, -273.15)),
        Frame(images[1], 3, 1 / 3, dropped=2, shutter=True, radiometry=PLANCK),
        Frame(images[2], 4, 2 / 3, still=True, cut=True, pose=Pose(47.25, -1 / 3, 16.5, pitch=-90)),
    ]
    write_recording(tmp_path, frames, fps=9)
    reader = RecordingReader(tmp_path)
    pages = cv2.imreadmulti(str(tmp_path / "000001.tiff"), flags=cv2.IMREAD_UNCHANGED)[1]
    for expected, frame, page in zip(frames, reader, pages, strict=True):
        assert expected.image.tobytes() == frame.image.tobytes() == page.tobytes()
        assert frame.image.dtype == page.dtype == dtype and frame.image.shape == expected.image.shape
        assert [getattr(frame, name) for name in FIELDS] == [getattr(expected, name) for name in FIELDS]
    assert (reader.fps, reader.failures) == (9, 0)


def assert_format_1_frames(frames):
    pixels = 29500 + 100 * np.arange(3)[:, None, None] + np.arange(256).reshape(16, 16)
    assert np.array_equal([frame.image for frame in frames], pixels)
    assert [(frame.index, frame.time, frame.dropped, frame.shutter) for frame in frames] == [
        (0, 0, 0, False), (2, 2 / 9, 1, False), (3, 3 / 9, 0, True)
    ]  # fmt: skip
    assert frames[0].utc == 1.7e9 and {frame.radiometry for frame in frames} == {Radiometry(0.01, -273.15)}


def test_a_format_1_recording_is_read_unchanged():
    source = irsight.open(FORMAT_1_RECORDING)
    assert_format_1_frames(list(source))
    assert (source.fps, source.failures) == (9, 0)


def test_appending_to_a_format_1_recording_migrates_it_and_keeps_its_frames(tmp_path):
    directory = shutil.copytree(FORMAT_1_RECORDING, tmp_path / "recording")
    write_recording(directory, create_frames(2, radiometry=PLANCK), fps=30)
    assert json.loads((directory / "recording.json").read_text()) == {
        "format": 2,
        "source": "/dev/video0",
        "fps": 9,
    }
    frames = list(RecordingReader(directory))
    assert_format_1_frames(frames[:3])
    assert [(frame.index, frame.cut, frame.radiometry) for frame in frames[3:]] == [
        (4, True, PLANCK),
        (5, False, PLANCK),
    ]


def test_a_later_format_is_rejected(tmp_path):
    (tmp_path / "recording.json").write_text('{"format": 3, "fps": null}')
    with pytest.raises(InputError, match=r"format 3.*update irsight"):
        irsight.open(tmp_path)


def test_the_polarity_of_a_recording_is_not_detected_again(tmp_path):
    write_recording(tmp_path, [Frame(~render_scene())])
    assert np.array_equal(next(irsight.open(tmp_path)).image, ~render_scene())


def test_writing_stops_at_the_size_limit(tmp_path):
    with pytest.raises(SizeLimitError):
        write_recording(tmp_path, create_frames(100), max_bytes=40_000)
    assert 36_000 < measure_bytes(tmp_path) <= 40_000 and read_indices(tmp_path) == list(range(23))


def test_a_ring_buffer_keeps_the_newest_frames_across_runs(tmp_path):
    for _ in range(2):
        write_recording(tmp_path, create_frames(100), max_bytes=80_000, ring=True)
        assert 65_000 < measure_bytes(tmp_path) <= 80_000
        frames = list(RecordingReader(tmp_path))
        assert [frame.image[0, 0] for frame in frames] == list(range(100 - len(frames), 100))
        assert frames[0].time == 0


def test_a_second_run_appends_to_the_first(tmp_path):
    write_recording(tmp_path, create_frames(3, utc=1000.0))
    write_recording(tmp_path, create_frames(2, utc=1060.0))
    frames = list(RecordingReader(tmp_path))
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4]
    assert [frame.cut for frame in frames] == [False, False, False, True, False]
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2, 60.2, 60.3])


def test_frames_are_committed_within_a_second_without_closing(tmp_path):
    now = 0.0
    writer = RecordingWriter(tmp_path, 10**9, clock=lambda: now)
    for frame in create_frames(30):
        now = frame.time
        writer.append(frame)
    assert COMMIT_SECONDS < 1 and read_indices(tmp_path) == list(range(26))
    writer.close()


def test_a_partially_written_last_line_gives_the_frames_before_it(tmp_path):
    write_recording(tmp_path, create_frames(3))
    index_path = tmp_path / "000001.csv"
    data = index_path.read_bytes()
    for length in range(data.rindex(b"\n", 0, -1), len(data) - 1):
        index_path.write_bytes(data[:length] + b"\0" * (length % 3))
        reader = RecordingReader(tmp_path)
        assert ([frame.index for frame in reader], reader.failures) == ([0, 1], 0)


def test_an_index_saved_by_a_spreadsheet_gives_the_same_frames(tmp_path):
    write_recording(tmp_path, create_frames(3, pose=Pose(1, 2)))
    index_path = tmp_path / "000001.csv"
    index_path.write_bytes(
        b"\xef\xbb\xbf" + index_path.read_bytes().upper().replace(b"\n", b"\r\n") + b",,,\r\n"
    )
    assert [frame.pose for frame in RecordingReader(tmp_path)] == [Pose(1, 2)] * 3


@pytest.mark.parametrize("damage", ["truncated", "line", "missing"])
def test_damage_is_reported_and_the_other_frames_are_read(tmp_path, caplog, damage):
    for _ in range(2):
        write_recording(tmp_path, create_frames(3))
    tiff_path, index_path = tmp_path / "000001.tiff", tmp_path / "000001.csv"
    if damage == "truncated":
        tiff_path.write_bytes(tiff_path.read_bytes()[:-5])
    elif damage == "line":
        index_path.write_text(index_path.read_text().replace("uint16", "?", 1))
    else:
        tiff_path.unlink()
    source = irsight.open(tmp_path)
    assert len(list(source)) == (3 if damage == "missing" else 5)
    assert source.failures == 1 and "000001" in caplog.text


def test_a_full_disk_leaves_a_valid_recording(tmp_path, monkeypatch):
    append = segment.append_atomically

    def append_until_full(file, data):
        if file.tell() + len(data) > 9000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        append(file, data)

    monkeypatch.setattr(segment, "append_atomically", append_until_full)
    with pytest.raises(OSError, match="No space left"):
        write_recording(tmp_path, create_frames(50))
    assert read_indices(tmp_path) == list(range(5)) and cv2.imcount(str(tmp_path / "000001.tiff")) == 5


def test_a_directory_with_other_files_or_another_writer_is_rejected(tmp_path):
    (tmp_path / "000001.tiff").write_text("not a recording")
    with pytest.raises(InputError, match="holds other files"):
        RecordingWriter(tmp_path, 1, ring=True)
    writer = RecordingWriter(tmp_path / "recording", 10**6)
    with pytest.raises(InputError, match="another run"):
        RecordingWriter(tmp_path / "recording", 10**6)
    writer.close()
    assert not is_recording(tmp_path) and os.listdir(tmp_path) == ["000001.tiff"]
