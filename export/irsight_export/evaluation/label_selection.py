"""Selection of the labels to score, from a model's classes and a pipeline's filters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irsight.classification.classifier import UNKNOWN
from irsight.core.result import Target
from irsight.rules import Rule, TargetFilter
from irsight.utils.text import format_count
from irsight_export.datasets.class_names import get_class_indices
from irsight_export.datasets.labelled import ANY_CLASS, BoxDataset, LabelledFrame, MotRows

ANY_TARGET = "any target"


def align_classes(
    model_classes: Sequence[str], data: BoxDataset
) -> tuple[BoxDataset, dict[str, int], list[str]]:
    """Return the data to score, its class index for each of `model_classes`, and notes for the reader."""
    pairs = zip(model_classes, get_class_indices(model_classes, data.classes), strict=True)
    indices = {name: index for name, index in pairs if index >= 0}
    if not indices:
        frames = [replace(frame, labels=frame.labels * 0, ignore_labels=None) for frame in data.frames]
        note = (
            f"The model's classes ({', '.join(model_classes)}) are not the data's "
            f"({', '.join(data.classes) or 'none'}), so all are scored as one."
        )
        return replace(data, classes=(ANY_TARGET,), frames=frames), dict.fromkeys(model_classes, 0), [note]
    notes = []
    if unlabelled := [name for name in model_classes if name not in indices and name != UNKNOWN]:
        notes.append(f"The data does not label {', '.join(unlabelled)}, so those detections are not scored.")
    if unknown := [name for index, name in enumerate(data.classes) if index not in indices.values()]:
        notes.append(f"The model has no class {', '.join(unknown)}; those labels count against it.")
    return data, {UNKNOWN: -1, **indices}, notes


def exclude_filtered_labels(data: BoxDataset, rules: Sequence[Rule]) -> tuple[BoxDataset, list[str]]:
    """Convert the labels that a filter rejects by class, size or position to ignored regions of their class."""
    filters = [rule for rule in rules if isinstance(rule, TargetFilter)]
    if data.classes == (ANY_TARGET,):
        filters = [replace(rule, classes=()) for rule in filters]
    if not filters:
        return data, []

    def is_accepted(box: list[float], label: int) -> bool:
        x, y, width, height = box
        return all(rule.matches(Target((x, y, width, height), data.classes[label], 1.0)) for rule in filters)

    frames, excluded_count = [], 0
    for frame in data.frames:
        is_kept = np.array(list(map(is_accepted, frame.boxes.tolist(), frame.labels.tolist())), bool)
        excluded_count += int(np.count_nonzero(~is_kept))
        frames.append(frame if is_kept.all() else _ignore_labels(frame, is_kept))
    notes = (
        [f"The filters exclude {format_count(excluded_count, 'label')} from scoring."]
        if excluded_count
        else []
    )
    return replace(data, frames=frames), notes


def _ignore_labels(frame: LabelledFrame, is_kept: np.ndarray) -> LabelledFrame:
    ignore_labels = (
        np.full(len(frame.ignore), ANY_CLASS) if frame.ignore_labels is None else frame.ignore_labels
    )
    rows = frame.mot_rows
    if rows is not None and frame.tracks is not None:
        is_excluded = np.isin(rows.tracks, frame.tracks[~is_kept])
        rows = MotRows(rows.boxes, np.where(is_excluded, -1, rows.tracks), rows.is_distractor | is_excluded)
    return replace(
        frame,
        boxes=frame.boxes[is_kept],
        labels=frame.labels[is_kept],
        tracks=None if frame.tracks is None else frame.tracks[is_kept],
        ignore=np.vstack([frame.ignore, frame.boxes[~is_kept]]),
        ignore_labels=np.concatenate([ignore_labels, frame.labels[~is_kept]]),
        mot_rows=rows,
    )
