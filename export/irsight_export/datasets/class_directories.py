"""Read a directory per class, with the images directly inside it or in a subdirectory per clip."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irsight.classification.classifier import prepare_chip
from irsight.core.errors import InputError
from irsight.features.descriptor import Size
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.sources.images import read_image
from irsight.utils.directories import find_files, list_directory
from irsight_export.datasets.class_names import get_class_indices
from irsight_export.datasets.split_selection import assign_splits, is_split_name, select_split
from irsight_export.utils.progress import map_in_parallel

MAX_PIXELS = 2_000_000_000
_MIN_SIDE, _MAX_SIDE = 16, 128
_BATCH_SIZE = 64
_FRAME_NUMBER = re.compile(r"\d+\D*$")

log = logging.getLogger(__name__)


def get_clip_name(directory: Path, stem: str) -> str:
    """Return the name that the files of one clip share: their path without the frame number."""
    return f"{directory}/{_FRAME_NUMBER.sub('', stem)}"


@dataclass(frozen=True, eq=False)
class ClassDirectories:
    """The image files of a classification data set."""

    classes: tuple[str, ...]
    files: Sequence[Path]
    """Ordered by class, then naturally."""
    labels: np.ndarray
    """int (n,): indices into `classes`."""

    @classmethod
    def find(cls, directory: Path, split: str = "train") -> "ClassDirectories":
        """List `directory`. If it holds splits instead of classes, `split` (`train` or `val`) selects one."""
        subdirectories = list_directory(directory)[0]
        split_directories = [entry for entry in subdirectories if is_split_name(entry.name)]
        # A single `train` beside other directories may be a class.
        if len(split_directories) > 1 or any(
            _is_split_directory(entry, subdirectories) for entry in split_directories
        ):
            splits = assign_splits([(entry.name,) for entry in subdirectories])
            selected = select_split(subdirectories, splits, split, directory)[0]
            log.info("%s holds splits; reading %s", directory, selected)
            return cls.find(selected, split)
        files_by_class = {}
        for entry in subdirectories:
            all_files = find_files(entry)
            files = [file for file in all_files if file.suffix.lower() in IMAGE_SUFFIXES]
            if not files:
                log.warning("%s: holds no images, so it is not a class", entry)
                continue
            files_by_class[entry.name] = files
            skipped = Counter(file.suffix.lower() or "no extension" for file in set(all_files) - set(files))
            if skipped:
                listing = ", ".join(f"{count} {suffix}" for suffix, count in sorted(skipped.items()))
                log.warning("%s: skipped files that are not images: %s", entry, listing)
        if not files_by_class:
            raise InputError(
                f"{directory}: no class directories with images; make a directory per class inside it"
            )
        labels = np.repeat(np.arange(len(files_by_class)), [len(files) for files in files_by_class.values()])
        return cls(
            tuple(files_by_class), [file for files in files_by_class.values() for file in files], labels
        )

    def map_labels(self, classes: Sequence[str]) -> np.ndarray:
        """Return the labels as indices into `classes`, which must include these classes, in any letter case."""
        indices = get_class_indices(self.classes, classes)
        if -1 in indices:
            missing = indices.index(-1)
            raise InputError(
                f"{self.files[self.labels.tolist().index(missing)]}: its class {self.classes[missing]!r} is "
                f"none of {', '.join(classes)}; rename or remove that directory"
            )
        return np.array(indices)[self.labels]

    def list_clip_names(self) -> list[str]:
        """Return `get_clip_name` of each file."""
        return [get_clip_name(file.parent, file.stem) for file in self.files]

    def estimate_chip_size(self, *, allow_colour: bool = False) -> Size:
        """Return the median size of a sample of the images, scaled to between 16 and 128 pixels a side."""
        sample = self.files[:: max(1, len(self.files) // 100)]
        size = np.median([read_image(file, allow_colour=allow_colour).shape for file in sample], axis=0)
        size *= max(1, _MIN_SIDE / size.min())
        height, width = np.maximum(np.rint(size * min(1, _MAX_SIDE / size.max())), _MIN_SIDE)
        return int(height), int(width)

    def read_chips(
        self, size: Size, normaliser: IntensityNormaliser | None, *, allow_colour: bool = False
    ) -> np.ndarray:
        """Return every image as a uint8 (n, height, width) chip; see `prepare_chip`."""
        if len(self.files) * size[0] * size[1] > MAX_PIXELS:
            raise InputError(
                f"{self.files[0].parents[1]}: {len(self.files)} images of {size[1]}x{size[0]} are over "
                f"{MAX_PIXELS / 1e9:.0f} GB; keep fewer of each clip's frames"
            )
        chips = np.empty((len(self.files), *size), np.uint8)

        def read_batch(start: int) -> None:
            for index, file in enumerate(self.files[start : start + _BATCH_SIZE], start):
                chips[index] = prepare_chip(read_image(file, allow_colour=allow_colour), size, normaliser)

        map_in_parallel(read_batch, range(0, len(chips), _BATCH_SIZE), "Reading")
        return chips


def _is_split_directory(directory: Path, siblings: Sequence[Path]) -> bool:
    """Return whether `directory` is a split: it has no siblings, or shares a subdirectory name with one."""
    names = {entry.name for entry in list_directory(directory)[0]}
    others = [sibling for sibling in siblings if sibling != directory]
    return not others or any(names & {entry.name for entry in list_directory(other)[0]} for other in others)
