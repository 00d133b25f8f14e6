import numpy as np
import pytest

from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.augmentation import AugmentationSettings
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.sampler import AnchorTable, CropSampler
from irsight_export.training.detector.scales import ScaleSettings, infer_scales

GEOMETRIC_ONLY = AugmentationSettings(
    max_rotation_deg=0,
    quarter_turn_probability=0.5,
    low_resolution_probability=0,
    equalise_probability=0,
    invert_probability=0,
    photometric_strength=0,
)
PYRAMID = ScaleSettings((400, 300), (400, 300), level_count=3)


def create_sample(x, y, width, height):
    image = np.full((300, 400), 128, np.uint8)
    image[y : y + height, x : x + width] = 228
    return Sample(image, np.float32([[x, y, width, height]]), np.zeros(1, int), np.zeros(1, bool))


@pytest.mark.parametrize("box", [(30, 40, 14, 26), (380, 270, 20, 30), (150, 40, 90, 220)])
def test_boxes_follow_their_targets_at_every_level(box):
    sampler, rng = (
        CropSampler([([create_sample(*box)], 1)], 160, PYRAMID, GEOMETRIC_ONLY),
        np.random.default_rng(0),
    )
    crops = [crop for crop in (sampler.draw_crop(rng) for _ in range(40)) if len(crop.target_boxes)]
    assert len(crops) > 25
    for crop in crops:
        rows, columns = np.nonzero(crop.image > 178)
        x, y, width, height = crop.target_boxes[0]
        expected = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert np.allclose([x, y, x + width, y + height], expected, atol=1)
        assert max(width, height) <= 1.25 * PYRAMID.max_box_size


def test_mined_crop_ignores_only_the_centre_of_an_oversize_target():
    sampler = CropSampler([([create_sample(150, 40, 90, 220)], 1)], 160, PYRAMID, GEOMETRIC_ONLY)
    crop = sampler.draw_crop(
        np.random.default_rng(0), AnchorTable(np.array([[0, 195, 150, 1.0]]), np.ones(1))
    )
    assert crop.ignored.tolist() == [True]
    assert crop.boxes[0, 2:].prod() < 0.5 * np.count_nonzero(crop.image > 178)


@pytest.mark.parametrize(
    ("frame_size", "box_sizes", "expected"),
    [
        ((640, 512), (12, 100), ((640, 512), 1)),
        ((640, 512), (12, 280), ((640, 512), 3)),
        ((160, 128), (12, 40), ((320, 256), 1)),
        ((160, 128), (40, 60), ((160, 128), 1)),
    ],
)
def test_working_size_and_level_count_follow_the_boxes(frame_size, box_sizes, expected):
    boxes = np.float32([[0, 0, 8, size] for size in box_sizes])
    scales = infer_scales([LabelledFrame("a", "a", 0, boxes, np.zeros(2, int), size=frame_size)] * 20, None)
    assert (scales.min_frame_size, scales.level_count) == expected
