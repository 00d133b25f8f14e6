import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight.imaging.normalisation import IntensityNormaliser
from tests.reference import normalisation as reference

NORMALISERS = [IntensityNormaliser(), IntensityNormaliser(equalise=1)]


def create_image(seed=0, shape=(120, 160)):
    rng = np.random.default_rng(seed)
    smooth = cv2.resize(rng.uniform(40, 200, (6, 8)), shape[::-1])
    return (smooth + rng.normal(0, 1.5, shape)).astype(np.uint8)


def compute_difference(a, b):
    return np.abs(a.astype(int) - b)


@given(st.integers(0, 99), st.integers(2, 90), st.integers(2, 90), st.sampled_from("BHf"))
def test_matches_reference(seed, height, width, dtype):
    image = create_image(seed, (height, width)).astype(dtype)
    assert np.abs(IntensityNormaliser().apply(image) - reference.normalise(image)).max() <= 0.51


@pytest.mark.parametrize("normaliser", NORMALISERS)
def test_depth_gain_and_offset_make_no_difference(normaliser):
    image = create_image()
    for equivalent in (image.astype(np.uint16) * 8 + 20000, image.astype(np.float32) / 16 - 5):
        assert compute_difference(normaliser.apply(image), normaliser.apply(equivalent)).max() <= 1


@pytest.mark.parametrize("normaliser", NORMALISERS)
def test_a_hot_object_and_a_dead_pixel_do_not_affect_other_pixels(normaliser):
    image = create_image().astype(np.uint16) + 30000
    corrupted = image.copy()
    corrupted[:20, :20], corrupted[5, 30] = 60000, 0
    assert compute_difference(normaliser.apply(image), normaliser.apply(corrupted))[20:].mean() < 2.5
    assert normaliser.apply(corrupted)[:20, :20].min() >= 254


@pytest.mark.parametrize("normaliser", NORMALISERS)
def test_an_empty_scene_is_not_amplified(normaliser):
    noise = np.random.default_rng(0).normal(21000, 9, (120, 160)).astype(np.uint16)
    assert normaliser.apply(noise).std() < 4
    assert np.ptp(normaliser.apply(np.full((32, 32), 7, np.uint8))) == 0


def test_equalising_undoes_a_cameras_tone_curve():
    image, normaliser = cv2.resize(create_image(shape=(12, 16)), (640, 480)), IntensityNormaliser(equalise=1)
    assert compute_difference(normaliser.apply(image), normaliser.apply(cv2.equalizeHist(image))).mean() < 5


def test_non_finite_pixels_become_mid_grey():
    image = create_image().astype(np.float32)
    image[0, :3] = np.nan, np.inf, -np.inf
    assert IntensityNormaliser().apply(image)[0, :3].tolist() == [112] * 3
    assert np.ptp(IntensityNormaliser().apply(np.full((16, 16), np.nan))) == 0
