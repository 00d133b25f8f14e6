"""The recipe of the `aerial` starter: people, cars and bicycles from a drone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from irsight.finders.cnn import CnnFinder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.simulator.compositing import AERIAL_VIEW
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.starters.recipe import train_starter
from irsight_export.starters.synthesis import SynthesisSettings, generate_samples
from irsight_export.training.detector.augmentation import AugmentationSettings
from irsight_export.training.detector.cnn.settings import TrainingSettings
from irsight_export.training.detector.frame_cache import Sample, load_samples
from irsight_export.training.detector.scales import ScaleSettings

CLASSES = ("person", "car", "bicycle")
METADATA = {
    "viewpoint": "from a drone, looking down or obliquely",
    "data": "HIT-UAV (five capture dates), POP (two sites), and rendered people",
    "credit": "HIT-UAV: Suo et al., Scientific Data 10:227, 2023. "
    "POP: github.com/johnsong2024/pop-infrared-dataset-for-search-and-rescue. Both CC BY 4.0",
    "limits": "It was trained on two cameras over streets, sports grounds and woodland, and on no water or "
    "snow. It misses some people and many bicycles. Never clear a search area on its result alone.",
}
MILD_AUGMENTATION = AugmentationSettings(
    log_zoom_range=(-0.4, 0.25),
    max_rotation_deg=0,
    quarter_turn_probability=0.15,
    low_resolution_probability=0.05,
    equalise_probability=0.03,
    invert_probability=0.2,
    photometric_strength=0.6,
)
"""The network is small enough to underfit, so training ends on milder augmentation."""
SETTINGS = TrainingSettings(
    step_count=24000,
    scales=ScaleSettings((640, 512), (640, 512)),
    augmentation=AugmentationSettings(
        log_zoom_range=(-0.6, 0.45), quarter_turn_probability=0.3, invert_probability=0.25
    ),
    final_augmentation=MILD_AUGMENTATION,
    synthetic_fraction=0.12,
)
SECOND_STAGE_SETTINGS = replace(
    SETTINGS,
    step_count=7000,
    augmentation=replace(MILD_AUGMENTATION, invert_probability=0.3),
    final_augmentation=None,
    crop_sizes=(128, 160),
    learning_rate=0.006,
    synthetic_fraction=0.35,
)
"""Its additional samples are the woodland frames, which the first stage underfits."""
SYNTHESIS = SynthesisSettings(2400, (AERIAL_VIEW,), person_box_scale=(1.2, 1.15))
PIXELS_PER_METRE = 15.0
"""The ground resolution with the best AP50 on the training frames of known altitude."""


def read_frames(data_directory: Path) -> list[LabelledFrame]:
    """Return the training frames. `person` is class 0 of both data sets and of the renderer."""
    return [
        frame
        for name in ("aerial", "rescue")
        for frame in read_dataset(data_directory / name / "train").frames
    ]


def _load_woodland_samples(frames: Sequence[LabelledFrame]) -> Iterator[Sample]:
    return load_samples(
        [frame for frame in frames if frame.sequence.startswith("pop-")], IntensityNormaliser()
    )


def build(data_directory: Path) -> Model:
    """Train the model on `aerial/train` and `rescue/train` in `data_directory`."""
    frames, synthesise = read_frames(data_directory), partial(generate_samples, settings=SYNTHESIS)
    model = train_starter("aerial", frames, CLASSES, SETTINGS, METADATA, synthesise)
    model = train_starter(
        "aerial", frames, CLASSES, SECOND_STAGE_SETTINGS, METADATA, _load_woodland_samples, model
    )
    assert isinstance(model.finder, CnnFinder)
    finder = replace(model.finder, pixels_per_metre=PIXELS_PER_METRE)
    return replace(model, finder=finder, motion=None)  # a background model does not suit a moving camera
