"""What the recipes of the CNN starters share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from irsight.model import Model
from irsight.model.model import PRETRAINED_DIRECTORY
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.cnn.settings import TrainingSettings
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.train import train_detector

_VALIDATION_PERIOD = 14


def train_starter(
    name: str,
    frames: Sequence[LabelledFrame],
    classes: Sequence[str],
    settings: TrainingSettings,
    metadata: dict[str, str],
    synthesise: Callable[[Sequence[LabelledFrame]], Iterable[Sample]] | None = None,
    base: Model | None = None,
) -> Model:
    """Train a CNN detector, from scratch or from the earlier stage `base`, and describe it with `metadata`."""
    model = train_detector(
        frames,
        classes,
        name=name,
        finder="cnn",
        base=base,
        settings=settings,
        synthesise=synthesise,
        model_path=PRETRAINED_DIRECTORY / f"{name}.irs",
        validation_period=_VALIDATION_PERIOD,
    )
    description = {key: value for key, value in model.about["detector"].items() if key != "base"}
    return replace(model, about={"detector": description | metadata}, name=name)
