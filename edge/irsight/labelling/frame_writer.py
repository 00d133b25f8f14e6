"""Diverse normalised frames with proposed boxes, in the YOLO layout that labelling tools import."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from irsight.core.boxes import Box
from irsight.core.result import Result
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.labelling.dataset_writer import DatasetWriter
from irsight.labelling.diversity_sampler import DiversitySampler
from irsight.labelling.provenance import NOTE_NAME
from irsight.utils.text import format_count

UNLABELLED_DIRECTORY = "unlabelled"
_THUMBNAIL_SIZE = 32
_GRID_SIZE = 8
_OCCUPIED_CELL_VALUE = 160


@dataclass(frozen=True)
class TeacherLabels:
    """A teacher's labels for a list of images."""

    classes: Sequence[str]
    texts: Sequence[str]
    """The YOLO label file of each image. An interruption leaves fewer texts than images."""
    summary: str
    note: str
    """The content of the provenance note."""


class Teacher(Protocol):
    """A model that is too slow for every frame, and so labels only the selected ones."""

    def label_images(self, paths: Sequence[Path]) -> TeacherLabels:
        """Label 8-bit grey image files."""


def format_yolo_labels(labels: Iterable[tuple[int, Box]], shape: Sequence[int]) -> str:
    """Return the YOLO text of (class index, box in pixels) pairs, clipped to `shape` (height, width)."""
    lines = []
    for class_index, (x, y, width, height) in labels:
        left, right = max(x / shape[1], 0), min((x + width) / shape[1], 1)
        top, bottom = max(y / shape[0], 0), min((y + height) / shape[0], 1)
        if right > left and bottom > top:
            values = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            lines.append(f"{class_index} {' '.join(f'{value:.6f}' for value in values)}\n")
    return "".join(lines)


def _compute_signature(result: Result, image: np.ndarray) -> np.ndarray:
    """Return a thumbnail, and a coarse grid of the targets' centres because small targets vanish from it."""
    # INTER_AREA is several times faster for an integer factor.
    row_count, column_count = (side - side % _THUMBNAIL_SIZE or side for side in image.shape)
    thumbnail = cv2.resize(
        image[:row_count, :column_count], (_THUMBNAIL_SIZE,) * 2, interpolation=cv2.INTER_AREA
    )
    grid = np.zeros((_GRID_SIZE, _GRID_SIZE), np.uint8)
    for target in result.targets:
        x, y, width, height = target.box
        row = int((y + height / 2) / image.shape[0] * _GRID_SIZE)
        column = int((x + width / 2) / image.shape[1] * _GRID_SIZE)
        grid[min(max(row, 0), _GRID_SIZE - 1), min(max(column, 0), _GRID_SIZE - 1)] = _OCCUPIED_CELL_VALUE
    return np.concatenate([thumbnail.ravel(), grid.ravel()])


class FrameWriter(DatasetWriter):
    """Keeps the `max_count` most diverse frames, labelled by `teacher` or else with the pipeline's targets.

    If `classes` shares a name with `model_classes`, targets of other classes are omitted. If it shares none,
    every target is proposed as the first of `classes`.
    """

    def __init__(
        self,
        directory: Path,
        normaliser: IntensityNormaliser,
        model_classes: Sequence[str],
        classes: Sequence[str],
        max_count: int,
        teacher: Teacher | None = None,
    ) -> None:
        super().__init__(directory, normaliser)
        self._classes, self._teacher = classes or model_classes, teacher
        indices = {name.casefold(): index for index, name in enumerate(self._classes)}
        shared_classes = {
            name: indices[name.casefold()] for name in model_classes if name.casefold() in indices
        }
        self._class_indices = shared_classes or dict.fromkeys(model_classes, 0)
        self._sampler: DiversitySampler[str] = DiversitySampler(max_count, _THUMBNAIL_SIZE**2 + _GRID_SIZE**2)
        self._label_texts: dict[str, str] = {}

    def _add_frame(self, result: Result, image: np.ndarray) -> None:
        stem = self._create_stem(result.frame)
        discarded = self._sampler.add_item(_compute_signature(result, image), stem)
        if discarded is stem:
            return
        if discarded:
            self._remove_file(f"images/{discarded}.png")
            del self._label_texts[discarded]
        self._write_file(f"images/{stem}.png", image)
        indices = self._class_indices
        labels = [(indices[target.label], target.box) for target in result.targets if target.label in indices]
        self._label_texts[stem] = format_yolo_labels(labels, image.shape)

    def _finish(self) -> str:
        if self._teacher:
            return self._apply_teacher(self._teacher)
        self._write_labels(self._classes, self._label_texts.items())
        box_count = sum(text.count("\n") for text in self._label_texts.values())
        return (
            f"{format_count(len(self._label_texts), 'diverse frame')} with "
            f"{format_count(box_count, 'proposed label')}; correct them, then run 'irsight train detector'"
        )

    def _apply_teacher(self, teacher: Teacher) -> str:
        paths = [self._temporary_directory / f"images/{stem}.png" for stem in self._label_texts]
        labels = teacher.label_images(paths)
        # In `images`, a frame without a label file would be read as empty.
        unlabelled_paths = paths[len(labels.texts) :]
        for path in unlabelled_paths:
            (self._temporary_directory / UNLABELLED_DIRECTORY).mkdir(exist_ok=True)
            path.rename(self._temporary_directory / UNLABELLED_DIRECTORY / path.name)
        if labels.texts:
            self._write_labels(labels.classes, zip(self._label_texts, labels.texts, strict=False))
            self._write_file(NOTE_NAME, labels.note)
        if not unlabelled_paths:
            return labels.summary
        self.failed = True
        return f"{format_count(len(unlabelled_paths), 'frame')} in {UNLABELLED_DIRECTORY}/; {labels.summary}"

    def _write_labels(self, classes: Sequence[str], texts_by_stem: Iterable[tuple[str, str]]) -> None:
        for stem, text in texts_by_stem:
            self._write_file(f"labels/{stem}.txt", text)
        # There is no data.yaml as well, which could contradict this list after a class is renamed.
        self._write_file("classes.txt", "".join(f"{' '.join(name.split())}\n" for name in classes))
