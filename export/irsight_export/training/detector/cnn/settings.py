"""The architecture and the hyperparameters of a CNN training run, and their defaults for a data set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from irsight.finders.cnn import CnnFinder
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.augmentation import AugmentationSettings, infer_augmentation
from irsight_export.training.detector.scales import ScaleSettings, infer_scales

MAX_DEFAULT_STEPS = 10000
MAX_FINE_TUNING_STEPS = 1800
_MIN_STEPS = 40
_STEPS_PER_FRAME = 16
_FINE_TUNING_AUGMENTATION: dict[str, Any] = {
    "log_zoom_range": (-0.2, 0.2),
    "max_rotation_deg": 2,
    "low_resolution_probability": 0.02,
    "equalise_probability": 0.02,
    "invert_probability": 0.03,
    "photometric_strength": 0.6,
}
"""Fine-tuning is short and serves one camera, so it augments less."""


@dataclass(frozen=True)
class Architecture:
    """Plain 3x3 convolutions at strides 2 to 32, and a top-down path to stride 8."""

    widths: tuple[int, int, int, int, int] = (8, 16, 32, 48, 64)
    """Channel counts at strides 2, 4, 8, 16 and 32."""
    depths: tuple[int, int, int, int] = (1, 2, 2, 1)
    """Residual convolutions at strides 8, 16 and 32, and in the head."""


@dataclass(frozen=True)
class TrainingSettings:
    step_count: int
    scales: ScaleSettings
    architecture: Architecture = field(default_factory=Architecture)
    """Not used in fine-tuning, which keeps the base model's layers."""
    augmentation: AugmentationSettings = field(default_factory=AugmentationSettings)
    final_augmentation: AugmentationSettings | None = None
    """Replaces `augmentation` in the last quarter of the rounds."""
    batch_size: int = 32
    crop_sizes: tuple[int, int] = (96, 160)
    """Before and in the last quarter of the rounds. Small crops are fast; large ones have a frame's context."""
    learning_rate: float = 0.02
    """Of Muon, for the hidden convolutions. AdamW trains the other parameters at a fifth of it."""
    weight_decay: float = 0.03
    mining_probability: float = 0.3
    """The fraction of crops that are centred near a false positive of the previous round."""
    round_count: int = 8
    """Each round ends with validation and false-positive mining."""
    synthetic_fraction: float = 0.5
    """The fraction of crops from synthetic samples, if there are any."""


def infer_settings(
    frames: Sequence[LabelledFrame], effort: float, base: CnnFinder | None
) -> TrainingSettings:
    """Choose the step count, the scales and the augmentation for `frames`. `effort` multiplies the steps."""
    max_steps = MAX_FINE_TUNING_STEPS if base else MAX_DEFAULT_STEPS
    step_count = max(round(effort * min(400 + _STEPS_PER_FRAME * len(frames), max_steps)), _MIN_STEPS)
    scales = infer_scales(frames, base)
    largest_side = max(max(frame.size) * scales.compute_scale(*frame.size) for frame in frames)
    max_crop_size = 32 * math.ceil(largest_side / 32)
    augmentation = infer_augmentation(frames)
    return TrainingSettings(
        step_count,
        scales,
        augmentation=replace(augmentation, **_FINE_TUNING_AUGMENTATION) if base else augmentation,
        crop_sizes=(min(96, max_crop_size), min(128 if base else 160, max_crop_size)),
        learning_rate=0.01 if base else 0.02,
        round_count=min(max(step_count // 250, 2), 8),
    )
