"""The behaviour of the contrast finder on simple synthetic scenes."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from irsight.core.boxes import compute_iou
from irsight.finders.base import FinderContext, FinderRequest, find_candidates
from irsight.finders.contrast import ContrastFinder
from irsight.finders.contrast_search import ContrastSearch
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.imaging.pyramid import Pyramid


def create_background(height=120, width=160, seed=0):
    """22 C in hundredths of a kelvin, with a Lepton's noise."""
    return np.random.default_rng(seed).normal(29500, 5, (height, width))


def normalise(image):
    return IntensityNormaliser().apply(image if image.dtype == np.uint8 else image.astype(np.uint16))


def detect_boxes(image, **settings):
    candidates = find_candidates(ContrastFinder(**settings), normalise(image))
    return candidates.boxes[candidates.log_odds >= 0]


def draw_person(shape, centre_x, top, height):
    """Return the temperature above the background: a 34 C face over cooler clothes."""
    contrast, unit = np.zeros(shape), height / 8

    def locate(x, y):
        return round(centre_x + x * unit), round(top + y * unit)

    for side in (-1, 1):
        cv2.line(contrast, locate(side * 0.45, 4), locate(side * 0.7, 7.7), 600, round(unit * 0.65))
        cv2.line(contrast, locate(side * 0.9, 1.6), locate(side * 1.4, 4), 700, round(unit * 0.45))
    cv2.rectangle(contrast, locate(-0.85, 1.1), locate(0.85, 4.2), 700, -1)
    cv2.ellipse(contrast, locate(0, 0.6), (round(unit * 0.45), round(unit * 0.6)), 0, 0, 360, 1200, -1)
    return cv2.GaussianBlur(contrast, (0, 0), 0.7)


@pytest.mark.parametrize("shape", [(24, 32), (60, 80), (120, 160), (512, 640)])
def test_an_empty_frame_has_no_target(shape):
    y, x = np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])
    stripes = np.random.default_rng(1).normal(0, 10, shape[1])
    for background in (0, 300 * y, 100 * (y**2 + x**2), -100 * (y**2 + x**2), stripes):
        assert len(detect_boxes(create_background(*shape) + background, polarity="both")) == 0
    assert len(detect_boxes(create_background(*shape) + 900 * (y > 0.2))) == 0
    for level in (0, 128, 255):
        assert len(detect_boxes(np.full(shape, level, np.uint8))) == 0
    assert len(detect_boxes(np.random.default_rng(0).integers(0, 256, shape, np.uint8))) == 0


@pytest.mark.parametrize("contrast", [150, 1200, 20000])
@pytest.mark.parametrize("size", [(2, 2), (3, 3), (6, 5), (9, 14), (40, 8), (25, 25), (45, 70), (110, 100)])
def test_an_object_of_any_size_gets_one_exact_box(size, contrast):
    image = create_background()
    image[11 : 11 + size[1], 23 : 23 + size[0]] += contrast
    assert detect_boxes(image).tolist() == [[23, 11, *size]]


@pytest.mark.parametrize("shape", [(60, 80), (120, 160), (512, 640)])
@pytest.mark.parametrize("height_fraction", [0.3, 0.6, 0.97, 1.5, 2.5])
def test_a_person_is_one_box_however_near(shape, height_fraction):
    contrast = draw_person(shape, shape[1] * 0.47, 2, height_fraction * shape[0])
    boxes = detect_boxes(create_background(*shape) + contrast)
    assert len(boxes) == 1
    assert compute_iou(boxes, np.array([cv2.boundingRect((contrast > 300).astype(np.uint8))])) > 0.7


def test_adjacent_targets_are_not_merged():
    image = create_background() + draw_person((120, 160), 50, 20, 80) + draw_person((120, 160), 90, 25, 70)
    image[10:13, 130:133] += 900
    image[10:13, 140:143] += 900
    assert len(detect_boxes(image)) == 4


def test_defective_pixels_are_not_targets():
    image = create_background()
    image[[0, 40, 119], [0, 50, 80]] = 65535
    image[76, 100:102] += 1100
    image[:, 20] += 800
    assert len(detect_boxes(image)) == 0
    image[30:34, 120:124] += 300
    assert detect_boxes(image).tolist() == [[120, 30, 4, 4]]


def test_polarity_and_size_choose_the_targets():
    image = create_background()
    image[20:25, 20:25] += 300
    image[80:85, 30:35] -= 300
    image[40:80, 100:130] += 300
    small, cold, large = [20, 20, 5, 5], [30, 80, 5, 5], [100, 40, 30, 40]
    assert sorted(detect_boxes(image).tolist()) == [small, large]
    assert detect_boxes(image, largest=16).tolist() == [small]
    assert detect_boxes(image, polarity="cold").tolist() == [cold]
    assert sorted(detect_boxes(image, polarity="both").tolist()) == [small, cold, large]


def create_crowd(width, height, step):
    image, truth = create_background(512, 640), []
    for y in range(8, 500 - height, step):
        for x in range(8, 630 - width, step):
            image[y : y + height, x : x + width] += 800
            truth.append([x, y, width, height])
    return image, truth


@pytest.mark.parametrize(("width", "height", "step"), [(3, 3, 25), (6, 6, 25), (10, 24, 50)])
def test_every_target_in_a_crowd_is_found(width, height, step):
    image, truth = create_crowd(width, height, step)
    assert sorted(detect_boxes(image).tolist()) == sorted(truth)


@pytest.mark.parametrize(("step", "is_complete"), [(16, True), (12, False)])
def test_targets_beyond_the_limits_are_counted(step, is_complete):
    image, truth = create_crowd(3, 3, step)
    detector = ContrastFinder().create_detector(512, 640, FinderContext())
    candidates, unexamined, _ = detector.detect(FinderRequest(Pyramid(normalise(image))))
    assert len(truth) >= 1209
    assert (len(candidates) == len(truth)) == is_complete
    assert len(candidates) + unexamined >= len(truth)


def test_tiles_may_run_in_any_order_or_be_skipped():
    grey = normalise(create_crowd(3, 3, 25)[0])
    expected, search = find_candidates(ContrastFinder(), grey), ContrastSearch(512, 640, (False,), 1000)
    search.begin(Pyramid(grey))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(search.scan, reversed(range(search.tile_count))))
    actual, _ = search.finish()
    assert search.tile_count > 2
    assert np.array_equal(actual.boxes, expected.boxes) and np.array_equal(actual.log_odds, expected.log_odds)
    assert np.all(np.diff(actual.log_odds) <= 0)
    search.begin(Pyramid(grey))
    search.scan(search.tile_count - 1)
    assert 0 < len(search.finish()[0]) < len(expected) / 2


def test_settings_are_stored_and_validated():
    finder = ContrastFinder("both", 40)
    assert ContrastFinder.from_dict(finder.to_dict()) == finder
    for state in ({"polarity": "hot", "largest": 40}, {"polarity": "warm", "largest": -1}):
        with pytest.raises(ValueError, match=r"hot|-1"):
            ContrastFinder.from_dict(state)
