"""The recipe of the `sky` starter: airplanes, birds, drones and helicopters from the ground."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from irsight.classification.classifier import UNKNOWN
from irsight.finders.cnn import CnnFinder, Convolution, Network
from irsight.model import Model
from irsight.tracking.history import FEATURE_COUNT
from irsight_export.datasets.boxes import BoxDataset, read_dataset
from irsight_export.starters.recipe import train_starter
from irsight_export.training.detector.augmentation import AugmentationSettings
from irsight_export.training.detector.cnn.settings import TrainingSettings
from irsight_export.training.detector.frame_selection import renumber_classes
from irsight_export.training.detector.history import fit_history_classifier
from irsight_export.training.detector.scales import ScaleSettings

METADATA = {
    "viewpoint": "from the ground, looking at the sky",
    "data": "47 infrared clips of the Drone Detection Dataset",
    "credit": "Svanström, Alonso-Fernandez and Englund, Data in Brief, 2021. CC0",
    "limits": "Its classes are unreliable for distant targets, and `unknown` in still images. Small isolated "
    "clouds cause false alarms, and its boxes are as loose as its labels.",
}
SETTINGS = TrainingSettings(
    step_count=3000,
    scales=ScaleSettings((320, 256), (640, 512)),
    augmentation=AugmentationSettings(
        log_zoom_range=(-0.3, 0.3),
        low_resolution_probability=0.05,
        equalise_probability=0.05,
        invert_probability=0.05,
        photometric_strength=0.7,
    ),
    crop_sizes=(96, 96),
    mining_probability=0.4,
    round_count=6,
)
_COPY_LOGIT_OFFSET = 0.02
_EXCLUDED_LOGIT = -30.0


def build(data_directory: Path) -> Model:
    """Train the model on `sky/train` in `data_directory`.

    The finder has one class, because on single frames it learns each class's backgrounds, not its shape.
    """
    dataset = read_dataset(data_directory / "sky/train")
    frames = renumber_classes(dataset.frames, [0] * len(dataset.classes))
    return add_track_classes(train_starter("sky", frames, (UNKNOWN,), SETTINGS, METADATA), dataset)


def add_track_classes(model: Model, dataset: BoxDataset) -> Model:
    """Give a one-class model the classes of `dataset`, which the track-history classifier alone assigns.

    A target without a track history is labelled `unknown`.
    """
    class_count = len(dataset.classes)
    history = fit_history_classifier(dataset.frames, class_count, model.grey)
    assert isinstance(model.finder, CnnFinder) and model.decision is not None and history is not None
    unknown_weights = np.append(np.zeros(FEATURE_COUNT), _EXCLUDED_LOGIT)
    return replace(
        model,
        finder=_prepend_classes(model.finder, class_count),
        decision=replace(model.decision, classes=(*dataset.classes, UNKNOWN)),
        history=replace(history, weights=np.vstack([history.weights, unknown_weights])),
        motion=None,  # a hovering drone would become part of a background model
    )


def _prepend_classes(finder: CnnFinder, count: int) -> CnnFinder:
    """Insert `count` copies of the only heatmap before it, with slightly lower logits."""
    *layers, output = finder.network.layers
    assert isinstance(output, Convolution)
    copies = np.tile(np.arange(finder.decoding.shuffle**2), count)
    channels = np.append(copies, np.arange(len(output.bias)))
    bias, multipliers = output.bias[channels], output.multipliers[channels]
    bias[: len(copies)] -= np.ceil(_COPY_LOGIT_OFFSET / multipliers[: len(copies)]).astype(np.int32)
    output = replace(output, weights=output.weights[channels], bias=bias, multipliers=multipliers)
    decoding = replace(finder.decoding, class_count=count + 1)
    return replace(finder, network=Network((*layers, output)), decoding=decoding)
