"""Chips of targets and background, in a directory per proposed class, cropped as the recogniser crops them."""

from pathlib import Path

import cv2
import numpy as np

from irsight.classification.recogniser import CropSettings
from irsight.core.boxes import compute_intersections
from irsight.core.errors import InputError
from irsight.core.result import Result
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.labelling.dataset_writer import DatasetWriter, sanitise_file_name
from irsight.labelling.diversity_sampler import DiversitySampler
from irsight.model.score_fusion import BACKGROUND
from irsight.utils.text import format_count

_THUMBNAIL_SIZE = 12
_BACKGROUND_CHIPS_PER_FRAME = 2


def _crop_region(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Return the pixels of `region` (x, y, width, height), replicating the border outside the image."""
    x, y, width, height = np.rint(region).astype(int)
    rows = image.take(range(y, y + height), axis=0, mode="clip")
    return rows.take(range(x, x + width), axis=1, mode="clip")


class ChipWriter(DatasetWriter):
    """Keeps up to `max_count` chips of each class, so that a common class cannot displace a rare one."""

    def __init__(
        self, directory: Path, normaliser: IntensityNormaliser, crop_settings: CropSettings, max_count: int
    ) -> None:
        super().__init__(directory, normaliser)
        self._crop_settings, self._max_count = crop_settings, max_count
        self._samplers: dict[str, DiversitySampler[str]] = {}
        self._random = np.random.default_rng(0)

    def _add_frame(self, result: Result, image: np.ndarray) -> None:
        if not result.targets:
            return
        regions = self._crop_settings.regions(np.array([target.box for target in result.targets], np.float32))
        chips = [(target.label, region) for target, region in zip(result.targets, regions, strict=True)]
        chips += [(BACKGROUND, region) for region in self._sample_background(regions, image.shape)]
        stem = self._create_stem(result.frame)
        for index, (label, region) in enumerate(chips):
            chip, class_directory = _crop_region(image, region), sanitise_file_name(label)
            if class_directory not in self._samplers:
                self._samplers[class_directory] = DiversitySampler(self._max_count, _THUMBNAIL_SIZE**2)
            name = f"{class_directory}/{stem}_{index}.png"
            signature = cv2.resize(chip, (_THUMBNAIL_SIZE, _THUMBNAIL_SIZE), interpolation=cv2.INTER_AREA)
            discarded = self._samplers[class_directory].add_item(signature, name)
            if discarded is not name:
                self._write_file(name, chip)
                if discarded:
                    self._remove_file(discarded)

    def _sample_background(self, regions: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Return random regions with the sizes of `regions` that intersect none of them."""
        sizes = regions[self._random.integers(len(regions), size=_BACKGROUND_CHIPS_PER_FRAME), 2:]
        corners = self._random.random(sizes.shape) * np.maximum(np.array(shape[::-1]) - sizes, 0)
        samples = np.hstack([corners, sizes])
        return samples[~compute_intersections(samples, regions).any(axis=1)]

    def _finish(self) -> str:
        if not self._samplers:
            raise InputError(
                f"{self._directory}: no targets, so no chips; lower --min-score or try another --model"
            )
        counts = ", ".join(
            f"{format_count(len(sampler.items), 'chip')} in {name}/"
            for name, sampler in self._samplers.items()
        )
        return f"{counts}; sort them into a directory per class, then run 'irsight train chips'"
