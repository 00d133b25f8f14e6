"""A stored network is validated before any kernel sees it."""

import numpy as np
import pytest

from irsight import InputError
from irsight.finders.base import find_candidates
from irsight.finders.cnn import CnnFinder
from irsight.model import Model
from irsight.model.archive import read_archive, write_archive
from irsight.model.score_fusion import ScoreFusion
from tests.reference.convolution import create_finder, create_network


@pytest.fixture(scope="module")
def finder():
    return create_finder(min_frame_size=(8, 8), pixels_per_metre=20.0)


@pytest.fixture
def path(tmp_path, finder):
    Model(finder=finder, decision=ScoreFusion(("person", "car"))).save(tmp_path / "model.irs")
    return tmp_path / "model.irs"


def test_a_saved_finder_gives_the_same_candidates(path, finder):
    loaded = Model.load(path).finder
    grey = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    assert find_candidates(loaded, grey).boxes.tolist() == find_candidates(finder, grey).boxes.tolist() != []
    assert loaded.pixels_per_metre == 20


@pytest.mark.parametrize(
    ("index", "key", "value"),
    [
        (1, "source", 2),
        (1, "source", -1),
        (1, "source", 1.0),
        (1, "source", 0),
        (1, "stride", 3),
        (1, "stride", 0),
        (1, "stride", 4),
        (1, "kind", "pooling"),
        (1, "groups", 2),
        (1, "weights", np.zeros((16, 8, 3, 3), np.int16)),
        (1, "weights", np.zeros((16, 8, 3, 2), np.int8)),
        (1, "weights", np.zeros((16, 8, 9, 9), np.int8)),
        (1, "weights", np.zeros((16, 8, 0, 0), np.int8)),
        (1, "weights", np.zeros((0, 8, 3, 3), np.int8)),
        (1, "weights", np.full((16, 8, 3, 3), -128, np.int8)),
        (1, "weights", [1, 2]),
        (1, "bias", np.zeros(15, np.int32)),
        (1, "bias", np.full(16, 2**30, np.int32)),
        (1, "multipliers", np.full(16, np.nan, np.float32)),
        (1, "multipliers", np.full(16, 1e9, np.float32)),
        (11, "addend", 0),
        (11, "addend", 4),
        (11, "addend", 12),
    ],
)
def test_a_malformed_layer_is_rejected(path, index, key, value):
    manifest = read_archive(path)
    manifest["finder"]["settings"]["network"]["layers"][index][key] = value
    write_archive(path, manifest)
    with pytest.raises(InputError, match="is damaged or not a model"):
        Model.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"network": {"layers": []}},
        {"decoding": {"class_count": 3}},
        {"decoding": {"class_count": 2, "shuffle": 0}},
        {"decoding": {"class_count": 2, "size_scale": float("inf")}},
        {"min_frame_size": [10**6, 10**6]},
        {"min_frame_size": [1280, 1024]},
        {"level_count": 99},
        {"box_size_band": [50, 20]},
        {"pixels_per_metre": 0},
    ],
)
def test_malformed_settings_are_rejected(finder, change):
    with pytest.raises(ValueError):
        CnnFinder.from_dict(finder.to_dict() | change)


def test_a_network_that_would_exhaust_memory_is_rejected():
    with pytest.raises(ValueError, match="values per pixel"):
        create_network([(0, 100, 1, 1), (1, 8, 1, 1)])
