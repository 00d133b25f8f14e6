"""Wu et al., section 4.2.4: cost-aware FSDE against all bins and against random bins of equal time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import thread_time
from timeit import repeat

import numpy as np

from irsight.features.local_patterns import LocalPatterns
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.datasets.grouping import infer_groups
from irsight_export.datasets.splits import sample_balanced_rows
from irsight_export.selection.pattern_costs import PatternCosts
from irsight_export.training.classifier.train import FeatureExtractor, fit_head, select_bins
from irsight_export.training.recogniser.examples import create_chips
from irsight_export.training.recogniser.mining import mine_examples
from profiles.papers.aerial_chips import read_aerial_chips
from profiles.papers.results import Setup, Table, format_mean

BIN_COUNT = 144
HEADS = ("chi2-nn", "mlp")
_MAX_TRIALS = 5
_MAX_HARBOUR_CHIPS = 1600

Split = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Chips, labels and groups."""


def read_pedestrian_split(data: Path, split: str) -> Split:
    directories = ClassDirectories.find(data / "pedestrian-chips" / split)
    chips = directories.read_chips((64, 32), IntensityNormaliser())
    return chips, directories.labels, infer_groups(chips, directories.labels, directories.list_clip_names())


def read_harbour_split(data: Path, split: str) -> Split:
    """Return the `ground` model's true and false detections of people, in equal numbers if there are enough."""
    examples = mine_examples(read_dataset(data / "harbour", split=split), Model.load("ground"))
    labels = np.array([example.label != "background" for example in examples], int)
    rows = sample_balanced_rows(labels, _MAX_HARBOUR_CHIPS, 0)
    groups = np.array([int(examples[row].clip_name) for row in rows])
    return create_chips([examples[row] for row in rows], 1)[0], labels[rows], groups


def read_aerial_split(data: Path, split: str) -> Split:
    chips = read_aerial_chips(data, split)
    return chips.pixels, chips.labels, chips.frame_indices


DATA_SETS = {
    "pedestrian-chips": read_pedestrian_split,
    "harbour": read_harbour_split,
    "aerial": read_aerial_split,
}


def sample_random_bins(costs: PatternCosts, max_time: float, seed: int) -> np.ndarray:
    """Return `BIN_COUNT` random bins, from random radii, groups and regions, that take about `max_time`.

    Bins drawn from everywhere would need every radius and group, and so take as long as all of them.
    """
    random, candidates = np.random.default_rng(seed), []
    for _ in range(20):
        pool = np.arange(4608)
        while pools := [subset for subset in costs.list_removals(pool) if len(subset) >= 2 * BIN_COUNT]:
            pool = pools[random.integers(len(pools))]
            candidates.append(np.sort(random.permutation(pool)[:BIN_COUNT]).astype(np.int32))
    return min(candidates, key=lambda bins: abs(costs.estimate_time(bins) - max_time))


def run_comparison(setup: Setup) -> Iterator[Table]:
    patterns, rows = LocalPatterns(), []
    for name, read_split in DATA_SETS.items():
        training, (chips, labels, _) = read_split(setup.data, "train"), read_split(setup.data, "val")
        costs, classes = PatternCosts(patterns, chips.shape[1:]), list(map(str, np.unique(labels)))
        errors, times = defaultdict(list), defaultdict(list)
        for seed in range(min(setup.trial_count, _MAX_TRIALS)):
            selected = select_bins(patterns, *training, BIN_COUNT, seed)
            assert selected.bins is not None
            random_bins = sample_random_bins(costs, costs.estimate_time(selected.bins), seed)
            for method, bins in (
                ("all 4608", np.arange(4608)),
                ("FSDE", selected.bins),
                ("random", random_bins),
            ):
                describe = partial(patterns.describe_bins, chips[:256], bins)
                times[method].append(min(repeat(describe, timer=thread_time, number=1, repeat=9)))
                extractor = FeatureExtractor(patterns, bins.astype(np.int32))
                # With all bins, the heads take most of the script's time, and vary little with the seed.
                for head in HEADS if len(bins) == BIN_COUNT or not seed else ():
                    classifier = fit_head(extractor, *training, classes, head=head, seed=seed)
                    errors[method, head].append(
                        100 * np.mean(classifier.probabilities(chips).argmax(axis=1) != labels)
                    )
        for method, values in times.items():
            speed_up = np.mean(np.divide(times["all 4608"], values))
            rows.append(
                [
                    f"`{name}`",
                    method,
                    f"{speed_up:.1f}x",
                    *(format_mean(errors[method, head]) for head in HEADS),
                ]
            )
    yield Table(
        "selection",
        ["Chips", "Bins", "Speed of the features", *(f"Error %, `{head}`" for head in HEADS)],
        rows,
    )
