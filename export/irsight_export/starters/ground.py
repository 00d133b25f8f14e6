"""The recipe of the `ground` starter: people, vehicles and animals from a fixed or vehicle-mounted camera."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from irsight.finders.cnn import CnnFinder
from irsight.model import Model
from irsight.simulator.compositing import CLASSES, GROUND_VIEW
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.starters import aerial
from irsight_export.starters.recipe import train_starter
from irsight_export.starters.synthesis import SynthesisSettings, generate_samples, ignore_boxes
from irsight_export.training.detector.augmentation import AugmentationSettings
from irsight_export.training.detector.cnn.settings import Architecture, TrainingSettings
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.scales import ScaleSettings

METADATA = {
    "viewpoint": "from the ground, a vehicle or a pole",
    "data": "three ground-level cameras, and rendered objects on their frames and on those of `aerial`",
    "credit": "Jay Dong, sensationTI/FLIR_IR_Expansion (Apache-2.0). Roboflow's Thermal Dogs and People "
    "(Joseph Nelson) and Thermal Cheetah (Brad Dwyer), public domain and CC BY 4.0. Stubenvoll and Janaka, "
    f"Lapland Robotics (CC BY 4.0). Backgrounds: {aerial.METADATA['credit']}",
    "limits": "Most of its people and animals were rendered, and its real animals are dogs and cheetahs. "
    "Static structures cause false alarms at a new site; fine-tune it there.",
}
SETTINGS = TrainingSettings(
    step_count=16000,
    scales=ScaleSettings((320, 256), (640, 512), level_count=3, box_size_band=(26.0, 64.0)),
    architecture=Architecture(widths=(8, 32, 48, 64, 96)),
    augmentation=AugmentationSettings(
        log_zoom_range=(-0.35, 0.45), equalise_probability=0.2, invert_probability=0.1
    ),
    crop_sizes=(96, 128),
    synthetic_fraction=0.7,
)
_POLE_VIEW = replace(
    GROUND_VIEW, person_height_px=(10, 55), elevation_degrees=(5, 22, 50), group_count=(3, 9)
)
SYNTHESIS = SynthesisSettings(
    12000, (GROUND_VIEW, _POLE_VIEW), procedural_fraction=0.2, person_box_scale=(1.08, 1.03)
)
_SEQUENCE_WITHOUT_VEHICLE_LABELS = "seek-roboflow"


def read_frames(data_directory: Path) -> list[LabelledFrame]:
    """Return the frames of `ground/train`. Where vehicles are unlabelled, the whole frame ignores that class."""
    return [
        replace(
            frame,
            ignore=np.array([[0, 0, *frame.size]], np.float32),
            ignore_labels=np.array([CLASSES.index("vehicle")]),
        )
        if frame.sequence.startswith(_SEQUENCE_WITHOUT_VEHICLE_LABELS)
        else frame
        for frame in read_dataset(data_directory / "ground/train").frames
    ]


def synthesise(data_directory: Path, frames: Sequence[LabelledFrame]) -> Iterator[Sample]:
    """Render objects onto `frames`, and onto aerial frames, which add many kinds of clutter."""
    return generate_samples(
        [*frames, *2 * list(map(ignore_boxes, aerial.read_frames(data_directory)))], SYNTHESIS
    )


def build(data_directory: Path) -> Model:
    """Train the model on `ground/train` in `data_directory`."""
    frames = read_frames(data_directory)
    model = train_starter("ground", frames, CLASSES, SETTINGS, METADATA, partial(synthesise, data_directory))
    return configure_inference(model)


def configure_inference(model: Model) -> Model:
    """Apply the settings chosen on `harbour/train` and `street/train`, two cameras that it was not trained on.

    The validation frames come from the training cameras, so their best threshold is too low at other sites.
    """
    assert isinstance(model.finder, CnnFinder) and model.decision is not None
    decoding = replace(model.finder.decoding, iou_threshold=0.5)
    return replace(
        model,
        finder=replace(
            model.finder, decoding=decoding, min_frame_size=(256, 192), box_size_band=(20.0, 64.0)
        ),
        decision=replace(model.decision, default=replace(model.decision.default, score=0.7)),
    )
