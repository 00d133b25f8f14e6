"""Train a detector's recogniser on its finder's own candidates, false alarms included."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from sklearn.metrics import roc_auc_score

from irsight.classification.classifier import Classifier
from irsight.classification.recogniser import CropSettings, classify_boxes
from irsight.finders.base import Finder
from irsight.imaging.pyramid import Pyramid
from irsight.model.score_fusion import BACKGROUND
from irsight_export.evaluation.matching import FALSE_ALARM, compute_centre_offsets
from irsight_export.training.classifier.train import get_default_bin_count, train_classifier
from irsight_export.training.detector.augmentation import (
    AugmentationSettings,
    augment_photometry,
    resize_and_mirror,
)
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.proposals import Proposer
from irsight_export.utils.progress import show_progress

_CHIP_COUNT_RANGE = (400, 24000)
_CHIPS_PER_BOX = 60
_MAX_IMAGE_COUNT = 3000
_MAX_NEGATIVES_PER_IMAGE = 12
_AUGMENTATION = AugmentationSettings(
    low_resolution_probability=0, equalise_probability=0, invert_probability=0, photometric_strength=0.6
)


def train_recogniser(
    samples: Sequence[Sample],
    finder: Finder,
    classes: Sequence[str],
    *,
    features: str,
    head: str,
    effort: float,
    seed: int,
) -> tuple[Classifier, CropSettings]:
    """Return a classifier of `classes` and background, and the crop settings of its chips."""
    # A point target is cropped at the sensor's resolution, with its surroundings.
    is_contrast = finder.kind == "contrast"
    crop_settings, size = (CropSettings(1.5, 24), (24, 24)) if is_contrast else (CropSettings(), (32, 32))
    box_count = sum(len(sample.target_boxes) for sample in samples)
    chip_count = np.clip(_CHIPS_PER_BOX * box_count * min(effort, 1), *_CHIP_COUNT_RANGE)
    rng, proposer = np.random.default_rng(seed), Proposer(finder)
    # One unaugmented sample of each class comes first, so that no class is missing.
    first_indices = {int(label): i for i, sample in enumerate(samples) for label in sample.target_labels}
    images = chain(((i, samples[i]) for i in first_indices.values()), _generate_augmented(samples, rng))
    chips, groups = [], []
    labels: list[int] = []
    for index, sample in show_progress(islice(images, _MAX_IMAGE_COUNT), "Cropping chips", _MAX_IMAGE_COUNT):
        boxes, box_labels = _select_examples(sample, proposer, len(classes), rng)
        chips.append(Pyramid(sample.image).crop(crop_settings.regions(boxes), size))
        labels.extend(box_labels)
        groups.extend([index] * len(boxes))
        if len(labels) >= chip_count and len(chips) >= len(first_indices):
            break
    classifier = train_classifier(
        np.concatenate(chips),
        np.array(labels),
        np.array(groups),
        (*classes, BACKGROUND),
        features=features,
        head=head,
        select=get_default_bin_count(features, head),
        seed=seed,
    )
    return classifier, crop_settings


def _generate_augmented(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[tuple[int, Sample]]:
    """Yield sample indices and augmented whole samples without end, more often those with rare classes."""
    class_counts = np.bincount(np.concatenate([sample.target_labels for sample in samples]))
    rarity = np.sqrt(class_counts.max() / np.maximum(class_counts, 1))
    weights = np.array([rarity[sample.target_labels].max(initial=0.5) for sample in samples])
    while True:
        for index in rng.choice(len(samples), 256, p=weights / weights.sum()).tolist():
            yield index, augment_photometry(resize_and_mirror(samples[index], rng), _AUGMENTATION, rng)


def _select_examples(
    sample: Sample, proposer: Proposer, background_label: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return boxes and labels: true positives, missed targets, the strongest false alarms and a random box."""
    candidates, matches = proposer.propose(sample)
    targets, is_hit = sample.target_boxes, matches >= 0
    missed = np.setdiff1d(np.arange(len(targets)), matches)
    size = targets[0, 2:] if len(targets) else np.full(2, 8)
    random_box = np.append(rng.random(2) * sample.image.shape[::-1] - size / 2, size)
    negatives = np.vstack([candidates.boxes[matches == FALSE_ALARM][:_MAX_NEGATIVES_PER_IMAGE], random_box])
    negatives = negatives[~compute_centre_offsets(negatives, sample.boxes)[0].any(axis=1)]
    boxes = np.vstack([candidates.boxes[is_hit], targets[missed], negatives]).astype(np.float32)
    positive_labels = sample.target_labels[np.append(matches[is_hit], missed)]
    return boxes, np.append(positive_labels, np.full(len(negatives), background_label))


def fit_crop_settings(
    classifier: Classifier, is_target: np.ndarray, finder: Finder, samples: Sequence[Sample]
) -> CropSettings:
    """Return the context scale at which a chip model best separates the finder's hits from its false alarms.

    `is_target` marks the classifier's classes that are not background.
    """
    proposer = Proposer(finder)
    proposals = [(Pyramid(sample.image), *proposer.propose(sample)) for sample in samples]
    is_hit = np.concatenate([matches >= 0 for _, _, matches in proposals])
    if is_target.all() or is_hit.all() or not is_hit.any():
        return CropSettings()

    def compute_auc(settings: CropSettings) -> float:
        outputs = [
            classify_boxes(classifier, settings, pyramid, each.boxes) for pyramid, each, _ in proposals
        ]
        return roc_auc_score(is_hit, np.concatenate(outputs)[:, is_target].sum(axis=1))

    return max((CropSettings(scale) for scale in (1.0, 1.2, 1.4, 1.7, 2.0)), key=compute_auc)
