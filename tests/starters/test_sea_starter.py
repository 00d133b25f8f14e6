from collections import Counter
from itertools import islice

import numpy as np

import irsight
from irsight.model import Model
from irsight.model.model import PRETRAINED_DIRECTORY
from irsight.simulator import SCENES, generate_demo_frames
from irsight_export.datasets.labelled import load_images
from irsight_export.starters.sea import train_scene_classifier
from irsight_export.starters.sea_frames import simulate_labelled_frames, simulate_scene_chips
from tests.support.pedestrian_images import create_town_image


def test_model_is_small_and_declares_its_simulated_data():
    model = Model.load("sea")
    assert (PRETRAINED_DIRECTORY / "sea.irs").stat().st_size < 3e6
    assert all("simulation" in model.about[stage]["data"] for stage in ("scene", "detector"))
    assert "simulated" in model.summary()


def test_demo_scene_and_targets_are_classified():
    pipeline = irsight.Pipeline.load("sea")
    *_, result = map(pipeline.process, islice(generate_demo_frames(), 20))
    assert result.scene.label == "sea_sky_line"
    assert Counter(target.label for target in result.targets) == {"boat": 2, "buoy": 1, "swimmer": 1}


def test_scenes_of_other_seeds_are_classified():
    chips, labels = simulate_scene_chips(range(100))
    pretrained, small = Model.load("sea").scene, train_scene_classifier(chips[:70], labels[:70])
    assert pretrained.classes == SCENES
    assert np.mean(pretrained.probabilities(chips).argmax(axis=1) == labels) >= 0.93
    assert np.mean(small.probabilities(chips[70:]).argmax(axis=1) == labels[70:]) >= 0.7


def test_every_hotspot_target_is_kept(tmp_path):
    unusual_image = np.random.default_rng(0).normal(29500, 5, (120, 160))
    unusual_image[10:100, 20:50] += 900
    unusual_image[30:36, 100:130:6] = unusual_image[30:36, 101:130:6] = 30500
    images = [
        unusual_image.astype(np.uint16),
        *load_images(simulate_labelled_frames(range(15), tmp_path, video_fraction=0.5)),
    ]
    sea, hotspot = (irsight.Pipeline.load(name, track=False) for name in ("sea", "hotspot"))
    hotspot_boxes = [{tuple(target.box) for target in hotspot.process(image).targets} for image in images]
    assert hotspot_boxes[0] and sum(map(len, hotspot_boxes)) > 10
    for image, boxes in zip(images, hotspot_boxes, strict=True):
        assert boxes <= {tuple(target.box) for target in sea.process(image).targets}


def test_land_frames_have_no_scene():
    pipeline = irsight.Pipeline.load("sea", track=False)
    assert [pipeline.process(create_town_image(seed)).scene for seed in range(5)] == [None] * 5
    assert pipeline.process(next(generate_demo_frames())).scene is not None
