"""Measure latency, frame by frame and stage by stage, on any source.

The first line says whether the model fits the frame rate, what accuracy the budget costs, and which stage is
slowest. The exit code is 1 if the 99th percentile misses the budget, or if the run is worse than the one given
to --compare. Ctrl-C ends a run early and still reports it.

examples:
  irsight profile /dev/video0 --frames 2000 --report profile.html
  irsight profile flight.mp4 --model aerial --board pi4
  irsight profile --config irsight.toml --trace trace.json
  irsight profile flight.mp4 --model new.irs --budget-ms 20 --compare earlier.json
"""

import json
import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from irsight.app.config import PipelineConfig, RuleConfig, RunConfig, SourceConfig
from irsight.app.config.parsers import parse_path, parse_positive
from irsight.app.frame_loop import FrameLoop
from irsight.app.output_paths import OutputFormat, OutputPath, validate_output_paths
from irsight.app.pipeline_factory import load_pipeline, process_frames
from irsight.boards.sensors import Sensors
from irsight.commands.options import add_config_argument, add_options, load_config
from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS
from irsight.core.result import Result
from irsight.profiling import comparison, exports
from irsight.profiling.replay import FrameSample
from irsight.profiling.sensor_monitor import SensorMonitor
from irsight.profiling.summary import Summary, summarise_run
from irsight.profiling.tables import format_summary
from irsight.profiling.timeline import Timeline
from irsight.profiling.verdict import compute_verdict
from irsight.utils.file_io import write_atomically

log = logging.getLogger(__name__)

DEFAULT_LIVE_FRAME_COUNT = 500
# The timeline retains one more frame for each warm-up frame.
_MAX_WARM_UP_COUNT = 100
_OUTPUT_FORMATS = {
    "csv": OutputFormat("a latency table", (".csv",), rb"^frame,elapsed_s,cpu_ms,"),
    "report": OutputFormat("a latency report", (".html", ".htm"), rb"<title>Latency profile</title>"),
    "trace": OutputFormat("a trace", (".json",), rb'^\{"displayTimeUnit": "ms", "traceEvents"'),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `irsight profile`."""
    add_config_argument(parser)
    add_options(parser, SourceConfig, PipelineConfig, RuleConfig)
    add = parser.add_argument_group("Profile").add_argument
    add("--json", action="store_true", help="print the metrics as JSON, not as tables")
    add("--csv", type=parse_path, metavar="FILE.csv", help="save a row for each frame")
    add(
        "--report",
        type=parse_path,
        metavar="FILE.html",
        help="save a page with charts and the slowest frames",
    )
    add("--trace", type=parse_path, metavar="FILE.json", help="save each frame's stages, for Perfetto")
    add(
        "--board", metavar="B", help="estimate the latency on a board: a name as for 'bundle', or a TOML file"
    )
    add(
        "--compare",
        type=parse_path,
        metavar="FILE.json",
        help="fail if worse than this earlier --json output",
    )
    add(
        "--tolerance",
        type=parse_positive,
        default=15.0,
        metavar="PERCENT",
        help="the increase in a metric that --compare accepts (default: %(default)g)",
    )
    add(
        "--warm-up",
        type=_parse_warm_up_count,
        default=5,
        metavar="N",
        help="the number of leading frames to exclude from the metrics (default: %(default)s)",
    )


def _parse_warm_up_count(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_WARM_UP_COUNT:
        raise ArgumentTypeError(f"expected an integer from 0 to {_MAX_WARM_UP_COUNT}, got {text!r}")
    return int(text)


def main(arguments: Namespace) -> int:
    """Profile the configured pipeline, without the configuration's outputs, and return the exit code."""
    config = load_config(RunConfig, arguments)
    # Inputs and output paths are validated first, so that a long run is not lost to a mistyped name.
    validate_output_paths(
        [
            OutputPath(f"--{name}", getattr(arguments, name), output_format)
            for name, output_format in _OUTPUT_FORMATS.items()
            if getattr(arguments, name)
        ],
        config.source,
        {"model": config.pipeline.model, "configuration": arguments.config, "baseline": arguments.compare},
    )
    baseline = arguments.compare and comparison.read_profile(arguments.compare)
    timeline, monitor = Timeline(arguments.warm_up), SensorMonitor(Sensors())
    summary, exit_code = _profile_run(config, timeline, monitor, arguments.board)
    if summary is None:
        return exit_code

    if baseline:
        summary["comparison"] = comparison.compare_profiles(summary, baseline, arguments.tolerance)
    summary["failures"] = comparison.list_failures(summary)
    summary = {"verdict": compute_verdict(summary)} | summary
    if arguments.csv:
        write_atomically(arguments.csv, exports.format_csv(timeline, monitor))
    if arguments.trace:
        write_atomically(arguments.trace, exports.format_trace(timeline, monitor))
    if arguments.report:
        from irsight.profiling.html_report import render_report

        write_atomically(arguments.report, render_report(summary, timeline, monitor))
    print(json.dumps(summary, indent=1) if arguments.json else format_summary(summary), flush=True)
    for failure in summary["failures"]:
        log.error("failed: %s", failure)
    return exit_code or int(bool(summary["failures"]))


def _profile_run(
    config: RunConfig, timeline: Timeline, monitor: SensorMonitor, board_name: str | None
) -> tuple[Summary | None, int]:
    """Return the summary, which is None if the run was interrupted before it started, and the exit code."""
    board = None
    if board_name:
        from irsight.boards.profile import load_board
        from irsight.profiling.estimate import get_instruction_rate

        get_instruction_rate(board := load_board(board_name))
    pipeline, source = load_pipeline(config.pipeline, config.source, config.rules), None
    with closing(FrameSample()) as sample:

        def record_results(results: Iterator[Result]) -> Iterator[Result]:
            for result in results:
                timeline.record(result)
                if board or pipeline.budget_ms:
                    sample.record(result)
                yield result

        with FrameLoop() as loop:
            source, settings = loop.open_source(config.source), config.pipeline
            if source.live and settings.frames is None and (config.source.loop or config.source.pace is None):
                settings = replace(settings, frames=DEFAULT_LIVE_FRAME_COUNT)
                log.info("profiling up to %d frames; --frames sets another number", settings.frames)
            loop.add_output(monitor)
            loop.write_results(record_results(process_frames(source, pipeline, settings)))
        if source is None:
            return None, 130
        if not len(timeline):
            raise InputError(f"{source.name}: delivered no frame; check it with 'irsight run'")

        summary = {
            "model": pipeline.model.name,
            "source": source.name,
            "frame_rate": config.source.pace or source.fps or DEFAULT_FPS,
            "threads": config.pipeline.threads,
            "tracked": not config.pipeline.no_track,
        } | summarise_run(timeline, monitor, pipeline.budget_ms)
        if board or summary["degraded"]:
            from irsight.profiling.assessment import assess_run

            summary |= assess_run(
                summary,
                sample,
                lambda budget_ms: load_pipeline(
                    replace(settings, budget_ms=budget_ms), config.source, config.rules
                ),
                board,
            )
    return summary, loop.exit_code
