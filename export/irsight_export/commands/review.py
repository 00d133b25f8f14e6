"""Mark a model's detections as right, wrong or another class, on a page in the browser.

SOURCE is a run's --snapshots directory, a recording, a video or a directory of images. Each mark is saved at
once, in a directory per class; wrong detections go in 'background'. Running it again resumes the review.

example:
  irsight review yard.mp4 --model ground -o marks
  irsight train recogniser marks --base ground -o yard.irs
"""

import logging
import math
import shlex
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from irsight.app.config import PipelineConfig, RunConfig, SourceConfig
from irsight.app.config.parsers import parse_path
from irsight.app.output_paths import OutputFormat, OutputPath, validate_output_paths
from irsight.app.pipeline_factory import get_model_name, load_pipeline, process_frames
from irsight.app.signals import install_stop_handler
from irsight.commands.options import add_config_argument, add_options, load_config
from irsight.core.errors import InputError
from irsight.model import Model
from irsight.utils.text import format_count
from irsight_export.review.detections import (
    DetectedFrame,
    convert_results,
    load_snapshot_model,
    load_snapshots,
    read_snapshot_records,
)
from irsight_export.review.groups import Group, group_detections
from irsight_export.review.marks import MarkStore
from irsight_export.review.server import ReviewServer

log = logging.getLogger(__name__)

DEFAULT_PORT = 8700
DEFAULT_MIN_SCORE = 0.12
"""Lower than a model's own threshold, because most of a recogniser's gain is in weak true detections."""


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `irsight review`."""
    add_config_argument(parser)
    add_options(parser, SourceConfig, exclude=("pace", "live", "loop", "stall_seconds"))
    add_options(parser, PipelineConfig, only=("model", "min_score", "scale", "frames", "threads"))
    add = parser.add_argument_group("Review").add_argument
    add(
        "-o",
        "--out",
        type=parse_path,
        metavar="DIR",
        help="where marks are saved (default: SOURCE's name + '-review')",
    )
    add(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help="the port on 127.0.0.1; 0 is any (default: %(default)s)",
    )


def main(arguments: Namespace) -> int:
    """Serve the page until a stop signal, then print the training command."""
    config = load_config(RunConfig, arguments)
    if config.source.source is None:
        raise InputError("review needs a SOURCE: a --snapshots directory, a recording, a video or images")
    path = Path(config.source.source)
    directory = arguments.out or Path(f"{path.resolve().stem}-review")
    output = OutputPath("--out", directory, OutputFormat("marked chips", is_directory=True))
    validate_output_paths([output], config.source, {})

    records = read_snapshot_records(path) if path.is_dir() else {}
    if records and config.pipeline.model is None:
        model = load_snapshot_model(records)
    else:
        model = Model.load(get_model_name(config.pipeline, config.source))
    if model.finder is None:
        raise InputError(f"{model.name}: a review needs one detector; give --model one, such as ground")
    if records:
        groups, detection_count = group_detections(load_snapshots(records, model))
    else:
        groups, detection_count = group_detections(_detect_targets(config))
    if not groups:
        raise InputError(
            f"{path}: {model.name} detected nothing; choose another --model, or a lower --min-score"
        )

    shown_count = sum(group.detection_count for group in groups)
    log.info(
        "showing %s of %s, in %s; marks are saved in %s",
        *(
            f"{shown_count:,}",
            format_count(detection_count, "detection"),
            format_count(len(groups), "group"),
            directory,
        ),
    )
    marked_count = _serve_until_stopped(arguments.port, groups, MarkStore(directory, groups, model.classes))
    command = ["irsight", "train", "recogniser", str(directory), "--base", model.name, "-o", "site.irs"]
    log.info("%s marked; to train, run: %s", format_count(marked_count, "group"), shlex.join(command))
    return 0


def _detect_targets(config: RunConfig) -> Iterator[DetectedFrame]:
    """Run the model without tracking or a budget, so that each score is the finder's for that frame."""
    min_score = DEFAULT_MIN_SCORE if config.pipeline.min_score is None else config.pipeline.min_score
    settings = replace(config.pipeline, no_track=True, budget_ms=math.inf, min_score=min_score)
    pipeline = load_pipeline(settings, config.source)
    with closing(replace(config.source, pace=None, loop=False).open_source()) as source:
        if source.live and settings.frames is None:
            raise InputError(
                f"{source.name}: a live source has no end; add --frames N, or review a recording of it"
            )
        yield from convert_results(process_frames(source, pipeline, settings), pipeline.model)


def _serve_until_stopped(port: int, groups: list[Group], store: MarkStore) -> int:
    """Return the number of marked groups."""
    server, stop_requested = ReviewServer(port, groups, store), threading.Event()
    with ExitStack() as stack:
        install_stop_handler(stack, lambda *_: stop_requested.set())
        stack.callback(server.stop)
        server.start()
        log.info("review at %s and press Ctrl-C when done", server.url)
        stop_requested.wait()
    with server.store_lock:  # waits for a mark that is being written
        return len(store.marks)
