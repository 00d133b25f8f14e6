"""Labelled detections for a site recogniser: reading them from class directories, and resampling their chips."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irsight.classification.chip_files import UNREVIEWED_DIRECTORY, parse_chip_name
from irsight.features.descriptor import Size
from irsight.features.input_validation import convert_to_uint8
from irsight.imaging.pyramid import Pyramid
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.model import Model
from irsight.model.score_fusion import BACKGROUND
from irsight.sources.images import read_image
from irsight.utils.directories import find_files
from irsight_export.datasets.class_directories import ClassDirectories, get_clip_name
from irsight_export.datasets.class_names import is_background
from irsight_export.training.recogniser.fusion import convert_score_to_log_odds

CHIP_SIZE: Size = (32, 32)
_MAX_JITTER = 0.07
"""The largest displacement of each edge in an augmented chip, as a fraction of the side."""


@dataclass(frozen=True, eq=False)
class Example:
    """One detection of the base model, with its true class."""

    crop: np.ndarray
    """uint8 (height, width), as `chip_files.crop_chip` returns it."""
    label: str
    """The true class, or `background` for a false alarm."""
    clip_name: str
    """Examples with the same name are related, and stay in one validation fold."""
    finder_label: str | None = None
    """The class that the base model reported, if it is known."""
    log_odds: float = 0.0
    """The finder's uncalibrated log-odds, as in `Candidates`."""


def read_examples(directory: Path, base: Model, *, allow_colour: bool = False) -> list[Example]:
    """Read a directory per class. File names from `irsight review` also give the finder's class and score."""
    data = ClassDirectories.find(directory)
    labels = [BACKGROUND if is_background(name) else name for name in data.classes]
    return [
        _read_example(file, labels[label], base, allow_colour)
        for file, label in zip(data.files, data.labels, strict=True)
    ]


def read_unreviewed_examples(directory: Path, base: Model) -> list[Example]:
    """Read the detections that `irsight review` left without a mark, labelled by `base` itself."""
    unreviewed = directory / UNREVIEWED_DIRECTORY
    files = find_files(unreviewed, IMAGE_SUFFIXES) if unreviewed.is_dir() else []
    return label_by_finder(
        [_read_example(file, BACKGROUND, base, allow_colour=False) for file in files], base
    )


def label_by_finder(examples: Sequence[Example], base: Model) -> list[Example]:
    """Return `examples` with the finder's label where `base` would report them, and `background` elsewhere."""
    assert base.decision is not None
    threshold = convert_score_to_log_odds(base, base.decision.default.score)
    return [
        Example(
            example.crop,
            example.finder_label if example.log_odds >= threshold else BACKGROUND,
            example.clip_name,
        )
        for example in examples
        if example.finder_label is not None
    ]


def _read_example(file: Path, label: str, base: Model, allow_colour: bool) -> Example:
    crop = convert_to_uint8(read_image(file, allow_colour=allow_colour))
    metadata = parse_chip_name(file.name)
    if metadata is None:
        return Example(crop, label, get_clip_name(file.parent, file.stem))
    stem, finder_label, score = metadata
    log_odds = convert_score_to_log_odds(base, score)
    return Example(crop, label, get_clip_name(file.parent, stem), finder_label, log_odds)


def create_chips(examples: Sequence[Example], variant_count: int, seed: int = 0) -> np.ndarray:
    """Return uint8 (variant_count, n, 32, 32) chips, resampled as the pipeline does.

    Variant 0 is the whole crop. The others have displaced edges, as a finder's boxes do, and the odd ones are
    mirrored.
    """
    random, chips = (
        np.random.default_rng(seed),
        np.empty((variant_count, len(examples), *CHIP_SIZE), np.uint8),
    )
    for index, example in enumerate(examples):
        offsets = random.uniform(-_MAX_JITTER, _MAX_JITTER, (variant_count, 4))
        offsets[0] = 0
        regions = np.hstack([offsets[:, :2], 1 + offsets[:, 2:] - offsets[:, :2]]) * np.tile(
            example.crop.shape[::-1], 2
        )
        chips[:, index] = Pyramid(np.ascontiguousarray(example.crop)).crop(
            regions.astype(np.float32), CHIP_SIZE
        )
    chips[1::2] = chips[1::2, :, :, ::-1]
    return chips
