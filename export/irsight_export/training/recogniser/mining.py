"""Label a model's own detections from frames with boxes, and select the most informative of each class."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from irsight.classification.chip_files import crop_chip
from irsight.core.boxes import compute_iou
from irsight.imaging.resize import resize_image
from irsight.model import Model
from irsight.model.score_fusion import BACKGROUND
from irsight_export.datasets.class_names import get_class_indices, is_background
from irsight_export.datasets.labelled import BoxDataset, load_images
from irsight_export.evaluation.matching import FALSE_ALARM, compute_centre_offsets, match_centres
from irsight_export.training.detector.frame_selection import subsample_with_targets
from irsight_export.training.detector.proposals import Proposer
from irsight_export.training.recogniser.examples import Example
from irsight_export.training.recogniser.fusion import get_finder_classes, get_min_log_odds
from irsight_export.utils.progress import show_progress

MAX_FRAMES = 600
_MAX_DETECTIONS_PER_FRAME = 30
_MAX_BACKGROUND_IOU = 0.3
"""An unmatched detection that overlaps a labelled box by more than this is neither target nor background."""
_MIN_NEW_CLASS_FRACTION = 0.1
"""A finder class counts as labelled if it accounts for this fraction of the detections of new classes."""
_FALSE_ALARM_POOL_RATIO, _MIN_POOL_COUNT = 8, 25
_THUMBNAIL_SIZE = (12, 12)


def mine_examples(dataset: BoxDataset, base: Model) -> list[Example]:
    """Run the finder of `base` on up to `MAX_FRAMES` frames, and label its detections by their boxes.

    Detections of a finder class that the data set does not label are omitted, since they are not known to be wrong.
    """
    examples, finder_classes = list(_generate_examples(dataset, base)), get_finder_classes(base)
    if not finder_classes:
        return examples
    indices = get_class_indices(dataset.classes, finder_classes)
    labelled_classes = {finder_classes[index] for index in indices if index >= 0}
    new_classes = {name for name, index in zip(dataset.classes, indices, strict=True) if index < 0} - {
        BACKGROUND
    }
    counts = Counter(example.finder_label for example in examples if example.label in new_classes)
    labelled_classes |= {
        name for name in finder_classes if counts[name] > _MIN_NEW_CLASS_FRACTION * counts.total()
    }
    return [example for example in examples if example.finder_label in labelled_classes]


def _generate_examples(dataset: BoxDataset, base: Model) -> Iterator[Example]:
    assert base.finder is not None
    positions = {frame: position for position, frame in enumerate(dataset.frames)}
    frames = sorted(subsample_with_targets(dataset.frames, MAX_FRAMES), key=positions.__getitem__)
    classes = [BACKGROUND if is_background(name) else name for name in dataset.classes]
    proposer, min_log_odds = Proposer(base.finder), get_min_log_odds(base)
    for frame, raw_image in zip(
        show_progress(frames, "Running the finder"), load_images(frames), strict=True
    ):
        image = base.grey.apply(raw_image)
        candidates = proposer.find_candidates(image)
        candidates = candidates[candidates.log_odds >= min_log_odds][:_MAX_DETECTIONS_PER_FRAME]
        matches = match_centres(candidates.boxes, candidates.log_odds, frame.boxes, frame.ignore)
        is_ambiguous = compute_centre_offsets(candidates.boxes, frame.boxes)[0]
        is_ambiguous |= compute_iou(candidates.boxes, frame.boxes) > _MAX_BACKGROUND_IOU
        is_false_alarm = (matches == FALSE_ALARM) & ~is_ambiguous.any(axis=1) & frame.complete
        for index in np.flatnonzero((matches >= 0) | is_false_alarm):
            class_index = 0 if candidates.classes is None else int(candidates.classes[index].argmax())
            yield Example(
                crop_chip(image, candidates.boxes[index]),
                BACKGROUND if is_false_alarm[index] else classes[frame.labels[matches[index]]],
                f"{positions[frame]:09d}",
                base.classes[class_index],
                float(candidates.log_odds[index]),
            )


def select_examples(
    examples: Sequence[Example], count: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """Return up to `count` varied examples of each class, and all the others, both in their original order.

    The selection is k-means++ seeding on thumbnails, so a static false alarm does not fill the quota. False alarms
    come from the highest-scoring ones, since those are the ones that get reported.
    """
    random, labels = np.random.default_rng(seed), np.array([example.label for example in examples])
    is_selected = np.zeros(len(examples), bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if label == BACKGROUND:
            order = np.argsort([-examples[row].log_odds for row in rows.tolist()], kind="stable")
            rows = rows[order[: _FALSE_ALARM_POOL_RATIO * max(count, _MIN_POOL_COUNT)]]
        thumbnails = np.array(
            [resize_image(examples[row].crop, _THUMBNAIL_SIZE).ravel() for row in rows.tolist()], np.float32
        )
        thumbnails -= thumbnails.mean(axis=1, keepdims=True)
        thumbnails /= np.linalg.norm(thumbnails, axis=1, keepdims=True) + 1e-6
        distances = np.full(len(rows), 4.0)
        for _ in range(min(count, len(rows))):
            probabilities = (np.maximum(distances, 0) + 1e-12) * ~is_selected[rows]
            index = random.choice(len(rows), p=probabilities / probabilities.sum())
            is_selected[rows[index]] = True
            distances = np.minimum(distances, 2 - 2 * thumbnails @ thumbnails[index])
    selected = [example for example, flag in zip(examples, is_selected, strict=True) if flag]
    return selected, [example for example, flag in zip(examples, is_selected, strict=True) if not flag]
