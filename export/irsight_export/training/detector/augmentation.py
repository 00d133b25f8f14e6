"""Augment training samples: resize and mirror them, and imitate other cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.frame_cache import Sample

_NOISE_FIELD_STEP = 512
_LEVELS = np.arange(256, dtype=np.float32)
_TONE_KNOTS = np.linspace(0, 255, 6)
_INVERTED_LEVELS = np.interp(_LEVELS, (0, 24, 200, 255), (255, 200, 24, 0)).round().astype(np.uint8)
"""The normalised levels of a black-hot frame. The normaliser maps the bulk of a frame to 24..200."""


@dataclass(frozen=True)
class AugmentationSettings:
    """Each `*_probability` is per crop."""

    log_zoom_range: tuple[float, float] = (-0.5, 0.4)
    max_rotation_deg: float = 6.0
    quarter_turn_probability: float = 0.0
    """Also flips vertically; for views from above."""
    low_resolution_probability: float = 0.15
    equalise_probability: float = 0.1
    invert_probability: float = 0.15
    photometric_strength: float = 1.0


def infer_augmentation(frames: Sequence[LabelledFrame]) -> AugmentationSettings:
    """Enable quarter turns if a class has many tall and many wide boxes, as in views from above."""
    boxes = np.concatenate([frame.boxes for frame in frames])
    labels = np.concatenate([frame.labels for frame in frames])
    aspect = boxes[:, 3] / boxes[:, 2]
    tall_counts, wide_counts = (np.bincount(labels, mask) for mask in (aspect > 1.2, aspect < 1 / 1.2))
    is_rotated = np.minimum(tall_counts, wide_counts) > 0.15 * np.bincount(labels)
    return AugmentationSettings(quarter_turn_probability=0.25 * bool(is_rotated.any()))


def resize_and_mirror(sample: Sample, rng: np.random.Generator) -> Sample:
    """Resize a whole sample by up to half an octave, and mirror it with probability 0.5."""
    old_size = np.array(sample.image.shape[::-1])
    size = np.maximum(old_size * 2 ** rng.uniform(-0.5, 0.5), 16).astype(int)
    image = cv2.resize(sample.image, size.tolist(), interpolation=cv2.INTER_LINEAR_EXACT)
    boxes = (sample.boxes * np.tile(size / old_size, 2)).astype(np.float32)
    if rng.random() < 0.5:
        image, boxes[:, 0] = cv2.flip(image, 1), size[0] - boxes[:, 0] - boxes[:, 2]
    return replace(sample, image=image, boxes=boxes)


def augment_photometry(crop: Sample, settings: AugmentationSettings, rng: np.random.Generator) -> Sample:
    """Imitate another camera's resolution, focus, tone curve, noise and polarity."""
    image, strength = crop.image, settings.photometric_strength
    height, width = image.shape
    if rng.random() < settings.equalise_probability:
        image = cv2.createCLAHE(rng.uniform(1, 4), (int(rng.integers(1, 3)),) * 2).apply(image)
    if rng.random() < settings.low_resolution_probability:
        factor = rng.uniform(1.3, 2.2)
        image = cv2.resize(
            cv2.blur(image, (3, 3)) if factor > 2 else image, None, fx=1 / factor, fy=1 / factor
        )
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
    else:
        sharpening = rng.uniform(-0.9, 1.1) * strength
        image = cv2.addWeighted(image, 1 + sharpening, cv2.blur(image, (3, 3)), -sharpening, 0)
    image = cv2.LUT(image, _sample_tone_curve(cv2.mean(image)[0], strength, rng))
    if (noise_sigma := rng.random() ** 3 * 7 * strength) > 0.5:
        field = _get_noise_field(_NOISE_FIELD_STEP * (2 + max(height, width) // _NOISE_FIELD_STEP))
        top, left = rng.integers(_NOISE_FIELD_STEP, size=2)
        noise = field[top : top + height, left : left + width]
        image = cv2.addWeighted(image, 1, noise, noise_sigma / 24, -128 * noise_sigma / 24)
    if rng.random() < settings.invert_probability:
        image = cv2.LUT(image, _INVERTED_LEVELS)
    return replace(crop, image=image)


def _sample_tone_curve(mean_level: float, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Return a monotonic uint8 lookup table with random local slopes, gain and offset."""
    curve = np.exp(np.interp(_LEVELS, _TONE_KNOTS, rng.normal(0, 0.35 * strength, len(_TONE_KNOTS)))).cumsum()
    curve *= 255 / curve[-1]
    pivot = curve[int(mean_level)]
    curve = (curve - pivot) * np.exp(rng.uniform(-0.55, 0.35) * strength) + pivot
    return (curve + rng.uniform(-30, 30) * strength).clip(0, 255).astype(np.uint8)


@cache
def _get_noise_field(size: int) -> np.ndarray:
    """Return pixel and column noise as uint8, with mean 128 and a standard deviation near 24.

    Slicing a stored field is much faster than generating noise for each crop.
    """
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((size, size)) + 0.5 * rng.standard_normal(size)
    return (128.5 + 22 * noise).clip(0, 255).astype(np.uint8)
