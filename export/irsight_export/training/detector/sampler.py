"""Sample augmented square crops around targets, around mined false positives, and at random."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from irsight.core.boxes import compute_centres
from irsight_export.training.detector.augmentation import (
    AugmentationSettings,
    augment_photometry,
)
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.scales import ScaleSettings

PADDING_LEVEL = 128
_MIN_VISIBLE_FRACTION = 0.5
"""A target with less of its area inside the crop becomes an ignored region."""
_MAX_LOG_ASPECT_CHANGE = 0.12
_OVERSIZE_TOLERANCE = 1.25
_TARGET_CROP_PROBABILITY = 0.85


class AnchorTable:
    """Weighted positions to crop around. Each row is a sample index, x, y and one caller-defined value."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.weights = rows, weights
        self._cumulative_weights = np.cumsum(weights, dtype=np.float64)

    def __len__(self) -> int:
        return len(self.rows)

    def draw_row(self, rng: np.random.Generator) -> tuple[int, float, float, float]:
        position = rng.random() * self._cumulative_weights[-1]
        index, x, y, value = self.rows[self._cumulative_weights[:-1].searchsorted(position)].tolist()
        return int(index), x, y, value


class CropSampler:
    """Draws augmented crops. Each of `groups` is a list of samples and its relative frequency."""

    def __init__(
        self,
        groups: Sequence[tuple[Sequence[Sample], float]],
        crop_size: int,
        scales: ScaleSettings,
        augmentation: AugmentationSettings,
    ) -> None:
        self.crop_size, self.scales, self.augmentation = crop_size, scales, augmentation
        self.samples: list[Sample] = []
        target_rows, target_weights, image_weights = [], [], []
        for samples, frequency in groups:
            if samples:
                rows, weights = _list_targets(samples, first_index=len(self.samples))
                target_rows.append(rows)
                target_weights.append(frequency * weights / weights.sum())
                image_weights += [frequency / len(samples)] * len(samples)
                self.samples += samples
        self._targets = AnchorTable(np.concatenate(target_rows), np.concatenate(target_weights))
        self._images = AnchorTable(
            np.arange(len(self.samples))[:, None].repeat(4, 1), np.array(image_weights)
        )

    def draw_crop(self, rng: np.random.Generator, false_positives: AnchorTable | None = None) -> Sample:
        """Return an augmented crop: near one of `false_positives` (value: its resize factor) if given."""
        settings = self.augmentation
        if false_positives:
            index, x, y, scale = false_positives.draw_row(rng)
            crop = self._extract_crop(index, x, y, scale * math.exp(rng.uniform(-0.2, 0.2)), rng)
        elif rng.random() < _TARGET_CROP_PROBABILITY:
            index, x, y, box_index = self._targets.draw_row(rng)
            crop = self._extract_crop(index, x, y, self._draw_target_scale(index, int(box_index), rng), rng)
        else:
            crop = self._extract_random_crop(rng)
        return augment_photometry(crop, settings, rng)

    def draw_sample_index(self, rng: np.random.Generator) -> int:
        """Return the index of a sample, in proportion to its weight."""
        return self._images.draw_row(rng)[0]

    def _draw_scale(self, index: int, rng: np.random.Generator) -> float:
        """Return the working scale of sample `index`, times a random zoom."""
        height, width = self.samples[index].image.shape
        return self.scales.compute_scale(width, height) * math.exp(
            rng.uniform(*self.augmentation.log_zoom_range)
        )

    def _draw_target_scale(self, index: int, box_index: int, rng: np.random.Generator) -> float:
        """Return a resize factor at which the box fits one pyramid level."""
        box_size = float(self.samples[index].boxes[box_index, 2:].max())
        scale = self.scales.fit_to_level(self._draw_scale(index, rng), box_size)
        is_in_next_level = box_size * scale > self.scales.max_box_size * 0.55
        return scale / 2 if is_in_next_level and rng.random() < 0.25 else scale

    def _extract_random_crop(self, rng: np.random.Generator) -> Sample:
        index = self.draw_sample_index(rng)
        height, width = self.samples[index].image.shape
        level = min(rng.geometric(0.65), self.scales.level_count) - 1
        scale = self._draw_scale(index, rng) / 2**level
        return self._extract_crop(index, rng.random() * width, rng.random() * height, scale, rng)

    def _extract_crop(self, index: int, x: float, y: float, scale: float, rng: np.random.Generator) -> Sample:
        """Warp a region that contains the point (`x`, `y`) of sample `index`, resized by `scale`."""
        sample, size, settings = self.samples[index], self.crop_size, self.augmentation
        jitter_x, jitter_y, aspect, angle, flip, vertical_flip = rng.uniform(-1, 1, 6).tolist()
        height, width = sample.image.shape
        radius = size / 2 / scale
        centre = np.array(
            [_clip_centre(x, jitter_x, radius, width), _clip_centre(y, jitter_y, radius, height)]
        )
        aspect = math.exp(aspect * _MAX_LOG_ASPECT_CHANGE)
        axes = np.array([[math.copysign(scale * aspect, flip), 0], [0, scale / aspect]])
        if rng.random() < settings.quarter_turn_probability:
            axes[1, 1] = math.copysign(axes[1, 1], vertical_flip)
            axes = axes[::-1] if rng.random() < 2 / 3 else axes
        angle = math.radians(angle * abs(angle) * settings.max_rotation_deg)
        matrix = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) @ axes
        image = _warp_image(sample.image, matrix, centre, size, scale)
        # The rotation is small, so it moves the boxes without enlarging them.
        centres = (compute_centres(sample.boxes) - centre) @ matrix.T + size / 2
        sizes = sample.boxes[:, 2:] @ np.abs(axes.T)
        return self._clip_boxes(image, centres, sizes, sample)

    def _clip_boxes(
        self, image: np.ndarray, centres: np.ndarray, sizes: np.ndarray, source: Sample
    ) -> Sample:
        # Only the centre of a target for a coarser level is ignored, so its parts are learnt as background.
        is_oversize = (sizes.max(axis=1) > self.scales.max_box_size * _OVERSIZE_TOLERANCE) & ~source.ignored
        sizes[is_oversize] *= 0.4
        low, high = (centres - sizes / 2).clip(0, len(image)), (centres + sizes / 2).clip(0, len(image))
        visible_fraction = (high - low).prod(axis=1) / (sizes.prod(axis=1) + 1e-6)
        ignored = source.ignored | is_oversize | (visible_fraction < _MIN_VISIBLE_FRACTION)
        is_kept = visible_fraction > 0
        boxes = np.concatenate([low, high - low], axis=1, dtype=np.float32)
        return Sample(image, boxes[is_kept], source.labels[is_kept], ignored[is_kept])


def _clip_centre(position: float, jitter: float, radius: float, length: int) -> float:
    """Offset `position` by up to 0.8 `radius`, and keep the crop mostly inside an axis of `length` pixels."""
    margin = min(0.92 * radius, length - 0.92 * radius)
    return min(max(position + 0.8 * jitter * radius, margin), length - margin)


def _warp_image(
    image: np.ndarray, matrix: np.ndarray, centre: np.ndarray, size: int, scale: float
) -> np.ndarray:
    """Map `centre` to the middle of a square of `size` pixels. Halving first prevents aliasing."""
    while scale < 0.6 and min(image.shape) >= 4:
        reach = 0.7 * size / scale
        left, top = (max(int(value - reach), 0) for value in centre)
        image = image[top : int(centre[1] + reach) + 2, left : int(centre[0] + reach) + 2]
        if min(image.shape) < 2:
            return np.full((size, size), PADDING_LEVEL, np.uint8)
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        matrix, centre, scale = matrix * 2, (centre - (left, top)) / 2, scale * 2
    # OpenCV's coordinates refer to pixel centres; box coordinates refer to pixel edges.
    offset = size / 2 - 0.5 - matrix @ (centre - 0.5)
    return cv2.warpAffine(
        image, np.column_stack([matrix, offset]), (size, size), borderValue=(PADDING_LEVEL,)
    )


def _list_targets(samples: Sequence[Sample], first_index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return anchor rows (value: the box index), and weights that are lower in crowds and in frequent classes."""
    rows, weights = [], []
    for index, sample in enumerate(samples, first_index):
        if count := len(box_indices := np.flatnonzero(~sample.ignored)):
            rows.append(
                np.column_stack([np.full(count, index), compute_centres(sample.target_boxes), box_indices])
            )
            weights.append(np.full(count, count**-0.5))
    weight, labels = np.concatenate(weights), np.concatenate([sample.target_labels for sample in samples])
    return np.concatenate(rows), weight / np.sqrt(np.bincount(labels, weight))[labels]
