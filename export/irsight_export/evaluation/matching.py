"""Greedy matching of detections to labelled boxes, by IoU or by centre."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from irsight.core.boxes import compute_centres
from irsight.native import kernels
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame

FALSE_ALARM = -1
IGNORED = -2


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """A model's detections in one frame, in any order."""

    boxes: np.ndarray
    """(n, 4): x, y, width, height."""
    scores: np.ndarray
    labels: np.ndarray
    """int (n,): indices into the data set's classes, or -1 for an unknown class."""
    tracks: np.ndarray | None = None
    """int (n,): track ids, or -1."""

    def __getitem__(self, selection: np.ndarray) -> "Detections":
        tracks = None if self.tracks is None else self.tracks[selection]
        return Detections(self.boxes[selection], self.scores[selection], self.labels[selection], tracks)


@dataclass(frozen=True, slots=True, eq=False)
class FrameBoxes:
    """The boxes of many frames, concatenated in frame order."""

    boxes: np.ndarray
    """float64 (n, 4)."""
    frame_indices: np.ndarray

    @classmethod
    def from_frames(cls, arrays: Sequence[np.ndarray]) -> "FrameBoxes":
        """Concatenate one (n, 4) array per frame."""
        boxes = np.concatenate([np.zeros((0, 4)), *arrays])
        return cls(boxes, np.repeat(np.arange(len(arrays)), [len(array) for array in arrays]))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, selection: np.ndarray) -> "FrameBoxes":
        return FrameBoxes(self.boxes[selection], self.frame_indices[selection])


def concatenate_column(arrays: Iterable[np.ndarray], dtype: type = np.int64) -> np.ndarray:
    """Concatenate zero or more 1-D arrays."""
    return np.concatenate([np.zeros(0, dtype), *arrays])


def compute_centre_offsets(boxes: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (len(boxes), len(targets)) arrays: centre inside the target, and distance between centres."""
    offsets = np.abs(compute_centres(boxes)[:, None] - compute_centres(targets))
    return (offsets <= targets[:, 2:] / 2).all(axis=2), np.hypot(offsets[..., 0], offsets[..., 1])


def _match_frames(
    detections: FrameBoxes, scores: np.ndarray, targets: FrameBoxes, ignore: FrameBoxes, by_centre: bool
) -> np.ndarray:
    order = np.lexsort((-scores, detections.frame_indices))
    frame_numbers = np.arange(detections.frame_indices.max(initial=0) + 2)
    starts = np.stack(
        [np.searchsorted(group.frame_indices, frame_numbers) for group in (detections, targets, ignore)],
        axis=1,
    )
    is_matched, matches = np.zeros(len(targets), np.uint8), np.empty(len(order), np.int64)
    kernels.match_boxes(
        detections.boxes, order, targets.boxes, ignore.boxes, starts, by_centre, is_matched, matches
    )
    return matches


def match_overlaps(
    boxes: np.ndarray, scores: np.ndarray, targets: np.ndarray, ignore: np.ndarray
) -> np.ndarray:
    """Return for each box the index of the target that it matches at IoU 0.5, `FALSE_ALARM` or `IGNORED`."""
    detections, labelled, ignored = (FrameBoxes.from_frames([array]) for array in (boxes, targets, ignore))
    return _match_frames(detections, scores, labelled, ignored, by_centre=False)


def match_centres(
    boxes: np.ndarray, scores: np.ndarray, targets: np.ndarray, ignore: np.ndarray
) -> np.ndarray:
    """Like `match_overlaps`, but a match is a centre inside the target or within 3 pixels of its centre."""
    detections, labelled, ignored = (FrameBoxes.from_frames([array]) for array in (boxes, targets, ignore))
    return _match_frames(detections, scores, labelled, ignored, by_centre=True)


class Comparison:
    """The detections and labels of the completely labelled frames, concatenated."""

    def __init__(self, frames: Sequence[LabelledFrame], detections: Sequence[Detections]) -> None:
        pairs = [pair for pair in zip(frames, detections, strict=True) if pair[0].complete]
        self.frames, self.frame_detections = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        self.detections = FrameBoxes.from_frames([each.boxes for each in self.frame_detections])
        self.scores = concatenate_column((each.scores for each in self.frame_detections), np.float64)
        self.labels = concatenate_column(each.labels for each in self.frame_detections)
        self.targets = FrameBoxes.from_frames([frame.boxes for frame in self.frames])
        self.target_labels = concatenate_column(frame.labels for frame in self.frames)
        self._ignore = FrameBoxes.from_frames([frame.ignore for frame in self.frames])
        self._ignore_labels = concatenate_column(
            np.full(len(frame.ignore), ANY_CLASS) if frame.ignore_labels is None else frame.ignore_labels
            for frame in self.frames
            if len(frame.ignore)
        )

    def match_any_class(self) -> np.ndarray:
        """Match by centre, whatever the class. Return a target index, `FALSE_ALARM` or `IGNORED` per detection."""
        return _match_frames(self.detections, self.scores, self.targets, self._ignore, by_centre=True)

    def match_class(self, label: int, indices: np.ndarray, by_centre: bool = False) -> np.ndarray:
        """Match the detections `indices`, which are in frame order, to the targets of class `label` only."""
        target_indices = np.flatnonzero(self.target_labels == label)
        ignore = self._ignore[(self._ignore_labels == label) | (self._ignore_labels == ANY_CLASS)]
        matches = _match_frames(
            self.detections[indices], self.scores[indices], self.targets[target_indices], ignore, by_centre
        )
        matches[matches >= 0] = target_indices[matches[matches >= 0]]
        return matches
