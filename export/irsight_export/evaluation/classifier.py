"""Evaluation of a chip or scene classifier on a directory per class."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from irsight.classification.classifier import MIN_FAMILIARITY
from irsight.core.errors import InputError
from irsight.model import Model
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.evaluation.classification_metrics import compute_classification_metrics


@dataclass(frozen=True, eq=False)
class ClassifierEvaluation:
    """A classifier's metrics, and the data behind its report."""

    figures: dict[str, Any]
    """What `--json` prints."""
    files: Sequence[Path]
    chips: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray


def evaluate_classifier(
    model: Model, data: ClassDirectories, *, allow_colour: bool = False
) -> ClassifierEvaluation:
    """Score the scene or chip classifier of `model`, whichever has more of the directories' names as classes."""
    stages = {kind: stage for kind, stage in (("scenes", model.scene), ("chips", model.recogniser)) if stage}
    if not stages:
        raise InputError(f"{model.name}: has no chip or scene classifier; give it frames with boxes")
    names = {name.casefold() for name in data.classes}
    kind = max(stages, key=lambda kind: len(names & {name.casefold() for name in stages[kind].classes}))
    classifier = stages[kind]
    labels = data.map_labels(classifier.classes)
    chips = data.read_chips(classifier.size, classifier.grey, allow_colour=allow_colour)
    probabilities, familiarity = classifier.predict(chips)
    figures = {
        "kind": kind,
        **compute_classification_metrics(probabilities, labels, classifier.classes),
        "notes": [],
    }
    if missing_classes := [name for name in classifier.classes if name not in figures["by_class"]]:
        figures["notes"].append(
            f"There is no image of {', '.join(missing_classes)}; the means omit those classes."
        )
    if unfamiliar_count := int(np.count_nonzero(familiarity < MIN_FAMILIARITY)):
        figures["notes"].append(
            f"{unfamiliar_count} of the images are unlike the training data, so 'irsight classify' reports them as "
            "unknown; they are scored here by their most probable class."
        )
    return ClassifierEvaluation(figures, data.files, chips, labels, probabilities)
