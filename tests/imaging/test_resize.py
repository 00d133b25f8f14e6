import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight.imaging.resize import resize_image
from tests.reference import gradients

sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))


@given(sizes, sizes)
def test_matches_reference_window_means(source, target):
    image = np.random.default_rng(0).integers(0, 256, source, dtype=np.uint8)
    assert abs(resize_image(image, target) - gradients.resize(image, target)).max() <= 3


@given(sizes, sizes, st.sampled_from([0, 1, 127, 254, 255]))
def test_flat_stays_flat(source, target, level):
    assert (resize_image(np.full(source, level, np.uint8), target) == level).all()


def test_known_values():
    assert resize_image(np.array([[0, 100, 200, 40]], np.uint8), (1, 2)).tolist() == [[50, 120]]
    assert resize_image(np.array([[0], [100]], np.uint8), (4, 1)).ravel().tolist() == [0, 25, 75, 100]


def test_fine_stripes_do_not_alias():
    stripes = np.tile(np.array([0, 0, 240], np.uint8), (30, 100))
    assert abs(resize_image(stripes, (10, 20)).astype(int) - 80).max() <= 2


def test_non_contiguous_input():
    image = np.random.default_rng(0).integers(0, 256, (40, 40), dtype=np.uint8)[::2, 3:30].T
    assert np.array_equal(resize_image(image, (9, 9)), resize_image(image.copy(), (9, 9)))


@pytest.mark.parametrize(("shape", "size"), [((0, 4), (2, 2)), ((4, 4), (0, 2)), ((4, 4, 3), (2, 2))])
def test_invalid_shapes_are_rejected(shape, size):
    with pytest.raises(ValueError, match="cannot resize"):
        resize_image(np.zeros(shape, np.uint8), size)
