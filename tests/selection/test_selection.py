import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from irsight.features.local_patterns import LocalPatterns
from irsight_export.datasets.grouping import infer_groups
from irsight_export.datasets.splits import assign_folds, generate_splits
from irsight_export.selection.evolution import compute_distribution_factors, repair_duplicates
from irsight_export.selection.fitness import compute_neighbour_error
from irsight_export.selection.fsde import Fsde
from irsight_export.selection.pattern_costs import PatternCosts


def create_planted_features(informative, total=80):
    labels = np.arange(160) % 2
    features = np.random.default_rng(0).uniform(1, 2, (160, total))
    features[:, informative] += 0.45 * labels[:, None]
    return features, labels


@pytest.mark.parametrize("shortlist", [None, 1.25])
def test_fsde_finds_informative_bins_deterministically(shortlist):
    informative = [3, 17, 18, 40, 61, 79]
    first, second = (
        Fsde(6, shortlist=shortlist, random_state=1).fit(*create_planted_features(informative))
        for _ in range(2)
    )
    assert len(set(first.bins_)) == 6
    assert len(set(first.bins_) & set(informative)) >= 4  # chance gives 0.45
    assert first.bins_.tolist() == second.bins_.tolist()
    assert first.errors_ == sorted(first.errors_, reverse=True)


def test_fsde_is_a_pipeline_step():
    features, labels = create_planted_features([0, 1, 2, 3])
    pipeline = make_pipeline(Fsde(4, generations=5, random_state=0), SVC()).fit(features, labels)
    assert pipeline[0].transform(features).shape == (160, 4)
    assert pipeline.score(features, labels) > 0.85
    assert Fsde(500).fit(features, labels).get_support().all()


@pytest.mark.parametrize(("radius", "groups"), [(1, {0, 1}), (3, {1, 4})])
def test_selection_keeps_the_informative_groups_and_halves_the_time(radius, groups):
    patterns = LocalPatterns()
    layout, costs = patterns.get_layout(), PatternCosts(patterns, (32, 32))
    is_informative = (layout["radius"] == radius) & np.isin(layout["group"], list(groups))
    features, labels = create_planted_features(np.flatnonzero(is_informative)[::40], len(layout))
    bins = Fsde(40, costs=costs, generations=3, random_state=0).fit(features, labels).bins_
    assert np.isin(bins, np.flatnonzero(is_informative)[::40]).sum() >= 15
    assert costs.estimate_time(bins) < costs.estimate_time(np.arange(len(layout))) / 2


def test_time_rises_with_the_radius_the_groups_and_the_rows():
    patterns = LocalPatterns()
    layout, costs = patterns.get_layout(), PatternCosts(patterns, (64, 64))
    is_centre, is_first_pair = layout["region"] == 4, layout["group"] < 2
    masks = [
        (layout["radius"] == 1) & is_centre,
        (layout["radius"] == 3) & is_centre & is_first_pair,
        (layout["radius"] == 3) & is_centre,
        layout["radius"] == 3,
    ]
    assert np.all(np.diff([costs.estimate_time(np.flatnonzero(mask)) for mask in masks]) > 0)


def test_distribution_factors_match_a_worked_example():
    masks = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool)
    expected = np.array([1 + 0.5 + 1.55, 1 + 1 + 1.55 + 0.25, 1 + 0.25, 1 + 0.5])
    np.testing.assert_allclose(compute_distribution_factors(masks, np.array([0.1, 0.3]), 2), expected / 3.8)


def test_repair_replaces_only_duplicates():
    trials = np.array([[2.2, 1.9, 5.0, 2.0]])
    repair_duplicates(trials, np.array([0, 0, 1, 0, 0, 1, 1, 1.0]), np.random.RandomState(0))
    assert (trials[0, 0], trials[0, 2], sorted(trials[0, [1, 3]])) == (2.2, 5.0, [6, 7])


def test_fitness_excludes_neighbours_from_the_same_group():
    random = np.random.default_rng(0)
    groups = np.arange(60).repeat(3)
    features, labels = random.random((60, 20))[groups], groups % 2
    assert compute_neighbour_error(features, labels, assign_folds(labels, groups)) > 0.3


@pytest.mark.parametrize("seed", range(20))
def test_splits_keep_groups_whole_and_train_on_every_class(seed):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(-1, 3 + seed, 60), random.choice(4, 60, p=[0.8, 0.1, 0.07, 0.03])
    for train, test in generate_splits(labels, groups):
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == set(labels)
        assert groups[test].min() >= 0


def test_the_first_split_tests_the_end_of_each_class():
    assert next(generate_splits(np.repeat([0, 1], 10), None))[1].tolist() == [8, 9, 18, 19]


def test_groups_follow_names_and_near_duplicates():
    random = np.random.default_rng(0)
    clips = random.permutation(np.arange(8).repeat(5))
    duplicates = (random.integers(20, 230, (8, 12, 12))[clips] + random.integers(-3, 4, (40, 12, 12))).astype(
        np.uint8
    )
    noise = random.integers(0, 256, duplicates.shape, np.uint8)
    for chips, names in ((duplicates, ["frame"] * 40), (noise, [f"clip{clip}" for clip in clips])):
        groups = infer_groups(chips, np.zeros(40, int), names)
        np.testing.assert_array_equal(groups[:, None] == groups, clips[:, None] == clips)
