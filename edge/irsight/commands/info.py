"""Describe a model: its stages, thresholds, training data, credit and limits. Without M, list the starters."""

import argparse
import textwrap
from collections.abc import Iterator

from irsight.model.model import PRETRAINED_MODELS, Model
from irsight.utils.text import escape_unprintable

_LISTED_KEYS = ("data", "credit", "limits")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="M", nargs="?", help="a model file, or a starter model's name")
    parser.add_argument("--model", metavar="M", help="the same, as other commands take it")


def main(arguments: argparse.Namespace) -> int:
    requested_name = arguments.name or arguments.model
    for name in [requested_name] if requested_name else PRETRAINED_MODELS:
        model = Model.load(name)
        print(model.summary())
        for key, value in _list_properties(model):
            if requested_name or key in _LISTED_KEYS:
                line = escape_unprintable(f"{key:<12} {value}")
                print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent=" " * 15))
        print()
    return 0


def _list_properties(model: Model) -> Iterator[tuple[str, object]]:
    if model.finder:
        polarity = getattr(model.finder, "polarity", "").replace("both", "warm and cold")
        yield "finder", model.finder.kind + (f", for {polarity} targets" if polarity else "")
    for role, classifier in (("scene", model.scene), ("recogniser", model.recogniser)):
        if classifier:
            yield role, f"{classifier.summary()}: {', '.join(classifier.classes)}"
    if model.decision:
        scenes = [f"{name} {model.decision.thresholds(name).score:.2f}" for name in model.decision.scenes]
        yield "threshold", ", ".join([f"{model.decision.default.score:.2f}", *scenes])
    for stage, metadata in model.about.items():
        prefix = f"({stage}) " if len(model.about) > 1 else ""
        for key, value in metadata.items():
            yield key.replace("_", " "), f"{prefix}{value}"
