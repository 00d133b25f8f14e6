"""The whole CNN finder against the NumPy implementation."""

from dataclasses import replace

import numpy as np
import pytest

from irsight.finders.base import find_candidates
from irsight.finders.cnn import level
from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels
from tests.reference import cnn as reference
from tests.reference.convolution import create_finder, run_network


@pytest.mark.parametrize(("class_count", "level_count"), [(1, 1), (3, 1), (2, 3)])
def test_candidates_match_the_reference(class_count, level_count):
    grey = np.random.default_rng(0).integers(0, 256, (104, 168), np.uint8)
    finder = create_finder(class_count, min_log_odds=1.0, min_frame_size=(8, 8), level_count=level_count)
    rows = []
    for index in range(level_count):
        image = Pyramid(grey).get_level(index)
        output = run_network(finder.network, image)[: -(-len(image) // 8), : -(-image.shape[1] // 8)]
        side_range = (21 if index else 0, 56 if index < level_count - 1 else np.inf)
        rows.append(reference.decode_cells(output, finder.decoding, 8, grey.shape, 2**index, side_range))
    expected = reference.suppress_overlaps(np.concatenate(rows), 0.5, 0.7, 0.8 if level_count > 1 else np.inf)
    candidates = find_candidates(finder, grey)
    assert len(expected) > 20
    assert candidates.boxes == pytest.approx(expected[:, :4], abs=1e-3)
    assert 1 / (1 + np.exp(-candidates.log_odds)) == pytest.approx(expected[:, 4].clip(0, 1), abs=2e-4)
    assert candidates.classes == pytest.approx(expected[:, 6:], abs=1e-4)


@pytest.mark.parametrize(("offset", "is_limited"), [(-4.0, True), (-1.5, False)])
def test_only_weak_cells_are_limited_in_number(offset, is_limited):
    grey = np.random.default_rng(0).integers(0, 256, (128, 160), np.uint8)
    finder = create_finder(1, min_log_odds=-6.0, min_frame_size=(8, 8))
    head = finder.network.layers[-1]
    head.bias[:4] += (offset / head.multipliers[:4]).astype(np.int32)
    rows = reference.decode_cells(run_network(finder.network, grey), finder.decoding, 8, grey.shape)
    assert len(rows) > 300 and (len(rows) <= 384) == is_limited
    expected = reference.suppress_overlaps(rows, 0.5, 0.7)
    assert find_candidates(finder, grey).boxes == pytest.approx(expected[:, :4], abs=1e-3)


def test_overlapping_windows_give_the_same_candidates_as_one(monkeypatch):
    grey = np.random.default_rng(0).integers(0, 256, (530, 700), np.uint8)
    finder = replace(create_finder(min_log_odds=2.5), max_frame_size=(4096, 4096))
    expected = find_candidates(finder, grey)
    monkeypatch.setattr(level, "MAX_WINDOW_SIDE", 512)
    actual = find_candidates(finder, grey)
    assert len(expected) > 20
    assert sorted(actual.boxes.tolist()) == sorted(expected.boxes.tolist())


@pytest.mark.parametrize("shape", [(40, 70), (2, 5), (0, 0)])
def test_saliency_matches_the_reference(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    boxes, saliencies = (
        np.array([[-2, -2, 9, 6], [10, 10, 3, 3], [60, 30, 40, 40], [90, 0, 5, 5]]),
        np.empty(4),
    )
    kernels.measure_saliency(image, 2 * boxes.astype(np.float32), 0.5, saliencies)
    assert saliencies.tolist() == [
        reference.measure_saliency(image, box) if image.size else 0 for box in boxes
    ]
