"""Wu et al., sections 4.2.1 to 4.2.3 and 4.2.6: the operator family on aerial targets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from irsight.features.local_patterns import LocalPatterns
from irsight.features.pattern_plan import REGIONS
from irsight.features.registry import LOCAL_PATTERNS
from irsight_export.training.classifier.pattern_search import ALPHAS, BETAS, fit_local_patterns
from profiles.papers.aerial_chips import read_aerial_chips
from profiles.papers.chi_square import compute_accuracy, compute_chi_square
from profiles.papers.results import Plot, Setup, Table, format_mean

TRAINING_PERCENTAGES = (10, 20, 30, 40, 50, 60, 70, 80)
_QUADRANTS = tuple(REGIONS)[:4]
_REGION_SETS = {
    "whole chip": ("whole",),
    "four quadrants": _QUADRANTS,
    "quadrants and whole": (*_QUADRANTS, "whole"),
    "six regions": tuple(REGIONS),
}


class _Trials:
    """Random subsets of the training chips, each tested on all the validation chips."""

    def __init__(self, setup: Setup) -> None:
        self.train, self.test = (read_aerial_chips(setup.data, split) for split in ("train", "val"))
        self._rows = {
            percent: [self.train.sample_rows(percent, seed) for seed in range(setup.trial_count)]
            for percent in TRAINING_PERCENTAGES
        }

    def compute_distances(self, patterns: LocalPatterns) -> np.ndarray:
        return compute_chi_square(patterns.describe(self.test.pixels), patterns.describe(self.train.pixels))

    def compute_scores(
        self, distances: np.ndarray, percent: int = 50, tested: np.ndarray | slice = slice(None)
    ) -> list[float]:
        distances, expected = distances[tested], self.test.labels[tested]
        return [
            compute_accuracy(distances[:, rows], expected, self.train.labels[rows])
            for rows in self._rows[percent]
        ]

    def cross_validate(self, patterns: LocalPatterns) -> list[str]:
        """Return the training chips' accuracy leaving out one chip, as the paper does, and one day."""
        features, labels = patterns.describe(self.train.pixels), self.train.labels
        distances = compute_chi_square(features, features)
        return [
            f"{compute_accuracy(np.where(unit[:, None] == unit, np.inf, distances), labels, labels):.1f}"
            for unit in (np.arange(len(labels)), self.train.sequences)
        ]


def run_comparison(setup: Setup) -> Iterator[Table | Plot]:
    trials = _Trials(setup)
    train = trials.train
    tuned = {
        name: fit_local_patterns(name, train.pixels, train.labels, train.frame_indices, 0)
        for name in LOCAL_PATTERNS
    }
    distances = {name: trials.compute_distances(patterns) for name, patterns in tuned.items()}
    yield Table(
        "operators",
        ["Operator", *(f"{percent}%" for percent in TRAINING_PERCENTAGES), "One chip out", "One day out"],
        [
            [
                _format_name(name),
                *(format_mean(trials.compute_scores(distances[name], s)) for s in TRAINING_PERCENTAGES),
                *trials.cross_validate(patterns),
            ]
            for name, patterns in tuned.items()
        ],
    )

    for setting, values, names in (
        ("alpha", ALPHAS, ("rltp", "scc-oc-rltp")),
        ("beta", BETAS, ("sccltp", "scc-oc-rltp")),
    ):
        lines = {}
        for name in names:
            sweep = [
                trials.compute_scores(trials.compute_distances(replace(tuned[name], **{setting: v})))
                for v in values
            ]
            lines[f"{_format_name(name)} (training chose {getattr(tuned[name], setting)})"] = (
                values,
                np.transpose(sweep),
            )
        yield Plot(f"operators-{setting}", setting, "accuracy, %", lines)

    yield Table(
        "regions",
        ["Operator", *_REGION_SETS],
        [
            [
                _format_name(name),
                *(
                    format_mean(
                        trials.compute_scores(trials.compute_distances(replace(tuned[name], regions=r)))
                    )
                    for r in _REGION_SETS.values()
                ),
            ]
            for name in ("ccltp", "scc-oc-rltp")
        ],
    )

    contrast = trials.test.pixels.std(axis=(1, 2))
    quintiles = np.array_split(contrast.argsort(), 5)
    yield Table(
        "contrast",
        [
            "Deviation, grey levels",
            *(f"{contrast[rows[0]]:.0f} to {contrast[rows[-1]]:.0f}" for rows in quintiles),
        ],
        [
            [
                _format_name(name),
                *(format_mean(trials.compute_scores(distances[name], tested=rows)) for rows in quintiles),
            ]
            for name in ("ccltp", "oc-rltp", "scc-oc-rltp")
        ],
    )


def _format_name(name: str) -> str:
    return name.upper().replace("-", "_")
