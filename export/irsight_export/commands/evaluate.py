"""Score a model on labelled data, with the sources, pipeline and rules of 'irsight run'.

Frames with boxes (COCO, YOLO, Pascal VOC, or video with MOTChallenge text) score a detector. A directory
per class scores a chip or scene classifier. If DATA has several splits, the validation split is used.

examples:
  irsight evaluate data/val --model mine.irs --report report.html
  irsight evaluate data/val --model mine.irs --budget-ms 5
  irsight evaluate data/val --config yard.toml --false-alarms 0.01
"""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irsight.app.config import PipelineConfig, RuleConfig, RunConfig, SourceConfig
from irsight.app.config.parsers import parse_finite, parse_path
from irsight.app.output_paths import OutputFormat, OutputPath, validate_output_paths
from irsight.commands.options import add_config_argument, add_options, load_config
from irsight.core.errors import InputError
from irsight.utils.file_io import write_atomically

if TYPE_CHECKING:
    from irsight.model import Model

Evaluation = tuple[dict[str, Any], Callable[[], bytes]]
"""The metrics, and a function that renders their report."""

_REPORT_FORMAT = OutputFormat(
    "an HTML report", (".html", ".htm"), rb"^<!doctype html>\n<html lang=\"en\"><head>"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("data", metavar="DATA", type=parse_path, help="labelled frames, or a directory per class")
    add("--split", choices=("train", "val", "test"), default="val", help="the split to score (default: val)")
    add("--json", action="store_true", help="print the metrics as one JSON object")
    add(
        "--report", metavar="FILE.html", type=parse_path, help="write a page with curves and the worst errors"
    )
    add(
        "--false-alarms",
        metavar="RATE",
        type=parse_finite,
        default=0.25,
        help="suggest a threshold for this many false alarms per frame (default: 0.25)",
    )
    add_options(
        parser, SourceConfig, only=("invert", "units", "allow_colour", "no_repair", "no_mask_overlays")
    )
    add_options(
        parser, PipelineConfig, only=("model", "min_score", "scale", "budget_ms", "no_track", "threads")
    )
    add_options(parser, RuleConfig)
    add_config_argument(parser)


def _evaluate_detector(
    model: "Model", config: RunConfig, path: Path, split: str, max_false_alarms: float
) -> Evaluation:
    from irsight_export.datasets.boxes import read_dataset
    from irsight_export.evaluation.detector import evaluate_detector
    from irsight_export.evaluation.report import render_detector_report

    source, pipeline = config.source, config.pipeline
    evaluation = evaluate_detector(
        model,
        read_dataset(path, split=split, allow_colour=source.allow_colour),
        track=not pipeline.no_track,
        min_score=pipeline.min_score,
        budget_ms=None if pipeline.budget_ms == math.inf else pipeline.budget_ms,
        threads=pipeline.threads,
        scale=pipeline.scale,
        rules=config.rules.create_rules(),
        source_options={
            "invert": source.invert,
            "units": source.units,
            "repair": not source.no_repair,
            "mask_overlays": not source.no_mask_overlays,
        },
        max_false_alarms=max_false_alarms,
    )
    return evaluation.figures, partial(render_detector_report, evaluation, model.grey)


def _evaluate_classifier(model: "Model", config: RunConfig, path: Path, split: str) -> Evaluation:
    from irsight_export.datasets.class_directories import ClassDirectories
    from irsight_export.evaluation.classifier import evaluate_classifier
    from irsight_export.evaluation.report import render_classifier_report

    if (
        config.pipeline != PipelineConfig(config.pipeline.model)
        or config.rules != RuleConfig()
        or config.source.invert
    ):
        raise InputError(
            f"{path}: has no boxes, so --invert and the recognition and rule options do not apply; omit them"
        )
    evaluation = evaluate_classifier(
        model, ClassDirectories.find(path, split), allow_colour=config.source.allow_colour
    )
    return evaluation.figures, partial(render_classifier_report, evaluation)


def _evaluate_model(
    model: "Model", config: RunConfig, path: Path, split: str, max_false_alarms: float
) -> Evaluation:
    from irsight_export.datasets.boxes import NoBoxesError

    try:
        return _evaluate_detector(model, config, path, split, max_false_alarms)
    except NoBoxesError as boxes_error:
        if model.scene is None and model.recogniser is None:
            raise
        try:
            return _evaluate_classifier(model, config, path, split)
        except InputError as error:
            if model.finder is None:
                raise
            raise InputError(f"{boxes_error}. As class directories: {error}") from None


def main(arguments: argparse.Namespace) -> int:
    """Print the metrics, write the report, and return the exit code."""
    from irsight.model import Model
    from irsight_export.evaluation.tables import format_metrics

    config = load_config(RunConfig, arguments)
    if config.pipeline.model is None:
        raise InputError("no model to evaluate; add --model M, or --config with a file that names one")
    if arguments.false_alarms < 0:
        raise InputError(f"--false-alarms must be at least 0, got {arguments.false_alarms:g}")
    if arguments.report:
        validate_output_paths([OutputPath("--report", arguments.report, _REPORT_FORMAT)], SourceConfig(), {})
    model = Model.load(config.pipeline.model)
    figures, render_report = _evaluate_model(
        model, config, arguments.data, arguments.split, arguments.false_alarms
    )
    figures.update(model=model.name, data=str(arguments.data))
    print(json.dumps(figures, allow_nan=False) if arguments.json else format_metrics(figures), flush=True)
    if arguments.report:
        write_atomically(arguments.report, render_report())
    return 0
