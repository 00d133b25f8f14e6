"""Chips of the labelled targets in `aerial`, cropped as for a recogniser, with balanced classes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from irsight.classification.recogniser import CropSettings
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.imaging.pyramid import Pyramid
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import load_images
from irsight_export.datasets.splits import sample_balanced_rows

SIZE = (32, 32)
_CHIP_COUNTS = {"train": 2100, "val": 900}
_RUN_COUNT = 50


@dataclass(frozen=True, eq=False)
class Chips:
    pixels: np.ndarray
    labels: np.ndarray
    frame_indices: np.ndarray
    """In capture order."""
    sequences: np.ndarray

    def sample_rows(self, percent: int, seed: int) -> np.ndarray:
        """Return the rows of a random `percent` of each class, drawn as runs of neighbouring chips."""
        random, rows = np.random.default_rng(seed), []
        for label in np.unique(self.labels):
            runs = np.array_split(np.flatnonzero(self.labels == label), _RUN_COUNT)
            rows += [runs[run] for run in random.permutation(_RUN_COUNT)[: _RUN_COUNT * percent // 100]]
        return np.sort(np.concatenate(rows))


@cache
def read_aerial_chips(data: Path, split: str) -> Chips:
    frames = read_dataset(data / "aerial", split=split).frames
    frame_indices = np.repeat(np.arange(len(frames)), [len(frame.labels) for frame in frames])
    labels = np.concatenate([frame.labels for frame in frames])
    rows = sample_balanced_rows(labels, _CHIP_COUNTS[split], 0)
    boxes, frame_indices = np.vstack([frame.boxes for frame in frames])[rows], frame_indices[rows]
    used_indices = np.unique(frame_indices)
    pixels = [
        Pyramid(IntensityNormaliser().apply(image)).crop(
            CropSettings().regions(boxes[frame_indices == index]), SIZE
        )
        for index, image in zip(
            used_indices, load_images(frames[index] for index in used_indices), strict=True
        )
    ]
    sequences = np.array([frame.sequence for frame in frames])[frame_indices]
    return Chips(np.concatenate(pixels), labels[rows], frame_indices, sequences)
