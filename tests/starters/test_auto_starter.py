import numpy as np

from irsight.model import Model
from irsight.model.model import PRETRAINED_DIRECTORY
from irsight.simulator import SeaCamera
from irsight_export.starters import auto
from irsight_export.starters.auto_frames import FrameSource, augment_frames, simulate_cloud_source
from tests.support.pedestrian_images import create_town_image


def test_model_is_small_and_credits_its_data():
    model = Model.load("auto")
    assert model.classes == auto.VIEWPOINTS and "HIT-UAV" in model.about["scene"]["credit"]
    assert (PRETRAINED_DIRECTORY / "auto.irs").stat().st_size < 400_000


def test_generated_frames_get_their_viewpoint():
    classifier = Model.load("auto").scene
    images = {
        "sea": [SeaCamera(seed, "sea_sky_line").shot(0).frame.image for seed in range(10)],
        "aerial": list(map(create_town_image, range(5))),
        "sky": simulate_cloud_source(10, seed=1).images,
    }
    recalls = [np.mean([classifier.classify(image)[0] == name for image in images[name]]) for name in images]
    assert min(recalls) >= 0.7


def test_augmentation_is_deterministic_and_keeps_the_groups():
    source = FrameSource("ground", list(map(create_town_image, range(4))), np.array([0, 0, 1, 1]))
    (first, groups), (second, _) = (augment_frames(source, 8, seed=3) for _ in range(2))
    assert (first.shape, first.dtype, groups.tolist()) == ((8, 256, 256), np.uint8, [0] * 4 + [1] * 4)
    assert np.array_equal(first, second) and len(np.unique(first, axis=0)) == 8
