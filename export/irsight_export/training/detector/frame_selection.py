"""Select the frames and classes to train on, and split off a validation set without leakage."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from irsight.core.errors import InputError
from irsight.utils.text import format_count
from irsight_export.datasets.class_names import is_background
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame

log = logging.getLogger(__name__)

MIN_LABELLED_FRAMES = 4
MIN_BOXES_PER_CLASS = 5
MAX_FRAME_INTERVAL_S = 0.1
"""Large video data sets are subsampled to this interval, because closer frames are near-duplicates."""
_SUBSAMPLING_FRAME_COUNTS = (600, 3600)
"""The interval rises from 0 to its maximum between these data set sizes."""
_BLOCK_COUNT = 28


def subsample_videos(frames: Sequence[LabelledFrame]) -> list[LabelledFrame]:
    """Return every still, and fewer of the video frames if the data set is large."""
    interval_s = np.interp(len(frames), _SUBSAMPLING_FRAME_COUNTS, (0, MAX_FRAME_INTERVAL_S))
    selected: list[LabelledFrame] = []
    for frame in frames:
        previous_time = selected[-1].time if selected and selected[-1].sequence == frame.sequence else None
        if frame.time is None or previous_time is None or frame.time - previous_time >= interval_s - 1e-6:
            selected.append(frame)
    return selected


def remove_unused_classes(
    frames: Sequence[LabelledFrame], classes: Sequence[str], dataset_name: str
) -> tuple[list[LabelledFrame], tuple[str, ...]]:
    """Remove the classes without boxes and any background class, and renumber the rest."""
    labelled_count = sum(len(frame.boxes) > 0 for frame in frames)
    box_counts = Counter(label for frame in frames for label in frame.labels.tolist())
    used = [label for label in sorted(box_counts) if not is_background(classes[label])]
    if labelled_count < MIN_LABELLED_FRAMES or not used:
        raise InputError(
            f"{dataset_name}: has boxes in {format_count(labelled_count * bool(used), 'frame')}; "
            f"label at least {MIN_LABELLED_FRAMES}, preferably 100"
        )
    if absent := [name for label, name in enumerate(classes) if not box_counts[label]]:
        log.warning("classes without boxes are not trained: %s", ", ".join(absent))
    if rare := [classes[label] for label in used if box_counts[label] < MIN_BOXES_PER_CLASS]:
        log.warning("classes with fewer than %d boxes: %s; label more", MIN_BOXES_PER_CLASS, ", ".join(rare))
    new_labels = [used.index(label) if label in used else -1 for label in range(len(classes))]
    return renumber_classes(frames, new_labels), tuple(classes[label] for label in used)


def renumber_classes(frames: Sequence[LabelledFrame], new_labels: Sequence[int]) -> list[LabelledFrame]:
    """Replace each class index i by `new_labels[i]`, and remove the boxes for which that is -1."""
    table = np.array([*new_labels, ANY_CLASS])
    renumbered = []
    for frame in frames:
        labels = table[frame.labels]
        is_kept = labels >= 0
        tracks = None if frame.tracks is None else frame.tracks[is_kept]
        frame = replace(frame, boxes=frame.boxes[is_kept], labels=labels[is_kept], tracks=tracks)
        if frame.ignore_labels is not None:
            labels = table[frame.ignore_labels]
            is_kept = (labels >= 0) | (frame.ignore_labels == ANY_CLASS)
            frame = replace(frame, ignore=frame.ignore[is_kept], ignore_labels=labels[is_kept])
        renumbered.append(frame)
    return renumbered


def subsample_uniformly(frames: Sequence[LabelledFrame], max_count: int) -> list[LabelledFrame]:
    """Return at most `max_count` evenly spaced frames."""
    return list(frames[:: max(-(-len(frames) // max_count), 1)])


def subsample_with_targets(frames: Sequence[LabelledFrame], max_count: int) -> list[LabelledFrame]:
    """Subsample uniformly, and add frames with boxes if those are so rare that the subsample misses them."""
    selected = subsample_uniformly(frames, max_count)
    with_boxes = [frame for frame in frames if len(frame.boxes)]
    if sum(len(frame.boxes) > 0 for frame in selected) >= min(len(with_boxes), max_count // 10):
        return selected
    return list(dict.fromkeys(selected + subsample_uniformly(with_boxes, max_count)))


def split_frames(
    frames: Sequence[LabelledFrame], period: int
) -> tuple[list[LabelledFrame], list[LabelledFrame]]:
    """Return training and validation frames. About one block of related frames in `period` is for validation.

    The ends of a validation block are discarded where they adjoin training frames of the same sequence.
    """
    blocks = _split_into_blocks(frames)
    labelled_blocks = [block for block in blocks if any(len(frame.boxes) for frame in block)]
    empty_blocks = [block for block in blocks if not any(len(frame.boxes) for frame in block)]
    selected = empty_blocks[period // 2 :: period]
    # A block that holds the last boxes of a class stays in the training set.
    remaining_counts = Counter(label for frame in frames for label in frame.labels.tolist())
    phase = period // 2 + max(period - len(labelled_blocks), 0)
    for block in labelled_blocks:
        block_counts = Counter(label for frame in block for label in frame.labels.tolist())
        phase += 1
        if phase >= period and all(remaining_counts[label] > count for label, count in block_counts.items()):
            selected.append(block)
            remaining_counts, phase = remaining_counts - block_counts, phase - period
    excluded = {frame for block in selected for frame in block}
    training = [frame for frame in frames if frame not in excluded]
    training_sequences = {frame.sequence for frame in training}
    validation: list[LabelledFrame] = []
    for block in selected:
        interior = block[len(block) // 10 : len(block) - len(block) // 10]
        is_adjacent = block[0].sequence in training_sequences
        validation += interior if is_adjacent and any(len(frame.boxes) for frame in interior) else block
    return training, validation


def _split_into_blocks(frames: Sequence[LabelledFrame]) -> list[list[LabelledFrame]]:
    """Return runs of related frames. A sequence is divided only if it is a large part of the data."""
    max_length = -(-2 * len(frames) // _BLOCK_COUNT)
    blocks = []
    for _, group in groupby(frames, lambda frame: frame.sequence):
        sequence = list(group)
        length = len(sequence)
        count = 1 if length <= max_length else -(-2 * length // max(max_length, 2))
        blocks += [sequence[length * i // count : length * (i + 1) // count] for i in range(count)]
    return blocks
