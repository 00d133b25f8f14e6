"""Extract diverse, normalised frames with proposed YOLO boxes from a source, or chips to sort.

Correct the boxes in a labelling tool, or let a teacher model label the frames, or sort the chips into a
directory per class. Then give the directory to 'irsight train'. A camera is read until --frames or Ctrl-C.

examples:
  irsight dataset garden -o frames --classes fox,cat
  irsight dataset yard.mp4 -o frames --teacher
  irsight dataset flight.mp4 -o chips --model aerial --chips
"""

import signal
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from irsight.app.config import FilterConfig, PipelineConfig, SourceConfig
from irsight.app.config.option import option
from irsight.app.config.parsers import parse_count, parse_names, parse_path
from irsight.app.frame_loop import FrameLoop
from irsight.app.pipeline_factory import load_pipeline
from irsight.app.signals import install_stop_handler
from irsight.commands.options import add_config_argument, add_options, load_config
from irsight.core.errors import InputError

if TYPE_CHECKING:
    from irsight.labelling.dataset_writer import DatasetWriter
    from irsight.labelling.frame_writer import Teacher
    from irsight.model import Model

DEFAULT_TEACHER = "facebook/detr-resnet-50"
MAX_COUNT = 20_000


@dataclass(frozen=True)
class DatasetConfig:
    """Data set"""

    source: SourceConfig
    pipeline: PipelineConfig
    filters: FilterConfig
    out: Path | None = option("a new directory for the data set", "DIRECTORY", parse_path, short_flag="-o")
    chips: bool = option("write crops around targets instead of whole frames")
    count: int = option(
        "keep the N most diverse frames, or chips of each class", "N", parse_count, default=200
    )
    classes: tuple[str, ...] = option(
        "the classes to label (default: the model's; with --teacher, person,vehicle,animal)",
        "A,B",
        parse_names,
        default=(),
    )
    teacher: str | None = option(
        "label the frames with a large pretrained detector from the Hugging Face hub or a directory; "
        f"--min-score then sets its threshold (default: {DEFAULT_TEACHER})",
        "NAME_OR_DIRECTORY",
        implicit_value=DEFAULT_TEACHER,
    )

    def __post_init__(self) -> None:
        if self.count > MAX_COUNT:
            raise InputError(f"--count must be at most {MAX_COUNT}, got {self.count}; split the source")
        if self.chips and (self.classes or self.teacher):
            raise InputError("--classes and --teacher apply to frames with boxes; omit them, or omit --chips")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    add_options(parser, DatasetConfig, exclude=("budget_ms", "no_track"))
    add_config_argument(parser)


def _load_teacher(class_path: str, config: DatasetConfig) -> "Teacher":
    try:
        return resolve_name(class_path)(config.teacher, config.classes, config.pipeline.min_score)
    except ModuleNotFoundError as error:
        raise InputError(
            f"--teacher needs {error.name}; in irsight's source directory, run: pip install '.[teacher]'"
        ) from None


def _create_writer(
    config: DatasetConfig, out: Path, model: "Model", teacher: "Teacher | None"
) -> "DatasetWriter":
    from irsight.labelling.chip_writer import ChipWriter
    from irsight.labelling.frame_writer import FrameWriter
    from irsight.model.score_fusion import ScoreFusion

    if config.chips:
        return ChipWriter(out, model.grey, (model.decision or ScoreFusion()).crop_settings, config.count)
    return FrameWriter(out, model.grey, model.classes, config.classes, config.count, teacher)


def main(arguments: Namespace) -> int:
    """Write the data set, and return the exit code."""
    from irsight.labelling.dataset_writer import validate_new_directory

    config = load_config(DatasetConfig, arguments)
    if config.out is None:
        raise InputError("no output directory; add -o DIRECTORY")
    validate_new_directory(config.out)
    pipeline_config = replace(
        config.pipeline,
        # Only --moving needs tracks. Without them, a target is proposed from its first frame on.
        no_track=not config.filters.moving,
        budget_ms=float("inf"),
        min_score=None if config.teacher else config.pipeline.min_score,
    )
    pipeline = load_pipeline(pipeline_config, config.source, config.filters)
    teacher = _load_teacher(arguments.extensions["teacher"], config) if config.teacher else None
    with ExitStack() as stack:
        # The teacher runs after the frame loop, and keeps its finished labels when any stop signal arrives.
        install_stop_handler(stack, signal.default_int_handler)
        writer = stack.enter_context(_create_writer(config, config.out, pipeline.model, teacher))
        with FrameLoop() as loop:
            loop.add_output(writer)
            loop.open_source(config.source)
            loop.run_pipeline(pipeline, pipeline_config)
    return loop.exit_code
