"""Classify whole images with a chip or scene model: one JSON line of source, label and score for each.

A directory is read recursively. The frames of a video, a stack or a raw file also get `frame`. A scene
classifier labels an image that is unlike its training data `unknown`.
A file that cannot be read is reported, the rest are classified, and the exit code is 2.

examples:
  irsight classify crops --model animals.irs
  irsight classify harbour.mp4 --model sea
"""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from irsight import sources
from irsight.classification.classifier import Classifier
from irsight.core.errors import InputError
from irsight.imaging.dead_pixels import fill_invalid
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.model import Model
from irsight.recording.format import is_recording
from irsight.sources.images import read_image_frames
from irsight.sources.options import FORMATS
from irsight.utils.directories import find_files

_BATCH_SIZE = 32

log = logging.getLogger(__name__)

SourceImage = tuple[dict[str, Any], np.ndarray]
"""The fields that identify an image in its JSON line, and the image."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="images, directories, videos, or - for raw frames")
    add("--model", metavar="M", required=True, help="a model file, or a starter model's name")
    add("--stage", choices=("chips", "scene"), help="which of a model's two classifiers (default: the newer)")
    add("--format", type=str.lower, choices=FORMATS, help="the pixel format of raw frames")
    add("--size", metavar="WxH", help="the size of raw frames")
    add("--allow-colour", action="store_true", help="use the brightness of colour images")


def main(arguments: Namespace) -> int:
    classifier, status = _select_classifier(Model.load(arguments.model), arguments.stage), 0

    def prepare_chips(readers: Iterable[Iterator[SourceImage]]) -> Iterator[SourceImage]:
        nonlocal status
        for reader in readers:
            try:
                yield from ((record, classifier.prepare(image)) for record, image in reader)
            except InputError as error:
                log.error("%s", error)
                status = 2

    for path in arguments.paths:
        files = _list_image_files(Path(path), arguments)
        chips = prepare_chips(
            (_read_image_file(file, arguments) for file in files)
            if files
            else [_read_source(path, arguments)]
        )
        # A stream's results must not wait for a batch to fill.
        while batch := list(islice(chips, _BATCH_SIZE if files else 1)):
            predictions = classifier.predict(np.array([chip for _, chip in batch]))
            for (record, _), probabilities, familiarity in zip(batch, *predictions, strict=True):
                label, score = classifier.select_label(probabilities, familiarity)
                sys.stdout.write(json.dumps(record | {"label": label, "score": round(score, 4)}) + "\n")
            sys.stdout.flush()
    return status


def _select_classifier(model: Model, stage: str | None) -> Classifier:
    stages = {"scene": model.scene, "chips": model.recogniser}
    if stage is None and all(stages.values()):
        stage = ["scene", *(name for name in model.about if name in stages)][-1]
        log.info("%s has two classifiers; using --stage %s", model.name, stage)
    classifier = stages[stage] if stage else model.scene or model.recogniser
    if classifier is None:
        raise InputError(
            f"{model.name}: has no {stage or 'chip or scene'} classifier; "
            "make one with 'irsight train chips' or 'irsight train scenes'"
        )
    return classifier


def _list_image_files(path: Path, arguments: Namespace) -> list[Path]:
    """Return the image files at `path`, or none for a video or stream. Images may be smaller than a frame."""
    if arguments.format or arguments.size or is_recording(path):
        return []
    if path.is_dir():
        return find_files(path, IMAGE_SUFFIXES)
    return [path] if path.suffix.lower() in IMAGE_SUFFIXES else []


def _read_image_file(file: Path, arguments: Namespace) -> Iterator[SourceImage]:
    frames = read_image_frames(file, allow_colour=arguments.allow_colour)
    first_frames = list(islice(frames, 2))
    for index, image in enumerate(chain(first_frames, frames)):
        yield {"source": str(file)} | ({"frame": index} if len(first_frames) > 1 else {}), fill_invalid(image)


def _read_source(path: str, arguments: Namespace) -> Iterator[SourceImage]:
    options = {name: getattr(arguments, name) for name in ("format", "size", "allow_colour")}
    with sources.open(path, **options) as source:
        for frame in source:
            yield {"source": frame.source or source.name, "frame": frame.index}, frame.image
    if source.failures:
        raise InputError(f"{source.name}: {source.failures} of its files could not be read; see above")
