"""Video files: bit depth, false colour, truncation and damage."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.sources.video import read_video
from tests.support.camera_files import read_until_error, render_scene, requires_ffmpeg, write_video

pytestmark = requires_ffmpeg

COUNTS = np.random.default_rng(0).integers(20000, 20600, (10, 33, 47)).astype("<u2")
RAMP = np.broadcast_to(np.linspace(0, 255, 64).astype(np.uint8), (10, 48, 64))
SCENES = np.stack([render_scene(48, 64, seed) for seed in range(60)])


@pytest.mark.parametrize(
    ("name", "options"), [("热.MKV", "-c:v ffv1"), ("a:b.avi", "-c:v ffv1"), ("big-endian.mov", "-c:v png")]
)
def test_16_bit_video_keeps_its_values(tmp_path, capfd, name, options):
    source = irsight.open(write_video(tmp_path / name, COUNTS, options))
    frames = list(source)
    assert frames[0].image.dtype == np.uint16 and np.array_equal([frame.image for frame in frames], COUNTS)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 10)
    assert source.fps == 10 and not source.live and not frames[0].still
    assert capfd.readouterr() == ("", "")


def test_bit_depth_is_never_reduced_silently(tmp_path, monkeypatch):
    path = write_video(tmp_path / "ten-bit.mkv", COUNTS[:, :32, :32], "-c:v ffv1 -pix_fmt yuv420p10le")
    assert next(read_video(path)).dtype == np.uint16
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="would reduce this video to 8 bits"):
        list(read_video(path))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("limited.mp4", "-pix_fmt yuv420p -qp 0"),
        ("full.mp4", "-pix_fmt yuvj420p -qp 0"),
        ("camera.mjpeg", "-q:v 1 -pix_fmt yuvj420p"),
        ("grey.mkv", "-c:v ffv1"),
        ("rgb.avi", "-c:v rawvideo -pix_fmt bgr24"),
    ],
)
def test_8_bit_video_gives_full_range_intensity(tmp_path, name, options):
    images = np.array([frame.image for frame in irsight.open(write_video(tmp_path / name, RAMP, options))])
    assert images.dtype == np.uint8 and np.abs(images - RAMP.astype(int)).max() <= 2


@pytest.mark.parametrize("grey_count", [0, 2, 40])
def test_false_colour_is_treated_alike_wherever_it_starts(tmp_path, grey_count):
    video = np.repeat(SCENES[..., None], 3, axis=3)
    video[grey_count:50] = [cv2.applyColorMap(scene, cv2.COLORMAP_INFERNO) for scene in SCENES[grey_count:50]]
    images = np.array(list(read_video(write_video(tmp_path / "a.mp4", video, "-pix_fmt yuv420p -qp 0"))))
    assert np.abs(images - SCENES.astype(int)).mean(axis=(1, 2)).max() < 3

    video[grey_count:] = cv2.resize(
        np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8), (64, 48)
    )
    path = write_video(tmp_path / "b.mp4", video, "-pix_fmt yuv420p -qp 0")
    frames, message = read_until_error(irsight.open(path))
    assert len(frames) == grey_count and "unknown false-colour" in message
    assert len(list(irsight.open(path, allow_colour=True))) == 60


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", "-c:v ffv1"), ("a.avi", "-c:v ffv1"), ("a.mp4", "-qp 0 -movflags faststart")],
)
def test_a_truncated_video_gives_its_whole_frames_and_then_an_error(tmp_path, capfd, name, options):
    path = write_video(tmp_path / name, SCENES, options)
    expected, data = list(read_video(path)), path.read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])
    frames, message = read_until_error(irsight.open(path))
    assert len(frames) > 20 and np.array_equal([frame.image for frame in frames], expected[: len(frames)])
    assert "truncated" in message and capfd.readouterr() == ("", "")


def test_an_mp4_without_its_index_is_rejected(tmp_path):
    path = write_video(tmp_path / "a.mp4", SCENES, "")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="truncated"):
        irsight.open(path)


@pytest.mark.parametrize(("first_lost", "end_lost"), [(20, 45), (40, 60), (30, 31)])
def test_a_damaged_video_gives_every_decodable_frame_and_counts_the_rest(tmp_path, first_lost, end_lost):
    path = write_video(tmp_path / "a.mp4", SCENES, "-pix_fmt yuv420p -g 1 -qp 10")
    expected, data = list(read_video(path)), bytearray(path.read_bytes())
    probe = ["ffprobe", "-v", "error", "-show_entries", "packet=size,pos", "-of", "csv=p=0", path]
    for packet in subprocess.check_output(probe, text=True).split()[first_lost:end_lost]:
        size, offset = map(int, packet.split(",")[:2])
        data[offset : offset + size] = bytes(size)
    path.write_bytes(data)
    source = irsight.open(path)
    frames, message = read_until_error(source)
    assert [frame.index for frame in frames] == [*range(first_lost), *range(end_lost, 60)]
    assert all(np.array_equal(frame.image, expected[frame.index]) for frame in frames)
    assert source.counts.dropped == source.counts.damaged == end_lost - first_lost
    assert f"{end_lost - first_lost} of 60 frames could not be decoded" in message


def test_frames_hidden_by_an_edit_list_are_not_reported_as_lost(tmp_path):
    path = write_video(tmp_path / "a.mp4", SCENES, "-pix_fmt yuv420p")
    subprocess.run(
        ["ffmpeg", "-v", "error", "-ss", "2", "-i", path, "-c", "copy", tmp_path / "b.mp4"], check=True
    )
    assert len(list(irsight.open(tmp_path / "b.mp4"))) == 40


def test_each_video_of_a_directory_starts_with_a_cut(tmp_path):
    shutil.copy(write_video(tmp_path / "1.mkv", COUNTS, "-c:v ffv1"), tmp_path / "2.mkv")
    frames = list(irsight.open(tmp_path))
    assert [frame.index for frame in frames if frame.cut] == [10]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)


def test_subtitles_beside_a_video_give_poses_and_are_not_counted_as_skipped(tmp_path):
    write_video(tmp_path / "DJI_0001_T.MP4", RAMP, "")
    cue = "1\n00:00:00,000 --> 00:00:01,000\n[latitude: 47.25] [longitude: -30.5] [rel_alt: 40.0 abs_alt: 90.0]\n"
    (tmp_path / "DJI_0001_T.SRT").write_text(cue)
    source = irsight.open(tmp_path, fov=40)
    pose = next(source).pose
    assert (pose.lat, pose.lon, pose.height_m, pose.fov) == (
        47.25,
        -30.5,
        40,
        40,
    ) and not source.counts.skipped
