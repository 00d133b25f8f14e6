"""Fixed-size training batches, each a deterministic function of the seed and the step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irsight_export.training.detector.sampler import AnchorTable, CropSampler

MAX_TARGETS = 48
MAX_IGNORED_REGIONS = 32
"""Per crop. Targets beyond `MAX_TARGETS` become ignored regions."""


@dataclass(frozen=True, eq=False)
class BatchSequence:
    """A map-style data set whose index is the training step."""

    sampler: CropSampler
    batch_size: int
    seed: int
    false_positives: AnchorTable
    mining_probability: float

    def __getitem__(self, step: int) -> Sequence[np.ndarray]:
        """Return uint8 images (batch, size, size), then the targets and the ignored regions.

        Both are float32 (batch, capacity, 5): x, y, width, height, class index. Unused rows are zero.
        """
        rng, size = np.random.default_rng([self.seed, step]), self.sampler.crop_size
        images = np.empty((self.batch_size, size, size), np.uint8)
        targets = np.zeros((self.batch_size, MAX_TARGETS, 5), np.float32)
        regions = np.zeros((self.batch_size, MAX_IGNORED_REGIONS, 5), np.float32)
        for index, is_mined in enumerate(rng.random(self.batch_size) < self.mining_probability):
            crop = self.sampler.draw_crop(rng, self.false_positives if is_mined else None)
            rows = np.column_stack([crop.boxes, crop.labels])
            is_target = ~crop.ignored & (np.cumsum(~crop.ignored) <= MAX_TARGETS)
            target_rows, region_rows = rows[is_target], rows[~is_target][:MAX_IGNORED_REGIONS]
            images[index] = crop.image
            targets[index, : len(target_rows)], regions[index, : len(region_rows)] = target_rows, region_rows
        return images, targets, regions
