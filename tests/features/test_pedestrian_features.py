import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight import features
from irsight.core.errors import InputError
from irsight.features import registry
from irsight.features.completed_patterns import CompletedPatterns
from irsight.features.monogenic import generate_monogenic_maps
from irsight_export.training.classifier.descriptors import fit_descriptor
from tests.reference import pedestrian
from tests.support.pedestrian_images import create_figure_chips, create_texture

sizes = st.tuples(st.integers(8, 70), st.integers(8, 70))


def fit_unsupervised(name, chips):
    return fit_descriptor(name, chips, np.zeros(len(chips), int), np.arange(len(chips)), 0)


@pytest.fixture(scope="module")
def vocabulary():
    return fit_unsupervised("hog-fv", create_figure_chips(12)[0])


@given(sizes)
def test_monogenic_maps_match_reference(size):
    chip = create_texture(size, size[0], blur=0.8)
    errors = abs(next(generate_monogenic_maps(chip[None])) - pedestrian.compute_monogenic_maps(chip))
    errors[2::3] = np.minimum(errors[2::3], 255 - errors[2::3])  # orientation wraps around
    assert np.quantile(errors, 0.999) < 1


def test_a_wave_has_one_amplitude_and_one_orientation():
    wave = np.tile(np.rint(128 + 100 * np.cos(np.arange(32) * np.pi / 4)).astype(np.uint8), (64, 1))
    amplitude, phase, orientation = next(generate_monogenic_maps(wave[None]))[3:6].astype(int)
    assert amplitude.min() >= 253 and (orientation == 127).all()
    assert abs(phase[0, :5] - [0, 64, 128, 191, 255]).max() <= 1


@given(sizes, st.integers(1, 3))
def test_clbp_matches_reference(size, radius):
    chips = np.stack([create_texture(size), np.random.default_rng(0).integers(0, 2, size, np.uint8) * 255])
    actual = CompletedPatterns("clbp", radius).describe(chips)
    np.testing.assert_allclose(actual.ravel(), pedestrian.compute_clbp(chips, radius), atol=1e-6)


def test_clbp_matches_reference_where_sums_pass_32_bits():
    chip = np.random.default_rng(0).integers(0, 2, (1, 512, 512), np.uint8) * 255
    np.testing.assert_allclose(
        CompletedPatterns("clbp").describe(chip)[0], pedestrian.compute_clbp(chip, 2), atol=1e-6
    )


@pytest.mark.parametrize("size", [(64, 32), (40, 75)])
def test_msmf_clbp_is_close_to_reference(size):
    actual = features.msmf_clbp(create_texture(size))
    assert actual.shape == (270,) and actual.dtype == np.float32
    np.testing.assert_allclose(actual, pedestrian.compute_msmf_clbp(create_texture(size), 2), atol=0.01)


def test_flat_chips_have_equal_features():
    chips = np.arange(256, dtype=np.uint8).repeat(20 * 12).reshape(256, 20, 12)
    flat = np.eye(30)[8] + np.eye(30)[10 + 2 * 8 + 1]
    assert (CompletedPatterns().describe(chips) == np.tile(flat, 9)).all()


@pytest.mark.parametrize("size", [(4, 30), (30, 513)])
def test_sizes_out_of_range_are_rejected(size):
    with pytest.raises(InputError, match="5 to 512 pixels"):
        features.msmf_clbp(np.zeros(size, np.uint8))


@given(sizes)
def test_hog_fv_matches_reference(vocabulary, size):
    chip = create_texture(size, size[1])
    actual, exact = vocabulary.describe(chip[None])[0], pedestrian.compute_hog_fv(chip, vocabulary)
    # Compared before the root, which magnifies rounding near zero.
    np.testing.assert_allclose(actual * abs(actual), exact * abs(exact), atol=2e-5)


def test_only_the_orderless_vector_discards_position(vocabulary):
    chips = np.zeros((2, 64, 32), np.uint8)
    chips[0, 12:20, 12:20] = chips[1, 44:52, 12:20] = create_texture((8, 8))
    orderless = fit_unsupervised("orderless-hog-fv", create_figure_chips(12)[0])
    assert np.linalg.norm(np.subtract(*orderless.describe(chips))) < 0.01
    assert np.linalg.norm(np.subtract(*vocabulary.describe(chips))) > 0.3


def test_vocabulary_can_be_fitted_to_two_flat_chips():
    chips = np.zeros((2, 8, 8), np.uint8)
    assert np.isfinite(fit_unsupervised("hog-fv", chips).describe(create_texture((8, 8))[None])).all()


def test_concatenation_round_trips_and_is_independent_of_batching():
    chips = create_figure_chips(6)[0]
    fused = fit_unsupervised("msmf-clbp+hog-fv", chips)
    loaded = registry.load_descriptor(fused.name, fused.to_dict())
    assert loaded.count_features((64, 32)) == 750
    assert np.array_equal(fused.describe(chips), [loaded.describe(chip[None])[0] for chip in chips])


@pytest.mark.parametrize("field", ["axes", "offset", "weights", "means", "deviations"])
def test_corrupt_vocabulary_is_rejected(vocabulary, field):
    state = vocabulary.to_dict()
    for corrupt in (state[field][1:], state[field] * np.float32("nan")):
        with pytest.raises(ValueError, match="array"):
            registry.load_descriptor("hog-fv", {**state, field: corrupt})
