import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.outputs.tone_mapping import ToneMapper


def create_scene():
    """A gradient of 3 K in centikelvin."""
    return np.tile(np.linspace(29000, 29300, 160), (120, 1))


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("outlier_value", [5000, 60000])
@pytest.mark.parametrize("outlier_rows", [1, 6, 40])
def test_extreme_object_leaves_the_scene_most_of_the_range(dtype, outlier_value, outlier_rows):
    image = create_scene()
    image[:outlier_rows] = outlier_value
    scene_row = ToneMapper().apply(Frame(image.astype(dtype)))[-1].astype(int)
    assert np.ptp(scene_row) > 150 and (np.diff(scene_row) >= 0).all()


def test_noise_of_a_flat_scene_is_not_amplified_to_the_full_range():
    image = np.random.default_rng(0).integers(8000, 8005, (120, 160), np.uint16)
    assert np.ptp(ToneMapper().apply(Frame(image))) < 30


def test_non_finite_pixels_are_tolerated():
    image = create_scene().astype(np.float32)
    image[0, :3] = np.nan, np.inf, -np.inf
    assert ToneMapper().apply(Frame(image))[0, :3].tolist() == [0, 255, 0]
    assert not ToneMapper().apply(Frame(np.full((16, 16), np.nan, np.float32))).any()


def test_curve_adapts_gradually_in_video_and_at_once_after_a_cut():
    image = create_scene().astype(np.uint16)
    levels = []
    for cut in (False, True):
        mapper = ToneMapper()
        first = mapper.apply(Frame(image))
        levels.append(int(mapper.apply(Frame(image + 60, 1, 0.03, cut=cut))[0, 80]) - int(first[0, 80]))
    assert levels[0] > 30 and levels[1] == 0
