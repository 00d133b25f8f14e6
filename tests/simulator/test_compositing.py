from dataclasses import replace

import numpy as np
import pytest

from irsight.simulator.backgrounds import render_background
from irsight.simulator.compositing import AERIAL_VIEW, CLASSES, GROUND_VIEW, composite_objects
from irsight.simulator.shapes.people import build_person
from irsight.simulator.shapes.postures import POSTURES
from irsight.simulator.sprite import rasterise_shape
from irsight.simulator.sprite_bank import SpriteBank

BANK = SpriteBank(0, size=12)
BACKGROUND = np.full((120, 160), 90, np.uint8)


def test_output_depends_only_on_the_seeds():
    used_bank = SpriteBank(0, size=12)
    composite_objects(BACKGROUND, np.random.default_rng(9), used_bank)
    first, second = (
        composite_objects(BACKGROUND, np.random.default_rng(1), bank)
        for bank in (used_bank, SpriteBank(0, size=12))
    )
    assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))
    assert (BACKGROUND == 90).all()


@pytest.mark.parametrize("settings", [GROUND_VIEW, AERIAL_VIEW])
def test_every_changed_pixel_is_near_a_box_without_clutter(settings):
    settings, rng, box_count = (
        replace(settings, clutter_count=(0, 0), occlusion_probability=0),
        np.random.default_rng(0),
        0,
    )
    for _ in range(25):
        image, boxes, _, ignored = composite_objects(BACKGROUND, rng, BANK, settings)
        unexplained = np.abs(image.astype(int) - 90) > 70
        for (x, y, width, height), is_ignored in zip(boxes.astype(int), ignored, strict=True):
            assert 0 <= x < x + width <= 160 and 0 <= y < y + height <= 120
            assert is_ignored or (image[y : y + height, x : x + width] != 90).any()
            unexplained[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4] = False
        assert not unexplained[2:-2, 2:-2].any()
        box_count += len(boxes)
    assert box_count > 50


@pytest.mark.parametrize("class_index", range(len(CLASSES)))
def test_class_weights_select_the_labels(class_index):
    settings = replace(
        GROUND_VIEW, class_weights=tuple(np.eye(3)[class_index]), group_count=(30, 30), clutter_count=(0, 0)
    )
    labels = composite_objects(BACKGROUND, np.random.default_rng(0), BANK, settings)[2]
    assert (labels == class_index).mean() > 0.8


def test_clutter_has_no_box_and_existing_boxes_under_it_become_ignored():
    settings = replace(GROUND_VIEW, group_count=(0, 0), clutter_count=(6, 6), person_height_px=(60, 60))
    grid = np.array([(x, y, 4, 4) for x in range(0, 160, 4) for y in range(0, 120, 4)], np.float32)
    image, boxes, labels, ignored = composite_objects(
        BACKGROUND, np.random.default_rng(3), BANK, settings, grid, np.full(len(grid), 7)
    )
    assert np.array_equal(boxes[: len(grid)], grid) and (labels[: len(grid)] == 7).all()
    is_unchanged = np.array([(image[y : y + 4, x : x + 4] == 90).all() for x, y, _, _ in grid.astype(int)])
    assert ignored[: len(grid)].any() and is_unchanged.any()
    assert not ignored[: len(grid)][is_unchanged].any()


@pytest.mark.parametrize(("cool_probability", "sign"), [(0, 1), (1, -1)])
def test_people_are_warmer_or_cooler_than_the_background(cool_probability, sign):
    settings = replace(
        AERIAL_VIEW, cool_probability=cool_probability, group_count=(9, 9), clutter_count=(0, 0)
    )
    image = composite_objects(BACKGROUND, np.random.default_rng(0), BANK, settings)[0]
    assert np.sign(image.mean() - 90) == sign


@pytest.mark.parametrize("posture", POSTURES)
def test_postures_have_human_heights(posture):
    rng = np.random.default_rng(0)
    sprite = rasterise_shape(build_person(rng, posture), 0, 0, rng)
    height_m = sprite.materials.any(axis=1).sum() / sprite.pixels_per_metre
    minimum, maximum = {"lying": (0.2, 0.9), "sitting": (0.8, 1.5), "crouching": (0.8, 1.6)}.get(
        posture, (1.5, 2)
    )
    assert minimum < height_m < maximum


def test_backgrounds_are_seeded_and_have_structure():
    first, second = (render_background(np.random.default_rng(2), (96, 64)) for _ in range(2))
    assert (first.shape, first.dtype) == ((64, 96), np.uint8)
    assert np.array_equal(first, second) and first.std() > 5
