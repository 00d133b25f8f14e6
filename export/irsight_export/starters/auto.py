"""The `auto` starter: a HOG+LCM classifier of the viewpoint, whose labels name the other starter models."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from irsight.classification.classifier import Classifier
from irsight.features.pooled_hog import PooledHogLcm
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.simulator import SCENES
from irsight_export.starters import auto_frames
from irsight_export.starters.sea_frames import (
    HORIZON_CREDIT,
    SCENE_SEEDS,
    VIDEO_FRACTION,
    simulate_scene_chips,
)
from irsight_export.training.classifier.train import FeatureExtractor, add_familiarity_head, fit_head

VIEWPOINTS = ("aerial", "ground", "sea", "sky")
# Source name: (directory, file name prefix, viewpoint, number of augmented frames).
_RECORDED_SOURCES = {
    "hit-uav": ("aerial/train", "", "aerial", 1300),
    "pop": ("rescue/train", "", "aerial", 600),
    "sensation": ("ground/train", "sensation", "ground", 2000),
    "seek": ("ground/train", "seek", "ground", 350),
    "lapland": ("ground/train", "lapland", "ground", 450),
    "sky": ("sky/train", "", "sky", 1200),
}
_SEA_STRIDES = {"sea_sky_line": 1, "sea_fog": 7}
"""One simulated frame in this many is used, or in 3 for other scenes. Most real sea frames show a horizon."""
_HEAD_PARAMETERS = {"epochs": 16, "noise": 1.0}
"""More regularised than the default, which generalises better to other cameras."""
_CREDIT = (
    "HIT-UAV (Suo et al., 2023; CC BY 4.0); POP (CC BY 4.0); Jay Dong, sensationTI (Apache-2.0); Roboflow's "
    "Thermal Dogs and People and Thermal Cheetah (public domain, CC BY 4.0); Lapland Robotics (CC BY 4.0); "
    f"Svanström, Alonso-Fernandez and Englund, 2021 (CC0); {HORIZON_CREDIT}"
)

TrainingSet = dict[str, tuple[str, np.ndarray, np.ndarray]]
"""For each source name: its viewpoint, uint8 (n, 256, 256) frames, and their groups."""


def create_training_set(data: Path) -> TrainingSet:
    """Read, simulate and augment the training frames. `data` is the directory of the public data sets."""
    sea_seeds = [
        seed
        for seed in SCENE_SEEDS
        if seed // len(SCENES) % _SEA_STRIDES.get(SCENES[seed % len(SCENES)], 3) == 0
    ]
    sea_images = list(simulate_scene_chips(sea_seeds, video_fraction=VIDEO_FRACTION)[0])
    sources = {
        name: (auto_frames.read_frame_source(data / directory, viewpoint, prefix), count)
        for name, (directory, prefix, viewpoint, count) in _RECORDED_SOURCES.items()
    } | {
        "horizons": (auto_frames.read_horizon_source(data), 250),
        "simulated-sea": (
            auto_frames.FrameSource("sea", sea_images, np.array(sea_seeds)),
            2 * len(sea_seeds),
        ),
        "simulated-clouds": (auto_frames.simulate_cloud_source(500, seed=0), 1000),
    }
    return {
        name: (source.viewpoint, *auto_frames.augment_frames(source, count, seed))
        for seed, (name, (source, count)) in enumerate(sources.items())
    }


def train_viewpoint_classifier(training_set: TrainingSet, excluded: Collection[str] = ()) -> Classifier:
    """Train on every source of `training_set` whose name is not in `excluded`."""
    sources = [source for name, source in training_set.items() if name not in excluded]
    frames = np.concatenate([images for _, images, _ in sources])
    labels = np.concatenate([np.full(len(images), VIEWPOINTS.index(name)) for name, images, _ in sources])
    # Interleaving the sources' groups puts a part of every source in each fold.
    groups = np.concatenate(
        [np.unique(groups, return_inverse=True)[1] * 100 // len(set(groups)) for _, _, groups in sources]
    )
    classifier = fit_head(
        FeatureExtractor(PooledHogLcm()),
        frames,
        labels,
        groups,
        VIEWPOINTS,
        head="mlp",
        head_parameters=_HEAD_PARAMETERS,
        grey=IntensityNormaliser(),
    )
    return add_familiarity_head(classifier, frames, groups, None)


def build(data: Path) -> Model:
    """Return the `auto` model, trained on the public data sets in the directory `data`."""
    metadata = {
        "data": "augmented frames of HIT-UAV, POP, three ground-level cameras, the Drone Detection Dataset and "
        "InfML-HDD, and simulated seas and clouds",
        "credit": _CREDIT,
        "limits": "Featureless frames are ambiguous between sky and sea, and close-ups have no viewpoint.",
    }
    scene = train_viewpoint_classifier(create_training_set(data))
    return Model(scene=scene, about={"scene": metadata}, name="auto", selects_model=True)
