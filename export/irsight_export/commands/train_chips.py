"""Train a classifier of cropped targets from a directory per class.

Name the class of things to reject `background`. The reported accuracy is on the last fifth of each class, from a
model trained without it; frames of one clip, and near-duplicates, stay on one side of that split. With a detector
as --base, the classifier becomes its recogniser.

examples:
  irsight train chips crops -o animals.irs
  irsight train chips crops --base hotspot -o animals.irs
  irsight train chips few --features msmf-clbp+hog-fv --head mk-tradaboost --auxiliary photos -o people.irs
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from irsight.classification.classifier import MAX_SIDE
from irsight.core.errors import InputError
from irsight.model import Model
from irsight.sources.options import parse_size
from irsight_export.commands import classifier_options
from irsight_export.datasets.class_directories import ClassDirectories


def add_arguments(parser: ArgumentParser) -> None:
    classifier_options.add_arguments(parser, "scc-oc-rltp", "mlp")
    parser.add_argument("--size", metavar="WxH", help="resize the chips to this (default: their median size)")
    parser.add_argument(
        "--no-mirror", action="store_true", help="never add mirror images (default: add them if they help)"
    )


def train(arguments: Namespace, base: Model | None) -> Model:
    """Return `base`, or an empty model, with a chip classifier as its recogniser."""
    from irsight_export.training.recogniser.fusion import attach_recogniser, create_fusion

    size = parse_size(arguments.size)[::-1] if arguments.size else None
    if size and max(size) > MAX_SIDE:
        raise InputError(f"--size must be at most {MAX_SIDE} pixels a side, got {arguments.size}")
    base, data = base or Model(), ClassDirectories.find(arguments.data)
    recogniser, metadata = classifier_options.train_from_directories(
        arguments, data, size, mirror=not arguments.no_mirror
    )
    fusion = None
    if base.finder and base.decision:
        fusion = create_fusion(base, data.classes, data.labels, [None] * len(data.labels))
        # `irsight dataset --chips` crops with the base model's settings.
        fusion = replace(fusion, crop_settings=base.decision.crop_settings, default=base.decision.default)
    return attach_recogniser(base, recogniser, fusion, metadata)
