"""Wu et al., Table 2: the rotation-invariant operators on Outex TC10."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from irsight.features.local_patterns import LocalPatterns
from irsight.sources.images import read_image
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.training.classifier.pattern_search import tune_parameters
from profiles.papers.chi_square import compute_accuracy, compute_chi_square
from profiles.papers.results import Setup, Table

_PAPER = {
    "lbp": "",
    "ltp": "94.14, 96.95, 98.20",
    "rltp": "93.78, 97.42, 98.91",
    "ccltp": "96.87, 98.20, 98.75",
    "sccltp": "97.37, 98.52, 98.83",
}


def read_textures(directory: Path) -> tuple[np.ndarray, np.ndarray]:
    directories = ClassDirectories.find(directory)
    return np.array([read_image(file) for file in directories.files]), directories.labels


def describe_normalised(patterns: LocalPatterns, images: np.ndarray) -> np.ndarray:
    """Return the features of each image at mean 128 and deviation 20.

    Rounding such an image to grey levels moves scores by up to a point, so the threshold is scaled to the
    image instead. That is not possible for alpha and beta, which depend on the mean.
    """
    if patterns.threshold == "robust" or patterns.partition == "soft":
        return patterns.describe(_normalise_to_uint8(images))
    return np.vstack([replace(patterns, tau=patterns.tau * i.std() / 20).describe(i[None]) for i in images])


def _normalise_to_uint8(images: np.ndarray) -> np.ndarray:
    centred = images - images.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    return np.rint(128 + 20 * centred / centred.std(axis=(1, 2), keepdims=True)).clip(0, 255).astype(np.uint8)


def score_operator(patterns: LocalPatterns, *splits: tuple[np.ndarray, np.ndarray]) -> float:
    (train, labels), (test, expected) = splits
    return compute_accuracy(
        compute_chi_square(*(describe_normalised(patterns, part) for part in (test, train))), expected, labels
    )


def run_comparison(setup: Setup) -> Iterator[Table]:
    train, test = (read_textures(setup.data / "outex-tc10" / split) for split in ("train", "val"))
    tuning, rows = (_normalise_to_uint8(train[0]), train[1], np.arange(len(train[1]))), []
    for name, published in _PAPER.items():
        operators = (LocalPatterns(name, tau=5, radii=(radius,), regions=("whole",)) for radius in (1, 2, 3))
        scores = (
            score_operator(tune_parameters(patterns, *tuning, 0, ("alpha", "beta")), train, test)
            for patterns in operators
        )
        rows.append([name.upper(), *(f"{value:.2f}" for value in scores), published])
    yield Table("textures", ["Operator", "(8,1)", "(16,2)", "(24,3)", "Paper, whole suite"], rows)
