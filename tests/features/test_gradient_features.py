import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight import features
from irsight.core.errors import InputError
from irsight.features import portable_math, registry
from irsight.features.hog import compute_blocks
from irsight.imaging.normalisation import IntensityNormaliser
from tests.reference import gradients
from tests.support.pedestrian_images import create_texture

LOW_RESOLUTION_TOLERANCE = 0.1
"""The norm of the error in a layer's HOG, relative to the layer's norm: a cosine of 0.995."""


def create_seascape(seed):
    sky = np.where(np.arange(256)[:, None] < 60 + 40 * seed, 90, 0)
    return (
        sky + create_texture((256, 256), seed, 12) // 3 + create_texture((256, 256), seed, 1) // 4
    ).astype(np.uint8)


@given(st.integers(8, 50), st.integers(8, 50), st.integers(2, 4), st.booleans())
def test_hog_matches_reference(height, width, cell, clip):
    chip = create_texture((height, width), height)
    expected = gradients.compute_hog(chip, cell, clip).ravel()
    np.testing.assert_allclose(compute_blocks(chip[None], cell, clip=clip)[0], expected, atol=1e-3)


def test_hog_matches_scikit_image():
    skimage_feature, chip = pytest.importorskip("skimage.feature"), create_texture((64, 32))
    expected = skimage_feature.hog(chip, pixels_per_cell=(8, 8), cells_per_block=(2, 2))
    np.testing.assert_allclose(registry.create_descriptor("hog").describe(chip[None])[0], expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_hog_lcm_is_close_to_reference_full_resolution(seed):
    actual, exact = features.hog_lcm(create_seascape(seed)), gradients.compute_hog_lcm(create_seascape(seed))
    assert actual.shape == (3784,) and actual.dtype == np.float32
    for layer in (slice(0, 1764), slice(1764, 3528)):
        assert np.linalg.norm((actual - exact)[layer]) < LOW_RESOLUTION_TOLERANCE * np.linalg.norm(
            exact[layer]
        )
    np.testing.assert_allclose(actual[3528:], exact[3528:], atol=1e-5)


@pytest.mark.parametrize("level", [0, 1, 77, 255])
def test_a_flat_scene_has_no_gradient_and_no_contrast(level):
    values = features.hog_lcm(np.full((60, 80), level, np.uint8))
    assert not values.any()


def test_the_steepest_gradients_do_not_overflow():
    stripes = np.tile(np.array([0, 255], np.uint8), (256, 128))
    values = features.hog_lcm(stripes)
    assert values.min() >= 0 and values[1764:3528].max() == pytest.approx(0.5, abs=0.01)


def test_separate_parts_concatenate_to_hog_lcm():
    images = np.stack([create_seascape(0), create_seascape(1)])
    parts = registry.create_descriptor("layered-hog+lcm")
    parts = registry.load_descriptor(parts.name, parts.to_dict())
    weights = np.repeat([1, 16], [3528, 256])
    assert np.array_equal(parts.describe(images), [weights * features.hog_lcm(image) for image in images])


def test_pooled_features_ignore_the_horizontal_position_but_not_the_vertical():
    images = np.zeros((3, 256, 256), np.uint8)
    images[0, 64:96, 64:96] = images[1, 64:96, 160:192] = images[2, 160:192, 64:96] = create_texture((32, 32))
    descriptor = registry.create_descriptor("hog-lcm-pooled")
    original, shifted_right, shifted_down = descriptor.describe(images)
    assert original.shape == (descriptor.count_features((256, 256)),) and original.dtype == np.float32
    assert np.linalg.norm(original - shifted_right) < 0.5 * np.linalg.norm(original - shifted_down)
    assert descriptor.describe(images[:0]).shape == (0, 802)


@pytest.mark.parametrize("function", ["hog_lcm", "msmf_clbp"])
def test_raw_counts_are_normalised(function):
    raw, describe = create_texture((48, 64)).astype(np.uint16) * 4 + 31000, getattr(features, function)
    assert np.array_equal(describe(raw), describe(IntensityNormaliser().apply(raw)))
    with pytest.raises(InputError, match="2-D"):
        describe(np.zeros((48, 64, 3), np.uint8))


def test_portable_math_matches_numpy():
    x = np.linspace(0.01, 30, 200)
    np.testing.assert_allclose(portable_math.compute_exp(-x), np.exp(-x), rtol=1e-13)
    np.testing.assert_allclose(portable_math.compute_log(x), np.log(x), atol=1e-13)
    np.testing.assert_allclose(portable_math.compute_cos_turns(x), np.cos(2 * np.pi * x), atol=1e-12)
