"""Dong et al. 2020: HOG+LCM against its parts and against LBP+HOG, on simulated and on real sea frames."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from irsight.features.layered_hog import SIDE
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.simulator import SCENES
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.starters.sea import train_scene_classifier
from irsight_export.starters.sea_frames import VIDEO_FRACTION, simulate_scene_chips
from profiles.papers.results import Setup, Table, format_mean

FEATURES = {
    "hog-lcm": "HOG+LCM",
    "layered-hog": "HOG of the two layers",
    "hog": "HOG",
    "lcm": "LCM",
    "lbp+hog": "LBP+HOG",
}
SCORED_SCENES = [index for index, scene in enumerate(SCENES) if scene != "back_lighting"]
"""There is a single real frame of back lighting."""
_TRAINING_COUNT, _TEST_COUNT = 330, 250


def get_trial_seeds(trial: int) -> tuple[range, range]:
    """Return the training and test seeds, which no other trial and no starter model uses."""
    first = 10_000 + trial * (_TRAINING_COUNT + _TEST_COUNT)
    return range(first, first + _TRAINING_COUNT), range(
        first + _TRAINING_COUNT, first + _TRAINING_COUNT + _TEST_COUNT
    )


def list_real_scene_files(data: Path) -> list[Path]:
    """Return the files of `sea-scenes`, except those recorded on the same evening as `sea-horizons`."""
    return [
        file
        for file in ClassDirectories.find(data / "sea-scenes").files
        if not file.name.startswith("infml_")
    ]


def read_real_scenes(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return every frame of `sea-scenes` and its index into `SCENES`."""
    directories = ClassDirectories.find(data / "sea-scenes")
    return directories.read_chips(
        (SIDE, SIDE), IntensityNormaliser(), allow_colour=True
    ), directories.map_labels(SCENES)


def compute_recalls(probabilities: np.ndarray, labels: np.ndarray) -> list[float]:
    return [float(np.mean(probabilities[labels == scene].argmax(axis=1) == scene)) for scene in SCORED_SCENES]


def run_comparison(setup: Setup) -> Iterator[Table]:
    real, real_labels = read_real_scenes(setup.data)
    scores = np.empty((len(FEATURES), 3, setup.trial_count))
    for trial in range(setup.trial_count):
        training, test = get_trial_seeds(trial)
        raw, video = (
            simulate_scene_chips(training),
            simulate_scene_chips(training, video_fraction=VIDEO_FRACTION),
        )
        chips, labels = simulate_scene_chips(test)
        for row, name in zip(scores, FEATURES, strict=True):
            simulated = train_scene_classifier(*raw, name, trial).probabilities(chips)
            probabilities = train_scene_classifier(*video, name, trial).probabilities(real)
            row[:, trial] = (
                np.mean(simulated.argmax(axis=1) == labels),
                np.mean(probabilities.argmax(axis=1) == real_labels),
                np.mean(compute_recalls(probabilities, real_labels)),
            )
    yield Table(
        "sea-scenes",
        ("Features", "Simulated, accuracy %", "Real, accuracy %", "Real, mean recall %"),
        [(title, *map(format_mean, 100 * row)) for title, row in zip(FEATURES.values(), scores, strict=True)],
    )
