import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from irsight.native import kernels
from tests.reference import regions as reference


@given(st.integers(0, 2**32 - 1))
def test_locate_anchors_matches_reference(seed):
    rng = np.random.default_rng(seed)
    anchors = np.hstack([rng.uniform(5, 95, (30, 2)), rng.uniform(2, 12, (30, 2))])
    regions = [rng.uniform(5, 95, (point_count, 2)) for point_count in (2, 3, 7, 2)]
    sides = np.empty((len(anchors), len(regions)), np.uint8)
    kernels.locate_anchors(anchors, np.vstack(regions), np.int32([0, 2, 5, 12, 14]), 100, 100, sides)
    distances = [[reference.locate_anchor(anchor, points) for points in regions] for anchor in anchors]
    np.testing.assert_array_equal(sides, np.digitize(distances, [-1, 0, 1]))
