import numpy as np
import pytest

import irsight
from irsight.imaging.polarity import measure_polarity
from irsight.native import kernels
from tests.reference import polarity as reference
from tests.support.camera_files import encode_image, insert_jpeg_segments, render_scene, write_file

SCENE = render_scene()
VIDEO = np.stack([render_scene(seed=seed) for seed in range(20)])


def read_raw(tmp_path, frames, **options):
    path = write_file(tmp_path, "a.raw", frames.tobytes())
    pixel_format = "y8" if frames.itemsize == 1 else "y16"
    return np.array(
        [frame.image for frame in irsight.open(path, format=pixel_format, size="128x96", **options)]
    )


def test_black_hot_video_is_inverted_with_one_message(tmp_path, caplog):
    assert np.array_equal(read_raw(tmp_path, ~VIDEO), VIDEO)
    assert len(caplog.records) == 1 and "polarity is inverted; `invert=False`" in caplog.text


def test_white_hot_video_is_unchanged(tmp_path, caplog):
    assert np.array_equal(read_raw(tmp_path, VIDEO), VIDEO) and not caplog.records


def test_invert_overrides_the_detection(tmp_path):
    assert np.array_equal(read_raw(tmp_path, ~VIDEO, invert=False), ~VIDEO)
    assert np.array_equal(read_raw(tmp_path, VIDEO, invert=True), ~VIDEO)


def test_counts_and_temperatures_are_never_inverted(tmp_path):
    counts = (~VIDEO).astype(np.uint16)
    assert np.array_equal(read_raw(tmp_path, counts), counts)
    assert np.array_equal(read_raw(tmp_path, ~VIDEO, units="celsius"), ~VIDEO)


def test_a_change_of_polarity_during_a_video_is_followed_within_15_frames(tmp_path):
    images = read_raw(tmp_path, np.concatenate([VIDEO, ~VIDEO, VIDEO])).reshape(3, *VIDEO.shape)
    assert (images[:, 15:] == VIDEO[15:]).all()


def test_each_still_of_a_directory_has_its_own_polarity(tmp_path):
    for index, image in enumerate([SCENE, ~SCENE, ~SCENE, SCENE]):
        write_file(tmp_path, f"{index}.png", encode_image(".png", image))
    assert np.array_equal([frame.image for frame in irsight.open(tmp_path)], [SCENE] * 4)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_bright_spot_on_a_uniform_background_is_never_black_hot(level):
    image = np.full((96, 128), level, np.uint8)
    assert measure_polarity(image)[0] < 1
    image[40:44, 60:64] = 255
    assert measure_polarity(image)[0] < 1


def test_a_jpeg_tagged_as_black_hot_is_inverted(tmp_path):
    jpeg = encode_image(".jpg", np.full((64, 64), 100, np.uint8))
    path = write_file(tmp_path, "a.jpg", insert_jpeg_segments(jpeg, 0xE1, b"Exif\0\0BlackHot\0"))
    assert [next(irsight.open(path, invert=invert)).image[0, 0] for invert in (None, False)] == [155, 100]


def test_inversion_swaps_the_two_scores():
    assert measure_polarity(~SCENE) == pytest.approx(measure_polarity(SCENE)[::-1])


@pytest.mark.parametrize("radius", [1, 3])
def test_kernels_match_reference(radius):
    image, sums = (
        np.random.default_rng(0).choice([0, 90, 255], (37, 71)).astype(np.uint8),
        np.ones(4, np.int64),
    )
    kernels.sum_curvature(image, radius, sums)
    assert sums.tolist() == reference.sum_curvature(image, radius)
    kernels.sum_powers(image.ravel(), sums)
    assert sums[:3].tolist() == reference.sum_powers(image)
