"""DJI radiometric JPEG, CPTV and IRG files."""

import gzip

import cv2
import numpy as np
import pytest

import irsight
from irsight import InputError
from irsight.media import jpeg
from tests.support.camera_files import (
    FLIR_UTC,
    create_cptv,
    create_dji_jpeg,
    create_irg,
    encode_image,
    insert_jpeg_segments,
    read_until_error,
    render_scene,
    write_file,
)

SCENE = render_scene(512, 640)
COUNTS = 4000 + 3 * SCENE.astype(np.uint16)
LEPTON_FRAMES = np.random.default_rng(0).integers(2900, 3000, (6, 24, 32)).astype(np.uint16)
CPTV = create_cptv(
    LEPTON_FRAMES, [0, 60000, 60111, 60333, 61000, 61500], [0, 10, 10, 60300, 60300, 60300], True
)


@pytest.mark.parametrize("marker", [jpeg.APP3, jpeg.APP4])
@pytest.mark.parametrize(
    "rendering",
    [~SCENE, cv2.resize(SCENE, (1280, 1024)), np.dstack([SCENE, ~SCENE, SCENE.T.reshape(512, 640)])],
)
def test_a_dji_jpeg_gives_its_counts_whatever_its_rendering(tmp_path, marker, rendering):
    (frame,) = irsight.open(write_file(tmp_path, "a.JPG", create_dji_jpeg(COUNTS, rendering, marker)))
    assert frame.image.dtype == np.uint16 and np.array_equal(frame.image, COUNTS) and frame.radiometry is None


def test_dji_counts_are_not_inverted_even_on_request(tmp_path, caplog):
    (frame,) = irsight.open(write_file(tmp_path, "a.jpg", create_dji_jpeg(COUNTS, ~SCENE)), invert=True)
    assert np.array_equal(frame.image, COUNTS) and "`invert` is ignored" in caplog.text


def test_a_truncated_dji_jpeg_gives_its_counts_only_if_they_are_whole(tmp_path):
    data = create_dji_jpeg(COUNTS, SCENE)
    for length, frame_count in ((len(data) - 10, 1), (len(data) // 2, 0)):
        frames, message = read_until_error(irsight.open(write_file(tmp_path, "a.jpg", data[:length])))
        assert len(frames) == frame_count and "truncated" in message


def test_jpeg_payloads_are_found_by_marker_and_prefix():
    data = insert_jpeg_segments(
        encode_image(".jpg", SCENE), jpeg.APP1, b"abcde", lambda _: jpeg.XMP_PREFIX, 3
    )
    assert jpeg.find_payloads(data, jpeg.APP1, jpeg.XMP_PREFIX) == [b"abc", b"de"]
    assert jpeg.find_payloads(data[:50], jpeg.APP1, jpeg.XMP_PREFIX) == [b"abc"]
    assert jpeg.find_payloads(data, jpeg.APP1, jpeg.EXIF_PREFIX) == [] and jpeg.read_jpeg_size(data) == (
        640,
        512,
    )


def test_cptv_has_real_times_and_calibration_flags_and_no_background_frame(tmp_path):
    source = irsight.open(write_file(tmp_path, "a.cptv", CPTV))
    frames = list(source)
    assert np.array_equal([frame.image for frame in frames], LEPTON_FRAMES[1:])
    assert [frame.time for frame in frames] == pytest.approx([0, 0.111, 0.333, 1, 1.5])
    assert [frame.shutter for frame in frames] == [False, False, True, True, False]
    assert source.fps == 9 and frames[0].utc == FLIR_UTC and not frames[0].still


@pytest.mark.parametrize(
    ("data", "frame_count"),
    [(CPTV[:-200], 4), (CPTV[:-4], 5), (gzip.compress(gzip.decompress(CPTV)[:-100]), 4)],
    ids=["in-a-frame", "in-the-trailer", "before-compression"],
)
def test_a_truncated_cptv_gives_its_whole_frames_and_then_an_error(tmp_path, data, frame_count):
    frames, message = read_until_error(irsight.open(write_file(tmp_path, "a.cptv", data)))
    assert np.array_equal([frame.image for frame in frames], LEPTON_FRAMES[1 : 1 + frame_count])
    assert "truncated" in message


def test_an_oversized_cptv_is_rejected_before_it_is_decoded(tmp_path):
    data = gzip.decompress(CPTV).replace(b"\4X\x20\0\0\0", b"\4X\0\0\0\1")
    with pytest.raises(InputError, match="limit of 640x512"):
        irsight.open(write_file(tmp_path, "a.cptv", gzip.compress(data)))


def test_irg_gives_celsius_and_reports_truncation(tmp_path):
    celsius = 20 + render_scene(32, 24) / 10
    (frame,) = irsight.open(write_file(tmp_path, "a.irg", data := create_irg(celsius)))
    assert np.abs(frame.image - celsius).max() < 1 / 30 and frame.radiometry.celsius(25) == 25
    for length, frame_count in ((len(data) - 10, 1), (len(data) // 2, 0), (10, 0)):
        frames, message = read_until_error(irsight.open(write_file(tmp_path, "a.irg", data[:length])))
        assert len(frames) == frame_count and "truncated" in message
