import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irsight
from irsight.imaging.dead_pixels import StuckPixelCorrector, fill_invalid
from irsight.sources.images import read_image
from irsight.sources.options import UNITS
from tests.reference import dead_pixels as reference


def create_noise(frame_count=12, shape=(24, 32), sigma=8, seed=0):
    return np.random.default_rng(seed).normal(8000, sigma, (frame_count, *shape))


def repair_frames(frames):
    corrector, frames = StuckPixelCorrector(), frames.copy()
    for frame in frames:
        corrector.repair(frame)
    return frames


def read_frames(tmp_path, frames, **options):
    np.save(tmp_path / "frames.npy", frames)
    return np.array([frame.image for frame in irsight.open(tmp_path / "frames.npy", **options)])


@given(st.integers(0, 999), st.sampled_from([0.02, 0.3, 0.9]), st.sampled_from(["u2", "f4"]))
def test_filling_matches_reference(seed, invalid_fraction, dtype):
    image = create_noise(1, (17, 19), seed=seed)[0].astype(dtype)
    is_valid = np.random.default_rng(seed).random(image.shape) > invalid_fraction
    image[~is_valid] = 0 if dtype == "u2" else np.nan
    median = np.sort(image[is_valid])[is_valid.sum() // 2]
    units = UNITS["centikelvin"]
    assert np.array_equal(fill_invalid(image, units), reference.fill_invalid(image, is_valid, median))


@given(st.integers(0, 999), st.sampled_from([0.4, 2, 30]), st.sampled_from(["u2", "f4"]))
def test_stuck_pixels_match_reference(seed, sigma, dtype):
    frames, random = create_noise(9, (16, 17), sigma, seed).round().astype(dtype), np.random.default_rng(seed)
    for y, x in [(0, 0), (15, 16), *random.integers(0, 16, (5, 2))]:
        frames[random.integers(3) : random.integers(6, 12), y, x] = random.choice([0, 7900, 8100, 16383])
    assert np.array_equal(repair_frames(frames), reference.repair_stuck(frames))


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -np.inf, -273.15, -3.4e38])
def test_an_invalid_pixel_is_filled_and_an_adjacent_point_target_is_kept(tmp_path, invalid_value):
    frames = np.full((1, 24, 32), 21, np.float32)
    frames[0, 5, 6] = 37
    expected = frames.copy()
    frames[0, 5, 5] = frames[0, 0, 0] = invalid_value
    assert np.array_equal(read_frames(tmp_path, frames), expected)
    assert np.array_equal(read_image(tmp_path / "frames.npy"), expected[0])
    assert np.array_equal(read_frames(tmp_path, frames, repair=False), frames, equal_nan=True)


def test_zero_is_invalid_only_where_it_means_absolute_zero(tmp_path):
    frames = np.full((1, 24, 32), 29500, np.uint16)
    frames[0, 3, 3] = 0
    assert read_frames(tmp_path, frames)[0, 3, 3] == 0
    assert read_frames(tmp_path, frames, units="centikelvin")[0, 3, 3] == 29500


def test_a_frame_with_no_values_is_flat_and_has_no_temperature(tmp_path):
    np.save(tmp_path / "blank.npy", np.full((24, 32), np.nan))
    (frame,) = irsight.open(tmp_path / "blank.npy", units="celsius")
    assert not frame.image.any() and frame.radiometry is None


@pytest.mark.parametrize("value", [0, 8200, 16383])
def test_a_stuck_pixel_is_repaired_after_a_few_frames_and_released_when_it_changes(tmp_path, value):
    frames = create_noise().astype(np.uint16)
    frames[:10, 7, 9], frames[10:, 7, 9] = value, [9000, 9010]
    result = read_frames(tmp_path, frames)
    assert np.abs(result[6:10, 7, 9] - 8000.0).max() < 20
    result[:10, 7, 9] = value
    assert np.array_equal(result, frames)


def test_a_pixel_that_fails_later_in_a_large_frame_is_found():
    frames = create_noise(24, (192, 256)).astype(np.uint16)
    frames[8:, 187, 3] = 16383
    assert abs(repair_frames(frames)[-1, 187, 3] - 8000.0) < 20


@pytest.mark.parametrize("sigma", [0.5, 2, 20])
def test_stationary_point_targets_are_never_erased(sigma):
    frames = create_noise(300, (32, 48), sigma)
    y, x = np.mgrid[:32, :48]
    frames[:, 4::8, 4] += 500  # One pixel, with no blur at all.
    frames += 20000 * np.exp(-((y - 16) ** 2 + (x - 16) ** 2) / (2 * 0.45**2))  # Saturated, so without noise.
    frames[:, 10:12, 30:32] = 16383
    frames = frames.clip(0, 16383).round().astype(np.uint16)
    assert np.array_equal(repair_frames(frames), frames)


def test_a_noiseless_or_frozen_image_has_no_stuck_pixels():
    frames = np.repeat(create_noise(1), 40, axis=0).astype(np.uint16)
    frames[:, 7, 9] = 16383
    assert np.array_equal(repair_frames(frames), frames)
