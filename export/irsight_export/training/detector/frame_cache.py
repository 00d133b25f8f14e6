"""Normalised training images and their boxes, with the pixels in a temporary file."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from irsight.imaging.normalisation import IntensityNormaliser
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame, load_images
from irsight_export.training.detector.frame_selection import subsample_uniformly
from irsight_export.utils.progress import show_progress

_MAX_EQUALISED_DEVIATION = 0.05
"""The mean distance from a uniform cumulative histogram, below which an image counts as equalised."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """An image with its targets and ignored regions."""

    image: np.ndarray
    """uint8 (height, width)."""
    boxes: np.ndarray
    """float32 (n, 4): x, y, width, height."""
    labels: np.ndarray
    """int (n,): class indices. An ignored region may have ANY_CLASS."""
    ignored: np.ndarray
    """bool (n,): the box is neither a target nor background."""

    @classmethod
    def from_frame(cls, frame: LabelledFrame, image: np.ndarray) -> "Sample":
        """Join the targets and the ignored regions of `frame`, whose pixels are `image`."""
        ignore_labels = frame.ignore_labels
        if ignore_labels is None:
            ignore_labels = np.full(len(frame.ignore), ANY_CLASS)
        boxes = np.concatenate([frame.boxes, frame.ignore]).astype(np.float32)
        labels = np.concatenate([frame.labels, ignore_labels]).astype(np.int64)
        return cls(image, boxes, labels, np.arange(len(boxes)) >= len(frame.boxes))

    @property
    def target_boxes(self) -> np.ndarray:
        return self.boxes[~self.ignored]

    @property
    def target_labels(self) -> np.ndarray:
        return self.labels[~self.ignored]


@dataclass(frozen=True, eq=False)
class FrameSplit:
    classes: tuple[str, ...]
    training: Sequence[LabelledFrame]
    validation: Sequence[LabelledFrame]


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The samples of a split, in the order of its frames."""

    split: FrameSplit
    normaliser: IntensityNormaliser
    training: Sequence[Sample]
    validation: Sequence[Sample]
    synthetic: Sequence[Sample]

    @classmethod
    def load(
        cls, split: FrameSplit, normaliser: IntensityNormaliser, synthetic: Iterable[Sample] = ()
    ) -> "TrainingData":
        """Read and normalise the frames of `split`, and cache them with the `synthetic` samples."""
        sources = (
            load_samples(split.training, normaliser),
            load_samples(split.validation, normaliser),
            synthetic,
        )
        return cls(split, normaliser, *map(_cache_samples, sources))


def load_samples(frames: Sequence[LabelledFrame], normaliser: IntensityNormaliser) -> Iterator[Sample]:
    """Read each frame at full bit depth, and normalise it as the pipeline does."""
    for frame, image in zip(frames, show_progress(load_images(frames), "Reading", len(frames)), strict=True):
        yield Sample.from_frame(frame, normaliser.apply(image))


def _cache_samples(samples: Iterable[Sample]) -> list[Sample]:
    """Return the samples with read-only images that map a temporary file, so they need not fit in memory."""
    entries = []
    with tempfile.TemporaryFile() as file:
        for sample in samples:
            entries.append((file.tell(), sample.image.shape, sample.boxes, sample.labels, sample.ignored))
            file.write(np.ascontiguousarray(sample.image).data)
        if not entries:
            return []
        file.flush()
        pixels = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return [Sample(np.ndarray(shape, np.uint8, pixels, offset), *rest) for offset, shape, *rest in entries]


def select_normaliser(frames: Sequence[LabelledFrame]) -> IntensityNormaliser:
    """Enable equalisation if the camera equalised `frames`, so that raw counts will resemble them."""
    deviations = []
    for image in load_images(subsample_uniformly(frames, 24)):
        if image.dtype != np.uint8:
            return IntensityNormaliser()
        cumulative = np.cumsum(np.bincount(image.ravel(), minlength=256)) / image.size
        deviations.append(np.abs(cumulative - np.arange(1, 257) / 256).mean())
    return IntensityNormaliser(equalise=float(np.median(deviations) < _MAX_EQUALISED_DEVIATION))
