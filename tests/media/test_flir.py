"""FLIR JPEG, `.fff`, `.seq` and `.csq` files."""

import tracemalloc

import numpy as np
import pytest

import irsight
from irsight.core.frame import ABSOLUTE_ZERO
from irsight.sources.images import read_image
from tests.support.camera_files import (
    FLIR_COUNTS_TO_CELSIUS,
    FLIR_UTC,
    create_fff_block,
    create_flir_jpeg,
    encode_image,
    encode_jpeg_ls,
    read_until_error,
    render_scene,
    requires_ffmpeg,
    write_file,
)

COUNTS = 17000 + 13 * render_scene(40, 56).astype(np.uint16)
STORAGE_VARIANTS = {
    "little-endian": {},
    "big-endian": {"order": ">", "header_order": ">"},
    "mixed": {"header_order": ">"},
    "png": {"pixels": encode_image(".png", COUNTS)},
    "byte-swapped-png": {"pixels": encode_image(".png", COUNTS.byteswap())},
    "humidity-in-percent": {"humidity": 50},
}


@pytest.mark.parametrize("name", ["a.jpg", "a.fff", "A.SEQ", "no-extension"])
@pytest.mark.parametrize("variant", STORAGE_VARIANTS)
def test_counts_temperatures_and_time_are_read(tmp_path, name, variant):
    block = create_fff_block(COUNTS, seconds=0.25, **STORAGE_VARIANTS[variant])
    path = write_file(tmp_path, name, create_flir_jpeg(block) if name == "a.jpg" else block)
    (frame,) = irsight.open(path)
    assert frame.image.dtype == np.uint16 and np.array_equal(frame.image, COUNTS)
    assert np.array_equal(read_image(path), COUNTS)
    assert frame.still and frame.utc == FLIR_UTC + 0.25
    for count, celsius in FLIR_COUNTS_TO_CELSIUS.items():
        assert frame.radiometry.celsius(count) == pytest.approx(celsius, abs=0.01)


def test_lower_emissivity_moves_temperatures_away_from_the_reflected_one(tmp_path):
    (frame,) = irsight.open(write_file(tmp_path, "a.fff", create_fff_block(COUNTS, emissivity=0.5)))
    assert frame.radiometry.celsius(17220) < 17.5 and frame.radiometry.celsius(20817) > 50
    assert frame.radiometry.celsius(0) == ABSOLUTE_ZERO


@pytest.mark.parametrize("calibration", [{"planck_r1": 0}, {"emissivity": 0}, {"humidity": float("nan")}])
def test_an_invalid_calibration_gives_counts_without_temperatures(tmp_path, calibration):
    (frame,) = irsight.open(write_file(tmp_path, "a.fff", create_fff_block(COUNTS, **calibration)))
    assert frame.radiometry is None and np.array_equal(frame.image, COUNTS)


def test_times_come_from_the_blocks_and_never_decrease(tmp_path):
    blocks = [create_fff_block(COUNTS + index, seconds=s) for index, s in enumerate([5, 5.5, 9, 2, 3])]
    path = write_file(tmp_path, "a.seq", bytes(8).join(blocks) + bytes(100))
    source = irsight.open(path)
    assert [frame.time for frame in source] == pytest.approx([0, 0.5, 4, 4.04, 5.04]) and source.fps == 25
    assert [frame.time for frame in irsight.open(path, fps=2)] == [0, 0.5, 1, 1.5, 2]


@pytest.mark.parametrize("kept_bytes", [1, 40, 500, 2000, -1])
def test_a_truncated_sequence_gives_its_whole_frames_and_then_an_error(tmp_path, kept_bytes):
    block = create_fff_block(COUNTS)
    frames, message = read_until_error(
        irsight.open(write_file(tmp_path, "a.seq", 3 * block + block[:kept_bytes]))
    )
    assert len(frames) == 3 and "truncated or damaged after 3 frames" in message


def test_frames_after_a_corrupt_block_are_delivered_and_the_loss_is_counted(tmp_path):
    block = create_fff_block(COUNTS)
    path = write_file(tmp_path, "a.seq", 2 * block + b"XXXX" + block[4:] + 2 * block)
    frames, message = read_until_error(irsight.open(path))
    assert [(frame.index, frame.dropped) for frame in frames] == [(0, 0), (1, 0), (3, 1), (4, 0)]
    assert "1 of 5 frames are damaged" in message


@requires_ffmpeg
def test_jpeg_ls_frames_are_decoded_in_order_across_batches(tmp_path):
    images = [COUNTS, COUNTS + 1, COUNTS + 2]
    blocks = [create_fff_block(image, encode_jpeg_ls(tmp_path, image) + bytes(4)) for image in images]
    data = b"".join(blocks * 12)
    # Cameras omit the padding of the last block.
    frames = list(irsight.open(write_file(tmp_path, "a.csq", data[:-4])))
    assert np.array_equal([frame.image for frame in frames], images * 12)
    frames, message = read_until_error(irsight.open(write_file(tmp_path, "a.csq", data[:-20])))
    assert len(frames) == 35 and "truncated" in message


@requires_ffmpeg
def test_an_undecodable_jpeg_ls_frame_does_not_shift_the_others(tmp_path):
    images = [encode_jpeg_ls(tmp_path, COUNTS + index) for index in range(6)]
    images[2] = images[2].replace(b"\xff\xf7\0\x0b\x10", b"\xff\xf7\0\x0b\x7f")  # An invalid bit depth.
    data = b"".join(create_fff_block(COUNTS, image, seconds=index) for index, image in enumerate(images))
    frames, message = read_until_error(irsight.open(write_file(tmp_path, "a.csq", data)))
    assert [(frame.time, frame.image[0, 0] - COUNTS[0, 0]) for frame in frames] == [
        (n, n) for n in (0, 1, 3, 4, 5)
    ]
    assert "1 of 6 frames are damaged" in message


def test_memory_does_not_grow_with_the_sequence(tmp_path):
    block = create_fff_block(COUNTS)
    source = irsight.open(write_file(tmp_path, "a.seq", 500 * block))
    next(source)
    tracemalloc.start()
    try:
        assert sum(1 for _ in source) == 499
        assert tracemalloc.get_traced_memory()[1] < 50 * len(block)
    finally:
        tracemalloc.stop()
