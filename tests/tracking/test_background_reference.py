import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from irsight.native import kernels
from tests.reference import background as reference

seeds, sizes = st.integers(0, 2**32 - 1), st.integers(16, 70)


@given(seeds, sizes, sizes)
def test_comparison_and_update_match_reference(seed, height, width):
    rng, shape = np.random.default_rng(seed), (height, width)
    mean, deviation = (
        rng.uniform(40, 160, shape).astype(np.float32),
        rng.uniform(0, 5, shape).astype(np.float32),
    )
    image = (1.2 * mean + rng.normal(5, 12, shape)).clip(0, 255).astype(np.uint8)
    foreground, is_frozen = (rng.random((2, *shape)) < 0.2).astype(np.uint8)
    fit = np.empty(3)
    kernels.compare_background(image, mean, foreground, fit)
    np.testing.assert_allclose(fit, reference.compare_background(image, mean, foreground), atol=1e-2)
    expected = reference.update_background(image, is_frozen, *fit[:2].tolist(), 0.1, mean, deviation)
    kernels.update_background(image, is_frozen, fit, 0.1, mean, deviation, foreground)
    np.testing.assert_allclose([mean, deviation, foreground], expected, atol=1e-3)


@given(seeds, sizes, sizes)
def test_box_and_cell_sums_match_reference(seed, height, width):
    rng = np.random.default_rng(seed)
    boxes = np.hstack([rng.integers(0, 16, (3, 2)), rng.integers(1, 60, (3, 2))])
    mask, expected = np.zeros((2, height, width), np.uint8)
    slices = [np.s_[y : y + box_height, x : x + box_width] for x, y, box_width, box_height in boxes]
    expected[slices[0]] = 1
    kernels.fill_boxes(np.float32(2 * boxes[:1]), 0.5, mask)
    np.testing.assert_array_equal(mask, expected)
    coverage = np.empty(3, np.float32)
    kernels.measure_coverage(np.float32(boxes), 1.0, mask, coverage)
    np.testing.assert_allclose(coverage, [mask[region].mean() for region in slices], atol=1e-6)
    padded = np.pad(mask, ((0, -height % 16), (0, -width % 16)))
    expected = padded.reshape(len(padded) // 16, 16, -1, 16).sum(axis=(1, 3)).clip(max=255)
    counts = np.empty(expected.shape, np.uint8)
    kernels.count_cell_pixels(mask, 16, np.empty(width, np.uint8), counts)
    np.testing.assert_array_equal(counts, expected)
