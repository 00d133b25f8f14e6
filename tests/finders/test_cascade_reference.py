from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irsight.finders.base import FinderContext, FinderRequest
from irsight.finders.cascade.channels import Band, Channels
from irsight.finders.cascade.refiner import build_inputs, merge_duplicates, order_duplicates_last
from irsight.finders.cascade.search import CascadeSearch, Workspace
from irsight.finders.cascade.trees import SCORE_PER_LOG_ODDS, BoostedTrees
from irsight.finders.tiling import TiledDetector
from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels
from irsight.native.cascade_abi import CHANNEL_COUNT
from tests.reference import cascade as reference
from tests.reference import refiner as reference_refiner

WINDOWS = st.sampled_from([(8, 8), (12, 6), (6, 10)])


def create_texture(random, height, width):
    coarse = cv2.resize(random.uniform(-60, 300, (7, 9)), (width, height), interpolation=cv2.INTER_NEAREST)
    return np.clip(coarse + random.normal(0, random.choice([2, 90]), (height, width)), 0, 255).astype(
        np.uint8
    )


def create_random_trees(random, window=(8, 8)):
    return BoostedTrees(
        window,
        (0, 1),
        random.integers(0, CHANNEL_COUNT * window[0] * window[1], (30, 7), np.int32),
        random.integers(0, 150, (30, 7), np.uint8),
        random.integers(0, 32, (30, 8), np.uint8),
        np.array([19, 24, 30], np.int32),
        np.array([280, 360, 450], np.int32),
        np.ones(3, np.float32),
    )


@given(st.integers(0, 99), st.integers(16, 90), st.integers(16, 200), st.integers(0, 2), WINDOWS)
def test_channels_match_reference(seed, height, width, level, window):
    grey = create_texture(np.random.default_rng(seed), height, width)
    rows, columns = (height >> level) // 4 + 1, (width >> level) // 4 + 1
    band = Band(level, rows // 2, rows - rows // 2, columns, window)
    channels, expected = Channels(band.plane_length), reference.compute_channels(grey, level)
    channels.compute(Pyramid(grey), band)
    offsets = band.compute_offsets(np.arange(CHANNEL_COUNT * window[0] * window[1]), band.plane_length)
    for row in (0, band.row_count - 1):
        for column in (0, columns // 2, columns - 1):
            top, left = (
                reference.PADDING + band.top + row - window[0] // 2,
                reference.PADDING + column - window[1] // 2,
            )
            values = expected[:, top : top + window[0], left : left + window[1]].ravel()
            assert np.array_equal(channels.values[row * band.stride + column + offsets], values)


@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(16, 110), st.integers(16, 160), WINDOWS)
def test_peaks_match_reference(seed, height, width, window):
    random = np.random.default_rng(seed)
    grey, trees = create_texture(random, height, width), create_random_trees(random, window)
    candidates = (
        TiledDetector(CascadeSearch(trees, height, width), FinderContext(), max_candidates=10000)
        .detect(FinderRequest(Pyramid(grey)))
        .candidates
    )
    scores = dict(
        zip(
            map(tuple, candidates.boxes.tolist()), candidates.log_odds * SCORE_PER_LOG_ODDS + 450, strict=True
        )
    )
    assert scores == reference.find_peaks(trees, grey, 0) | reference.find_peaks(trees, grey, 1)


def test_the_pass_rate_of_a_crowded_band_is_limited():
    random = np.random.default_rng(0)
    trees = replace(
        create_random_trees(random),
        rejection_thresholds=np.zeros(3, np.int32),
        max_pass_rates=np.float32([0.1, 0.05, 0.03]),
    )
    search = CascadeSearch(trees, 256, 320)
    search.begin(Pyramid(random.integers(0, 256, (256, 320), np.uint8)))
    assert 0 < search.find_survivors(1, Workspace(search.plane_length)) <= 0.03 * 65 * 81


@given(st.integers(0, 999))
def test_refining_matches_reference(seed):
    random = np.random.default_rng(seed)
    chips, raw = (
        random.integers(0, 256, (30, 8, 12), np.uint8),
        random.normal(0, 2, (30, 8)).astype(np.float32),
    )
    windows = np.hstack([random.uniform(-20, 40, (30, 2)), random.choice([32, 48], (30, 2))]).astype(
        np.float32
    )
    inputs = [
        reference_refiner.build_inputs(chip, window) for chip, window in zip(chips, windows, strict=True)
    ]
    assert np.allclose(build_inputs(chips, windows), inputs, atol=1e-4)
    predictions = raw.copy()
    kernels.decode_predictions(windows, predictions)
    assert np.allclose(predictions, list(map(reference_refiner.decode_prediction, windows, raw)), atol=1e-3)
    kernels.centre_windows(predictions, 8, 12, 1, 3, windows)
    assert np.array_equal(
        windows, [reference_refiner.centre_window(row[1:5], (8, 12), (1, 3)) for row in predictions]
    )
    candidates = merge_duplicates(predictions, (60, 70), seed % 2)
    merged = np.column_stack([candidates.log_odds, candidates.boxes, candidates.classes])
    assert merged == pytest.approx(
        reference_refiner.merge_predictions(predictions, (60, 70), seed % 2), abs=1e-3
    )


@given(st.integers(0, 1000))
def test_duplicate_windows_are_ordered_as_in_the_reference(seed):
    random = np.random.default_rng(seed)
    sides = np.outer(2 ** random.integers(0, 3, 40), [24, 48])
    windows = np.hstack([4 * random.integers(0, 16, (40, 2)) - sides / 2, sides]).astype(np.float32)
    assert (
        order_duplicates_last(windows).tolist()
        == reference_refiner.order_duplicates_last(windows)
        != list(range(40))
    )


def test_people_side_by_side_are_not_merged():
    predictions = np.float32([[3, 10, 10, 12, 20, 1], [2, 17, 10, 12, 20, 1], [1, 11, 11, 12, 20, 1]])
    assert merge_duplicates(predictions, (64, 64), False).log_odds.tolist() == [3, 2]
