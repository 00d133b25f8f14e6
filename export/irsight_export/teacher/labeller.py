"""Conversion of a teacher's predictions to labels and ignored regions."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from irsight.labelling.frame_writer import TeacherLabels, format_yolo_labels
from irsight.labelling.provenance import MODEL_LABELLED, NOTE_NAME
from irsight.utils.text import escape_unprintable, format_count
from irsight_export.teacher.class_groups import group_classes
from irsight_export.teacher.network import Predictions, TeacherNetwork

logger = logging.getLogger(__name__)

_SOFTMAX_LABEL_SCORE = 0.92
_SIGMOID_LABEL_SCORE = 0.5
_IGNORE_SCORE_RATIO = 0.65
"""Boxes from this fraction of the label threshold up to that threshold become ignored regions."""
_NMS_IOU = 0.4
_PROBE_IMAGE_COUNT = 8
_WHITE_HOT_MARGIN = 1.25
"""The factor by which white-hot images must give more labels than black-hot ones to be preferred."""
_MIN_LABELS_PER_IMAGE = 0.05
"""A default class with fewer labels is omitted, since they are too few to learn from and often false."""


class TeacherLabeller:
    """Labels images with the teacher `name`, a hub name or a directory.

    `classes` defaults to person, vehicle and animal. `min_score` is the minimum score of a label.
    """

    def __init__(self, name: str, classes: Sequence[str] = (), min_score: float | None = None) -> None:
        logger.info("loading the teacher %s", name)
        self._network = TeacherNetwork(name)
        self._name = escape_unprintable(Path(name).resolve().name if Path(name).is_dir() else name)
        self._groups = group_classes(self._network.class_names, classes)
        self._has_explicit_classes = bool(classes)
        default_score = _SOFTMAX_LABEL_SCORE if self._network.has_softmax_scores else _SIGMOID_LABEL_SCORE
        self._label_score = default_score if min_score is None else min_score
        self._ignore_score = _IGNORE_SCORE_RATIO * self._label_score

    def label_images(self, paths: Sequence[Path]) -> TeacherLabels:
        """Label 8-bit white-hot image files. `KeyboardInterrupt` ends the labelling and keeps the finished part."""
        logger.info(
            "labelling %s, at seconds each on a CPU; Ctrl-C keeps the finished ones",
            format_count(len(paths), "frame"),
        )
        results = []
        with suppress(KeyboardInterrupt):
            invert, probe_results = self._select_polarity(paths)
            for path in tqdm(paths, "labelling", leave=False, disable=None):
                results.append(probe_results.get(path) or self._predict(path, invert))
        return self._create_labels(results)

    def _predict(self, path: Path, invert: bool) -> tuple[Predictions, tuple[int, ...]]:
        """Return an image's predictions after non-maximum suppression, and its shape."""
        image = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        groups = list(self._groups.values())
        predictions = self._network.predict(255 - image if invert else image, groups, self._ignore_score)
        boxes, scores, labels = (
            array.tolist() for array in (predictions.boxes, predictions.scores, predictions.labels)
        )
        return predictions[
            np.array(cv2.dnn.NMSBoxesBatched(boxes, scores, labels, 0, _NMS_IOU), int)
        ], image.shape

    def _select_polarity(
        self, paths: Sequence[Path]
    ) -> tuple[bool, dict[Path, tuple[Predictions, tuple[int, ...]]]]:
        """Return whether to invert the images, and the results of that polarity on a sample.

        Models trained on photographs find far more in black-hot images, where people are dark as in daylight.
        """
        sample = paths[:: max(1, len(paths) // _PROBE_IMAGE_COUNT)][:_PROBE_IMAGE_COUNT]
        results = {invert: {path: self._predict(path, invert) for path in sample} for invert in (False, True)}
        counts = {
            invert: sum(
                np.count_nonzero(predictions.scores >= self._label_score)
                for predictions, _ in by_path.values()
            )
            for invert, by_path in results.items()
        }
        invert = bool(counts[False] <= _WHITE_HOT_MARGIN * counts[True])
        return invert, results[invert]

    def _create_labels(self, results: list[tuple[Predictions, tuple[int, ...]]]) -> TeacherLabels:
        names = list(self._groups)
        counts = np.zeros(len(names), int)
        for predictions, _ in results:
            np.add.at(counts, predictions.labels[predictions.scores >= self._label_score], 1)
        min_count = 1 if self._has_explicit_classes else max(1, _MIN_LABELS_PER_IMAGE * len(results))
        labelled = np.flatnonzero(counts >= min_count).tolist()
        if not labelled:
            summary = f"too few boxes from {self._name} scored {self._label_score:g}; lower --min-score"
            return TeacherLabels([], [], summary, "")
        texts, ignored_count = [], 0
        for predictions, shape in results:
            kept = predictions[np.isin(predictions.labels, labelled)]
            is_uncertain = kept.scores < self._label_score
            class_indices = np.searchsorted(labelled, kept.labels) + is_uncertain * len(labelled)
            texts.append(
                format_yolo_labels(zip(class_indices.tolist(), kept.boxes.tolist(), strict=True), shape)
            )
            ignored_count += int(is_uncertain.sum())
        classes = [names[index] for index in labelled]
        omitted = ", ".join(name for name in names if name not in classes)
        contents = (
            f"{format_count(len(results), 'frame')}; labelled classes: "
            + ", ".join(f"{names[index]} ({counts[index]})" for index in labelled)
            + f"; {format_count(ignored_count, 'uncertain region')} ignored"
            + (f"; not labelled, for lack of confident boxes: {omitted}" if omitted else "")
        )
        note = (
            f"{MODEL_LABELLED} by {self._name}, without human review.\n\n{contents}.\n"
            f"Labels scored at least {self._label_score:g}. Boxes of the classes ignore_NAME scored at least "
            f"{self._ignore_score:.2g}, and are neither target nor background.\n"
            f"Delete {NOTE_NAME} after correcting the labels.\n"
        )
        summary = f"model-labelled by {self._name}: {contents}; next, run 'irsight train detector --base'"
        return TeacherLabels([*classes, *(f"ignore_{name}" for name in classes)], texts, summary, note)
