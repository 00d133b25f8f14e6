"""The `sea` starter: a scene classifier for five backgrounds, and a recogniser of boats, buoys and swimmers."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from irsight.classification.classifier import Classifier
from irsight.features.registry import POOLED_HOG_LCM
from irsight.finders.contrast import ContrastFinder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.simulator import SCENES, TARGETS
from irsight_export.starters.auto_frames import augment_frames, read_horizon_source
from irsight_export.starters.sea_frames import (
    HORIZON_CREDIT,
    SCENE_SEEDS,
    VIDEO_FRACTION,
    simulate_labelled_frames,
    simulate_scene_chips,
)
from irsight_export.training.classifier.mirroring import append_mirror_images
from irsight_export.training.classifier.train import add_familiarity_head, train_classifier
from irsight_export.training.detector.train import train_detector

TARGET_SEEDS = range(2_000_000, 2_001_200)
_HORIZON_FRAME_COUNT = 150
_DISTANCE_MARGIN = 3.0
"""Wider than the default, since real seas are further from simulated ones than those are from each other."""


def train_scene_classifier(
    frames: np.ndarray,
    labels: np.ndarray,
    features: str = "hog-lcm",
    seed: int = 0,
    groups: np.ndarray | None = None,
) -> Classifier:
    """Train the paper's linear SVM on uint8 (n, 256, 256) frames and their mirror images.

    `labels` index `SCENES`. Without `groups`, the frames are unrelated.
    """
    groups = np.arange(len(labels)) if groups is None else groups
    frames, labels, groups = append_mirror_images(frames, labels, groups)
    return train_classifier(
        frames,
        labels,
        groups,
        SCENES,
        features=features,
        head="linear-svm",
        select=None,
        grey=IntensityNormaliser(),
        seed=seed,
    )


def build_scene_classifier(data_directory: Path) -> Classifier:
    """Train on simulated frames and on `sea-horizons`, and add a familiarity head based on the `auto` model."""
    simulated, labels = simulate_scene_chips(SCENE_SEEDS, video_fraction=VIDEO_FRACTION)
    horizons, _ = augment_frames(read_horizon_source(data_directory), _HORIZON_FRAME_COUNT, seed=0)
    frames = np.concatenate([simulated, horizons])
    labels = np.append(labels, [SCENES.index("sea_sky_line")] * len(horizons))
    # The real frames are of one beach, so none of them is held out.
    groups = np.append(np.arange(len(simulated)), [-1] * len(horizons))
    classifier = train_scene_classifier(frames, labels, POOLED_HOG_LCM, groups=groups)
    return add_familiarity_head(
        classifier,
        frames,
        groups,
        Model.load("auto").scene,
        distance_margin=_DISTANCE_MARGIN,
    )


def build(data_directory: Path) -> Model:
    """Return the `sea` model. `data_directory` holds the public data sets."""
    scene_metadata = {
        "data": f"{len(SCENE_SEEDS)} frames from irsight's sea simulation, and horizons from one beach",
        "credit": HORIZON_CREDIT,
        "limits": "It needs a level camera at sea, and often confuses real sea states (docs/sea.md).",
    }
    base = Model(scene=build_scene_classifier(data_directory), about={"scene": scene_metadata})
    with tempfile.TemporaryDirectory() as directory:
        frames = simulate_labelled_frames(TARGET_SEEDS, Path(directory), video_fraction=0.4)
        model = train_detector(frames, TARGETS, finder="contrast", base=base, keep_confident=True)
    detector_metadata = model.about["detector"] | {
        "data": f"simulation only: {len(TARGET_SEEDS)} frames from irsight's sea simulator",
        "viewpoint": "level, from a deck or the shore (simulated)",
        "limits": "It was trained on no real target, so its labels are unreliable. Train on your own data.",
    }
    # Real ships come nearer than simulated ones, so the finder has no maximum size.
    return replace(
        model, finder=ContrastFinder(), about=model.about | {"detector": detector_metadata}, name="sea"
    )
