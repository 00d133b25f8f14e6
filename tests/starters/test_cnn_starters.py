from dataclasses import replace

import numpy as np
import pytest

from irsight import Pipeline
from irsight.core.boxes import compute_iou
from irsight.model import Model
from irsight.simulator.backgrounds import render_background
from irsight.simulator.compositing import AERIAL_VIEW, GROUND_VIEW, composite_objects
from irsight.simulator.sprite_bank import SpriteBank


@pytest.mark.parametrize(
    ("name", "view", "size"), [("ground", GROUND_VIEW, (320, 256)), ("aerial", AERIAL_VIEW, (640, 512))]
)
def test_starter_detects_rendered_people(name, view, size):
    view = replace(view, person_height_px=(30, 45), class_weights=(1, 0, 0), occlusion_probability=0)
    rng, bank, pipeline = np.random.default_rng(0), SpriteBank(999), Pipeline.load(name, track=False)
    is_found = []
    for _ in range(8):
        image, boxes, _, ignored = composite_objects(render_background(rng, size), rng, bank, view)
        people = [target.box for target in pipeline.process(image).targets if target.label == "person"]
        is_found.extend(
            compute_iou(boxes[~ignored], np.reshape(people, (-1, 4))).max(axis=1, initial=0) > 0.3
        )
    assert len(is_found) > 20 and np.mean(is_found) > 0.4


def test_sky_starter_labels_a_target_without_a_track_history_unknown():
    y, x = np.mgrid[:256, :320]
    image = 60 + 0.2 * y + 120 * np.exp(-(((x - 150) / 3) ** 2) - ((y - 90) / 1.5) ** 2)
    image += np.random.default_rng(0).normal(0, 1, image.shape)
    (target,) = Pipeline(Model.load("sky"), track=False).process(image.astype(np.uint8)).targets
    assert target.label == "unknown"
    assert np.add(target.box[:2], np.divide(target.box[2:], 2)) == pytest.approx((150, 90), abs=4)
