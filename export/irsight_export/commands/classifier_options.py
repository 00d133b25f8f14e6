"""The options that the classifier training commands share, and training from class directories."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from irsight.classification.classifier import Classifier
from irsight.core.errors import InputError
from irsight.features import registry
from irsight.features.descriptor import Size
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.utils.text import escape_unprintable
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.heads import HEADS

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser, default_features: str, default_head: str) -> None:
    add = parser.add_argument
    add(
        "--features",
        metavar="NAME",
        type=str.lower,
        default=default_features,
        help=f"{', '.join(registry.DESCRIPTORS)}, or several joined by + (default: {default_features})",
    )
    add(
        "--head",
        type=str.lower,
        choices=HEADS,
        default=default_head,
        help=f"the classifier (default: {default_head})",
    )
    add(
        "--select",
        metavar="N",
        type=int,
        help="keep N bins, selected by FSDE; 0 keeps all (default: 576 of a local pattern, all of other features)",
    )
    add("--auxiliary", metavar="DIR", type=Path, help="more images of these classes, such as photographs")


def get_bin_count(arguments: Namespace) -> int | None:
    """Validate --features and --select, and return the number of bins to keep; None or 0 for all."""
    # scikit-learn takes a second to import, which --help and usage errors should not wait for.
    from irsight_export.training.classifier.train import get_default_bin_count

    registry.split_descriptor_name(arguments.features)
    if arguments.select is None:
        return get_default_bin_count(arguments.features, arguments.head)
    if arguments.select < 0:
        raise InputError(f"--select must be a number of bins, or 0 for all, got {arguments.select}")
    return arguments.select


def train_from_directories(
    arguments: Namespace,
    data: ClassDirectories,
    size: Size | None,
    *,
    mirror: bool = False,
    is_scene: bool = False,
) -> tuple[Classifier, dict[str, Any]]:
    """Return the classifier trained on all of `data`, and its metadata. Prints the validation accuracy.

    `size=None` uses the images' median size. A scene classifier also gets a familiarity head.
    """
    from irsight_export.datasets.grouping import infer_groups
    from irsight_export.training.classifier.train import add_familiarity_head, train_classifier
    from irsight_export.training.classifier.validation import validate_training

    bin_count, normaliser = get_bin_count(arguments), IntensityNormaliser()
    if len(data.classes) < 2:
        raise InputError(
            f"{arguments.data}: has only one class, {data.classes[0]}; add another, such as background"
        )
    size = size or data.estimate_chip_size(allow_colour=arguments.allow_colour)
    auxiliary = None
    if arguments.auxiliary:
        auxiliary_data = ClassDirectories.find(arguments.auxiliary)
        if shared := {file.resolve() for file in auxiliary_data.files} & {
            file.resolve() for file in data.files
        }:
            raise InputError(f"{min(shared)}: is in both DATA and --auxiliary; give different images")
        auxiliary_labels = auxiliary_data.map_labels(data.classes)
        auxiliary = auxiliary_data.read_chips(size, normaliser, allow_colour=True), auxiliary_labels
    log.info("reading %d images", len(data.files))
    chips = data.read_chips(size, normaliser, allow_colour=arguments.allow_colour)
    groups = infer_groups(chips, data.labels, data.list_clip_names())

    def train_on_rows(rows: np.ndarray | slice) -> Classifier:
        return train_classifier(
            chips[rows],
            data.labels[rows],
            groups[rows],
            data.classes,
            features=arguments.features,
            head=arguments.head,
            select=bin_count,
            auxiliary=auxiliary,
            grey=normaliser,
            mirror=mirror,
            seed=arguments.seed,
        )

    log.info("training without the validation images")
    accuracy = validate_training(train_on_rows, chips, data.labels, groups)
    log.info("training on all the images")
    classifier = train_on_rows(slice(None))
    if is_scene:
        classifier = add_familiarity_head(
            classifier, chips, groups, Model.load("auto").scene, seed=arguments.seed
        )
    counts = ", ".join(
        f"{count} {name}" for name, count in zip(data.classes, np.bincount(data.labels), strict=True)
    )
    for line in (f"Trained on {counts}", classifier.summary(), f"Held out: {accuracy}"):
        print(escape_unprintable(line))
    return classifier, {"data": f"{arguments.data.resolve().name}: {counts}", "held_out": accuracy}
