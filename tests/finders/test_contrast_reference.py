import cv2
import numpy as np
import pytest

from irsight.finders import contrast_search
from irsight.finders.base import find_candidates
from irsight.finders.contrast import ContrastFinder
from irsight.imaging.pyramid import Pyramid
from irsight.native import kernels
from tests.reference import contrast as reference


def create_cluttered_image(seed, shape):
    random = np.random.default_rng(seed)
    image = cv2.resize(random.normal(70, 8, (5, 5)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    for _ in range(9):
        centre, axes = random.integers(shape[::-1]), (min(shape) / 3) ** random.random(2)
        cv2.ellipse(
            image, centre.tolist(), axes.astype(int).tolist(), 20, 0, 360, random.uniform(100, 240), -1
        )
    return (cv2.GaussianBlur(image, (0, 0), 0.7) + random.normal(0, 2, shape)).clip(0, 255).astype(np.uint8)


def list_seeds(search, tile, grey, capacity):
    seeds = np.empty((capacity, 4), np.int32)
    levels = Pyramid(grey).get_levels()
    count = kernels.find_seeds(grey, levels, tile.bands, search.peaks[0], *tile.response_scratch, seeds)
    return seeds[:count].tolist(), count


@pytest.mark.parametrize("shape", [(16, 16), (17, 203), (60, 80), (121, 159), (150, 19), (192, 256)])
@pytest.mark.parametrize("tile_pixels", [1 << 17, 5000])
def test_the_finder_matches_the_reference(shape, tile_pixels, monkeypatch):
    monkeypatch.setattr(contrast_search, "TILE_PIXELS", tile_pixels)
    grey = create_cluttered_image(tile_pixels + shape[0], shape)
    search = contrast_search.ContrastSearch(*shape, (False,), 1000)
    candidates = find_candidates(ContrastFinder(), grey)
    images, regions = reference.build_levels(grey, len(search.peaks[0])), []
    for tile in search.tiles:
        seeds, _ = list_seeds(search, tile, grey, len(tile.seeds))
        expected = [reference.find_seeds(images[level], level, *rows) for level, *rows in tile.bands.tolist()]
        assert set(map(tuple, seeds)) == set().union(*expected)
        regions += reference.grow_regions(images, seeds)
    scores = dict(zip(map(tuple, candidates.boxes.tolist()), candidates.log_odds.tolist(), strict=True))
    assert scores == pytest.approx(reference.merge_regions(regions), abs=1e-3)
    assert scores or shape == (16, 16)


def test_a_full_heap_keeps_the_highest_ranking_seeds_and_counts_all():
    grey = create_cluttered_image(0, (192, 256))
    search = contrast_search.ContrastSearch(*grey.shape, (False,), 1000)
    (all_seeds, _), (kept_seeds, count) = (list_seeds(search, search.tiles[0], grey, n) for n in (999, 7))
    assert count == len(all_seeds) > 20
    assert [seed[3] for seed in kept_seeds] == sorted((seed[3] for seed in all_seeds), reverse=True)[:7]
