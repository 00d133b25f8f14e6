"""The options of detector training, validated before any data is read."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from irsight.classification.classifier import Classifier
from irsight.core.errors import InputError
from irsight.features.registry import split_descriptor_name
from irsight.finders.cnn import CnnFinder
from irsight.model import Model
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.heads import create_head
from irsight_export.training.detector.cnn.settings import TrainingSettings
from irsight_export.training.detector.frame_cache import Sample

log = logging.getLogger(__name__)

EFFORT_RANGE = (0.01, 10)
DEFAULT_FEATURES, DEFAULT_HEAD = "scc-oc-rltp", "mlp"


@dataclass(frozen=True, eq=False)
class DetectorOptions:
    name: str = "the data"
    """The data set's name in messages."""
    finder: str = "auto"
    """`cnn`, `contrast`, or `auto` to choose by the size of the boxes."""
    base: Model | None = None
    """Its CNN finder is fine-tuned, its scene classifier is kept, and a chip model becomes the recogniser."""
    seed: int = 0
    keep_confident: bool = False
    """Never discard what `hotspot` would report, and label it `unknown` instead."""
    features: str | None = None
    head: str | None = None
    """These two configure the recogniser. A CNN finder gets one only if either is given."""
    effort: float = 1.0
    """Multiplies the number of training steps."""
    model_path: Path | None = None
    """Where the caller will save the model. Checkpoints are written beside it."""
    report_path: Path | None = None
    """Where to write the validation curves, as HTML."""
    settings: TrainingSettings | None = None
    """Replaces the CNN's default hyperparameters."""
    synthesise: Callable[[Sequence[LabelledFrame]], Iterable[Sample]] | None = None
    """Generates additional normalised samples for the CNN from the training frames."""
    validation_period: int | None = None
    """One block of frames in this many is for validation. The default depends on the number of boxes."""

    def __post_init__(self) -> None:
        if self.finder == "cascade":
            raise InputError(
                "the cascade finder can no longer be trained; use --finder cnn, or omit --finder"
            )
        if self.finder not in ("auto", "cnn", "contrast"):
            raise InputError(f"--finder must be auto, cnn or contrast, got {self.finder!r}")
        if not EFFORT_RANGE[0] <= self.effort <= EFFORT_RANGE[1]:
            raise InputError(
                f"--effort must be from {EFFORT_RANGE[0]} to {EFFORT_RANGE[1]}, got {self.effort}"
            )
        if self.chip_model and (self.features or self.head):
            raise InputError(
                "--base is a chip model with its own features and head; omit --features and --head"
            )
        split_descriptor_name(self.features or DEFAULT_FEATURES)
        create_head(self.head or DEFAULT_HEAD)
        if self.base and not self.base_finder:
            self._check_base_without_network(self.base)

    @property
    def base_finder(self) -> CnnFinder | None:
        """The finder to fine-tune."""
        finder = self.base.finder if self.base and self.finder != "contrast" else None
        return finder if isinstance(finder, CnnFinder) else None

    @property
    def scene_classifier(self) -> Classifier | None:
        return self.base.scene if self.base else None

    @property
    def chip_model(self) -> Classifier | None:
        """The base's recogniser if it was trained on chips alone. Any other suits only the base's finder."""
        recogniser = self.base.recogniser if self.base else None
        return recogniser if recogniser and recogniser.grey else None

    def _check_base_without_network(self, base: Model) -> None:
        is_cascade = base.finder is not None and base.finder.kind == "cascade"
        if self.scene_classifier or self.chip_model:
            if is_cascade:
                log.warning(
                    "%s: a cascade finder cannot be fine-tuned, so a new finder is trained", base.name
                )
        elif is_cascade:
            raise InputError(
                f"{base.name}: its cascade finder (model format 1) cannot be fine-tuned; "
                "omit --base, or give a CNN model such as aerial, ground or sky"
            )
        else:
            log.warning("%s: has no stage to fine-tune or keep, so training starts from scratch", base.name)
