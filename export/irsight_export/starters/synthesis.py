"""Synthetic training samples: rendered objects on real and procedural backgrounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from joblib import Parallel, delayed

from irsight.imaging.normalisation import IntensityNormaliser
from irsight.simulator.backgrounds import render_background
from irsight.simulator.compositing import CLASSES, CompositeSettings, composite_objects
from irsight.simulator.sprite_bank import SpriteBank
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame, load_images
from irsight_export.training.detector.augmentation import resize_and_mirror
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.utils.progress import show_progress

_CHUNK_SIZE = 400
_SPRITES_PER_TYPE = 100
"""Each chunk renders its own sprites."""
_PROCEDURAL_SIZE = (384, 288)


@dataclass(frozen=True)
class SynthesisSettings:
    sample_count: int
    views: tuple[CompositeSettings, ...]
    """Each sample uses one at random."""
    procedural_fraction: float = 0.0
    max_frame_size: tuple[int, int] = (400, 320)
    """Larger backgrounds are cropped to this width and height."""
    person_box_scale: tuple[float, float] = (1.0, 1.0)
    """Enlarges the width and height of a rendered person's exact box to the margins that labellers leave."""


def generate_samples(frames: Sequence[LabelledFrame], settings: SynthesisSettings) -> Iterator[Sample]:
    """Yield normalised samples whose backgrounds are drawn from `frames`, which keep their boxes."""
    rng = np.random.default_rng(0)
    real_count = round(_CHUNK_SIZE * (1 - settings.procedural_fraction))
    tasks = [
        delayed(_generate_chunk)(
            [frames[i] for i in np.sort(rng.choice(len(frames), real_count))], settings, seed
        )
        for seed in range(settings.sample_count // _CHUNK_SIZE)
    ]
    for chunk in show_progress(Parallel(n_jobs=-1, return_as="generator")(tasks), "Rendering", len(tasks)):
        yield from chunk


def ignore_boxes(frame: LabelledFrame) -> LabelledFrame:
    """Return `frame` as a background for another viewpoint: all of its boxes become ignored regions."""
    regions = np.concatenate([frame.boxes, frame.ignore])
    labels = np.full(len(regions), ANY_CLASS)
    return replace(
        frame, boxes=frame.boxes[:0], labels=frame.labels[:0], ignore=regions, ignore_labels=labels
    )


def _generate_chunk(frames: Sequence[LabelledFrame], settings: SynthesisSettings, seed: int) -> list[Sample]:
    rng, bank = np.random.default_rng(seed), SpriteBank(seed, size=_SPRITES_PER_TYPE)
    backgrounds = [
        _crop_randomly(resize_and_mirror(Sample.from_frame(frame, image), rng), settings.max_frame_size, rng)
        for frame, image in zip(frames, load_images(frames), strict=True)
    ]
    no_boxes = np.zeros((0, 4), np.float32), np.zeros(0, np.int64), np.zeros(0, bool)
    while len(backgrounds) < _CHUNK_SIZE:
        backgrounds.append(Sample(render_background(rng, _PROCEDURAL_SIZE), *no_boxes))
    return [_composite_sample(background, settings, bank, rng) for background in backgrounds]


def _crop_randomly(sample: Sample, size: tuple[int, int], rng: np.random.Generator) -> Sample:
    left, top = rng.integers(np.maximum(np.subtract(sample.image.shape[::-1], size), 0), endpoint=True)
    image = sample.image[top : top + size[1], left : left + size[0]]
    corners = sample.boxes[:, :2] - np.array([left, top], np.float32)
    low, high = (values.clip(0, image.shape[::-1]) for values in (corners, corners + sample.boxes[:, 2:]))
    visible_fraction = (high - low).prod(axis=1) / sample.boxes[:, 2:].prod(axis=1)
    boxes, is_kept = np.hstack([low, high - low], dtype=np.float32), visible_fraction > 0
    return Sample(
        image, boxes[is_kept], sample.labels[is_kept], (sample.ignored | (visible_fraction < 0.5))[is_kept]
    )


def _composite_sample(
    background: Sample, settings: SynthesisSettings, bank: SpriteBank, rng: np.random.Generator
) -> Sample:
    """Vary the background's local and global contrast, add objects, and normalise as the pipeline does."""
    image = background.image
    if rng.random() < 0.4:
        image = cv2.createCLAHE(rng.uniform(1, 5), (int(rng.integers(2, 7)),) * 2).apply(image)
    gain = rng.uniform(0.3, 1)
    image = cv2.convertScaleAbs(image, alpha=gain, beta=rng.uniform(0, 0.6) * 255 * (1 - gain))
    view = settings.views[rng.integers(len(settings.views))]
    image, boxes, labels, ignored = composite_objects(
        image, rng, bank, view, background.boxes, background.labels, background.ignored
    )
    is_rendered_person = (np.arange(len(boxes)) >= len(background.boxes)) & (
        labels == CLASSES.index("person")
    )
    margins = boxes[is_rendered_person, 2:] * np.subtract(settings.person_box_scale, 1)
    boxes[is_rendered_person] += np.hstack([-margins / 2, margins])
    return Sample(IntensityNormaliser().apply(image), boxes, labels, ignored)
