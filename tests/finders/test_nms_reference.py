import numpy as np
import pytest

from irsight.finders.nms import NonMaximumSuppressor
from tests.reference import cnn as reference


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("thresholds", [(0.5, 0.7), (0.3, 1.0), (0.5, 0.7, 0.8)])
def test_suppression_matches_the_reference(seed, thresholds):
    rng = np.random.default_rng(seed)
    rows = rng.uniform([0, 0, 15, 15, 0.1, 0, 0], [60, 60, 30, 30, 1, 3, 1], (300, 7)).astype(np.float32)
    rows[:, 4:6] = np.round(rows[:, 4], 1)[:, None] * [1, 0] + np.floor(rows[:, 5:6]) * [
        0,
        1,
    ]  # with tied scores
    merged, omitted_count = NonMaximumSuppressor(*rows.shape, limit=300).suppress(rows, *thresholds)
    assert omitted_count == 0 and 10 < len(merged) < 280
    assert merged == pytest.approx(reference.suppress_overlaps(rows, *thresholds), abs=1e-3)


def test_overlapping_boxes_become_their_score_weighted_mean():
    rows = np.float32([[2, 0, 10, 10, 0.25, 0], [0, 0, 10, 10, 0.75, 0], [0, 0, 10, 10, 0.5, 1]])
    merged, _ = NonMaximumSuppressor(3, 6, limit=3).suppress(rows, 0.5)
    assert merged.tolist() == [[0.5, 0, 10, 10, 0.75, 0], [0, 0, 10, 10, 0.5, 1]]


def test_boxes_beyond_the_limit_are_counted():
    rows = np.float32([[20 * index, 0, 10, 10, index / 10, 0] for index in range(10)])
    merged, omitted_count = NonMaximumSuppressor(10, 6, limit=3).suppress(rows, 0.5)
    assert (merged[:, 0].tolist(), omitted_count) == ([180, 160, 140], 7)


def test_too_many_rows_are_rejected():
    with pytest.raises(ValueError, match="do not fit"):
        NonMaximumSuppressor(2, 6, limit=3).suppress(np.zeros((3, 6), np.float32), 0.5)
