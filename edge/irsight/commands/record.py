"""Record a source losslessly, as multi-page TIFF files with an index of times.

It stops at --frames, at the size cap or on Ctrl-C. Any command accepts the directory as its SOURCE. Recording
into the same directory again appends to it.

examples:
  irsight record /dev/video0 -o garden
  irsight record /dev/video0 -o garden --around-tracks --moving --ring --record-mb 20000
"""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from itertools import islice, takewhile

from irsight.app.config import FilterConfig, PipelineConfig, RecordingConfig, RunConfig, SourceConfig
from irsight.app.frame_loop import FrameLoop
from irsight.app.output_factory import OutputContext, open_recorder, validate_outputs
from irsight.app.pipeline_factory import load_pipeline, process_frames
from irsight.commands.options import add_config_argument, add_options, load_config
from irsight.core.errors import InputError
from irsight.core.result import Result


@dataclass(frozen=True)
class RecordConfig:
    """Every option of `irsight record`."""

    source: SourceConfig
    recording: RecordingConfig
    pipeline: PipelineConfig
    filters: FilterConfig


def add_arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    add_options(parser, RecordConfig, short_flags={"record": "-o"})


def main(arguments: Namespace) -> int:
    config = load_config(RecordConfig, arguments)
    directory, needs_targets = config.recording.record, config.recording.around_tracks
    if directory is None:
        raise InputError("no directory to record into; add -o DIR")
    if not needs_targets and (config.pipeline.model or config.filters != FilterConfig()):
        raise InputError("a model and filters have no effect without --around-tracks; add it")
    run_config = RunConfig(config.source, config.pipeline, recording=config.recording)
    validate_outputs(run_config, arguments.config)
    pipeline = load_pipeline(config.pipeline, config.source, config.filters) if needs_targets else None
    with FrameLoop() as loop:
        source = loop.open_source(config.source)
        recorder = loop.add_output(open_recorder(directory, OutputContext(run_config, source)))
        if pipeline:
            results = process_frames(source, pipeline, config.pipeline)
        else:
            results = map(Result, islice(source, config.pipeline.frames))
        loop.write_results(takewhile(lambda _: not recorder.is_stopped, results))
    return loop.exit_code
