from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irsight
from irsight.features import registry
from irsight.features.local_patterns import LocalPatterns
from irsight.features.neighbours import WEIGHT_SCALE, compute_ring_taps
from tests.reference import local_patterns as reference


def create_textured_chip(seed, shape, deviation=25):
    random = np.random.default_rng(seed)
    slope = np.linspace(-40, 40, shape[1])
    return np.clip(random.uniform(0, 255) + slope + random.normal(0, deviation, shape), 0, 255).astype(
        np.uint8
    )


@given(
    name=st.sampled_from(registry.LOCAL_PATTERNS),
    shape=st.tuples(st.integers(7, 50), st.integers(7, 50)),
    alpha=st.floats(0, 0.5),
    beta=st.floats(-0.25, 0.25),
    tau=st.integers(1, 320).map(lambda eighths: eighths / 8),
    seed=st.integers(0, 1000),
)
def test_kernel_matches_reference(name, shape, alpha, beta, tau, seed):
    settings, chip = LocalPatterns(name, alpha, beta, tau), create_textured_chip(seed, shape)
    np.testing.assert_allclose(
        settings.describe(chip[None])[0], reference.compute_local_patterns(chip, settings), 1e-6
    )


@pytest.mark.parametrize("name", registry.LOCAL_PATTERNS)
def test_every_operator_matches_reference_on_extreme_values(name):
    settings = LocalPatterns(name, beta=-0.05)
    chip = np.random.default_rng(0).choice(np.uint8([0, 1, 254, 255, 255]), (20, 23))
    np.testing.assert_allclose(
        settings.describe(chip[None])[0], reference.compute_local_patterns(chip, settings), 1e-6
    )


def test_integer_arithmetic_stays_close_to_the_papers_formulas():
    settings, chip = LocalPatterns(), create_textured_chip(1, (40, 75))
    exact = reference.compute_local_patterns(chip, settings, exact=True)
    assert np.abs(settings.describe(chip[None])[0] - exact).sum() < 0.02 * exact.sum()


def test_feature_counts_match_the_paper():
    def count_features(name, radius):
        return LocalPatterns(name, radii=(radius,), regions=("whole",)).count_features((32, 32))

    assert [count_features("oc-lbp", radius) for radius in (1, 2, 3)] == [32, 64, 96]
    assert [count_features("oc-rltp", radius) for radius in (1, 2, 3)] == [64, 128, 192]
    assert [count_features("scc-oc-rltp", radius) for radius in (1, 2, 3)] == [128, 256, 384]
    assert [count_features("ccltp", radius) for radius in (1, 2, 3)] == [40, 72, 104]
    features = irsight.features.scc_oc_rltp(create_textured_chip(0, (40, 75)))
    assert (features.shape, features.dtype) == ((4608,), np.float32)


def test_one_neighbourhood_matches_a_worked_example():
    # East is 1 and north 2 in the first group; south is 8. The diagonals fall within 20% of the mean.
    chip = np.uint8([[[100, 130, 100], [100, 100, 130], [100, 70, 100]]])
    settings = LocalPatterns("oc-rltp", alpha=0.2, radii=(1,), regions=("whole",))
    assert settings.describe(chip).reshape(2, 2, 16).argmax(axis=2).tolist() == [[3, 0], [8, 0]]


def test_a_flat_chip_is_flat_at_every_grey_level():
    assert all(
        (compute_ring_taps(8 * radius, radius, 9)[:, 1:].sum(axis=1) == WEIGHT_SCALE).all()
        for radius in (1, 2, 3)
    )
    chips = np.arange(256, dtype=np.uint8).repeat(81).reshape(256, 9, 9)
    settings = LocalPatterns(alpha=0)
    assert not settings.describe(chips)[:, settings.get_layout()["code"] > 0].any()


@pytest.mark.parametrize(("beta", "classes"), [(-0.05, 2), (0, 1), (0.05, 0)])
def test_beta_puts_an_average_pixel_in_both_classes_or_neither(beta, classes):
    features = irsight.features.scc_oc_rltp(np.full((16, 16), 90, np.uint8), beta=beta)
    assert features.sum() == pytest.approx(classes * 6 * 2 * 12)


@pytest.mark.parametrize("shape", [(1024, 1024), (7, 1024), (1024, 7)])
def test_counters_do_not_overflow(shape):
    assert irsight.features.scc_oc_rltp(np.full(shape, 255, np.uint8)).sum() == pytest.approx(6 * 2 * 12)


def test_uniform_operators_are_rotation_invariant():
    settings, chip = LocalPatterns("ltp", regions=("whole",)), create_textured_chip(2, (30, 30))
    np.testing.assert_array_equal(*settings.describe(np.stack([chip, np.rot90(chip)])))


@given(name=st.sampled_from(registry.LOCAL_PATTERNS), count=st.integers(1, 300), seed=st.integers(0, 1000))
def test_selected_bins_equal_the_full_columns(name, count, seed):
    settings, chips = (
        LocalPatterns(name),
        np.stack([create_textured_chip(seed + i, (32, 32)) for i in range(3)]),
    )
    bins = np.random.default_rng(seed).permutation(settings.count_features((32, 32)))[: 1 + count**2 // 300]
    np.testing.assert_array_equal(settings.describe_bins(chips, bins), settings.describe(chips)[:, bins])


@given(
    shape=st.tuples(st.integers(7, 70), st.integers(7, 70)),
    regions=st.sets(st.integers(0, 5), min_size=1, max_size=2),
    radii=st.sets(st.integers(1, 3), min_size=1),
)
def test_partial_scans_match_the_full_scan_reference(shape, regions, radii):
    settings, chips = LocalPatterns(), create_textured_chip(0, shape)[None]
    layout = settings.get_layout()
    bins = np.flatnonzero(np.isin(layout["region"], list(regions)) & np.isin(layout["radius"], list(radii)))
    np.testing.assert_array_equal(settings.describe_bins(chips, bins), settings.describe(chips)[:, bins])


def test_raw_counts_and_celsius_give_the_same_features():
    counts = 31000 + 4 * create_textured_chip(3, (64, 32), deviation=3).astype(np.uint16)
    from_counts = irsight.features.scc_oc_rltp(counts)
    assert np.count_nonzero(from_counts) > 500
    assert np.abs(irsight.features.scc_oc_rltp(counts / 64 - 273) - from_counts).mean() < 0.002


def test_threads_and_strided_views_get_the_same_features():
    chips = [create_textured_chip(seed, (128, 256))[:, ::2] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(irsight.features.scc_oc_rltp, chips))
    np.testing.assert_array_equal(threaded, LocalPatterns().describe(np.stack(chips)))


@pytest.mark.parametrize("shape", [(6, 40), (8, 1025), (8, 8, 3), (0, 0)])
def test_invalid_chips_are_rejected(shape):
    with pytest.raises(irsight.InputError):
        irsight.features.scc_oc_rltp(np.zeros(shape, np.uint8))
