import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from irsight.imaging.pyramid import Pyramid
from tests.reference import pyramid as reference


@given(st.integers(2, 150), st.integers(2, 150))
def test_levels_match_reference(height, width):
    image = np.random.default_rng(height).integers(0, 256, (height, width), np.uint8)
    levels = np.concatenate(
        [reference.compute_level(image, k).ravel() for k in range(1, min(image.shape).bit_length())]
    )
    assert np.array_equal(Pyramid(image).get_levels()[: len(levels)], levels)
    assert np.array_equal(Pyramid(image).get_level(1), reference.compute_level(image, 1))


@given(st.integers(0, 99), st.integers(16, 90), st.integers(16, 90), st.sampled_from([(8, 8), (24, 12)]))
def test_chips_match_reference(seed, height, width, size):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (height, width), np.uint8)
    regions = np.hstack([rng.uniform(-60, 100, (6, 2)), 2 ** rng.uniform(0, 8, (6, 2))]).astype(np.float32)
    regions[0] = 3, 5, *size[::-1]
    for region, chip in zip(regions, Pyramid(image).crop(regions, size), strict=True):
        assert np.abs(chip - reference.crop_chip(image, region, size)).max() <= 1.5


def test_invalid_regions_reference_only_pixels_in_the_frame():
    regions = np.array([[np.nan] * 4, [1e30, -1e30, np.inf, 5], [9, 9, -40, -40], [0, 0, 0, 0]], np.float32)
    assert (Pyramid(np.full((20, 30), 9, np.uint8)).crop(regions, (8, 8)) == 9).all()
