"""The table of outputs. Each entry imports its module only when its option is set, to shorten start-up."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irsight.app.config import RunConfig
from irsight.app.config.option import format_flag
from irsight.app.output_paths import OutputFormat, OutputPath, validate_output_paths
from irsight.app.pipeline_factory import get_model_name
from irsight.core.errors import InputError
from irsight.outputs.base import Output

if TYPE_CHECKING:
    from irsight.outputs.event_output import EventDelivery
    from irsight.outputs.recorder import Recorder
    from irsight.sources import Source


@dataclass(frozen=True)
class OutputContext:
    """What an output's entry may use."""

    config: RunConfig
    source: "Source"
    pipeline: Any = None
    """The run's `Pipeline`; None for `irsight record` without a model."""
    outputs: dict[str, Any] = field(default_factory=dict)
    """The outputs opened so far, by option name."""

    @property
    def delivery(self) -> "EventDelivery":
        from irsight.outputs.event_output import EventDelivery

        snapshots = self.outputs.get("snapshots")
        return EventDelivery(self.source.live, self.config.camera, snapshots and snapshots.create_barrier)


@dataclass(frozen=True)
class OutputType:
    open_output: Callable[[Any, OutputContext], Output]
    """Takes the option's value."""
    format: OutputFormat | None = None
    """For options whose value is a path."""
    needs_tracks: bool = False
    uses_opencv: bool = False


OUTPUT_TYPES: dict[str, OutputType] = {}
"""By option name, in the order in which outputs receive each result."""


def _register_output(
    name: str, output_format: OutputFormat | None = None, **settings: bool
) -> Callable[[Any], Any]:
    def add_entry(open_output: Callable[[Any, OutputContext], Output]) -> Any:
        OUTPUT_TYPES[name] = OutputType(open_output, output_format, **settings)
        return open_output

    return add_entry


def _to_bytes(megabytes: float) -> int:
    return math.ceil(megabytes * 1e6)


# First, because it adds the snapshot's path to the events that the others deliver.
@_register_output(
    "snapshots",
    OutputFormat("snapshots", is_directory=True, is_shareable=True),
    needs_tracks=True,
    uses_opencv=True,
)
def _open_snapshots(directory: Path, context: OutputContext) -> Output:
    from irsight.outputs.snapshots import SnapshotWriter

    config = context.config
    model = get_model_name(config.pipeline, config.source)
    return SnapshotWriter(
        directory,
        _to_bytes(config.outputs.snapshots_mb),
        live=context.source.live,
        model=str(Path(model).absolute()) if Path(model).is_file() else model,
        regions=config.rules.regions,
    )


@_register_output(
    "clips", OutputFormat("clips", is_directory=True, is_shareable=True), needs_tracks=True, uses_opencv=True
)
def _open_clips(directory: Path, context: OutputContext) -> Output:
    from irsight.outputs.clips import ClipSettings, ClipWriter

    options, source = context.config.outputs, context.source
    settings = ClipSettings(
        _to_bytes(options.clips_mb), options.clips_before, options.clips_after, source.fps
    )
    return ClipWriter(directory, settings, live=source.live, regions=context.config.rules.regions)


@_register_output("picture", OutputFormat("an annotated image", (".png", ".jpg", ".jpeg")), uses_opencv=True)
def _open_picture(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.best_frame import BestFrameWriter

    return BestFrameWriter(path, context.config.rules.regions)


@_register_output(
    "video", OutputFormat("an annotated video", (".mp4", ".mov", ".mkv", ".avi")), uses_opencv=True
)
def _open_video(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.video import VideoWriter

    return VideoWriter(
        path, context.source.fps, live=context.source.live, regions=context.config.rules.regions
    )


@_register_output("record", OutputFormat("a recording", is_directory=True))
def open_recorder(directory: Path, context: OutputContext) -> "Recorder":
    from irsight.outputs.recorder import Recorder

    options, source = context.config.recording, context.source
    # `run --record DIR` is an easy mistake for `run DIR`.
    if context.config.source.source is None and any(directory.glob("*.tiff")):
        raise InputError(
            f"{directory}: holds a recording, to which --record would add simulated frames; "
            "choose a new name, or to read the recording, give it as SOURCE"
        )
    return Recorder(
        directory,
        _to_bytes(options.record_mb),
        live=source.live,
        ring=options.ring,
        around_tracks=options.around_tracks,
        source=source.name,
        fps=source.fps,
    )


_SURVEY_SIGNATURE = rb"irsight survey"


@_register_output("map", OutputFormat("a map", (".geojson", ".kml", ".gpx", ".json"), _SURVEY_SIGNATURE))
def _open_map(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.maps import MapWriter

    return MapWriter(path, context.pipeline.geolocator)


@_register_output(
    "report", OutputFormat("an HTML report", (".html", ".htm"), _SURVEY_SIGNATURE), uses_opencv=True
)
def _open_report(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.survey_report import SurveyReportWriter

    return SurveyReportWriter(path, context.pipeline.geolocator)


@_register_output("cot")
def _open_cot(url: str, context: OutputContext) -> Output:
    from irsight.outputs.cot import CotSender

    return CotSender(url, context.pipeline.geolocator)


@_register_output("preview", uses_opencv=True)
def _open_preview(address: str, context: OutputContext) -> Output:
    from irsight.outputs.preview import Preview

    return Preview(address, live=context.source.live, rules=context.pipeline.rules)


@_register_output("mqtt", needs_tracks=True)
def _open_mqtt(url: str, context: OutputContext) -> Output:
    from irsight.outputs.mqtt.broker import Broker
    from irsight.outputs.mqtt.publisher import MqttPublisher

    return MqttPublisher(Broker.from_url(url, context.config.camera), context.delivery, context.source.name)


@_register_output("home_assistant", uses_opencv=True)
def _open_home_assistant(_: bool, context: OutputContext) -> Output:
    from irsight.outputs.mqtt.home_assistant import HomeAssistantPublisher

    publisher, rules = context.outputs["mqtt"], context.config.rules
    selected = [name.casefold() for name in rules.classes]
    classes = [name for name in context.pipeline.classes if not selected or name.casefold() in selected]
    return HomeAssistantPublisher(publisher, classes, rules.regions)


@_register_output("webhook", needs_tracks=True)
def _open_webhook(url: str, context: OutputContext) -> Output:
    from irsight.outputs.webhook import WebhookPoster

    return WebhookPoster(url, context.delivery)


@_register_output(
    "events",
    OutputFormat("events as JSON lines", signature=rb'^\{"event": "', is_stream=True),
    needs_tracks=True,
)
def _open_events(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.event_log import EventLog

    return EventLog(path, _to_bytes(context.config.outputs.events_mb), context.delivery)


# Last, because its reader may block.
@_register_output(
    "out", OutputFormat("frames as JSON lines", signature=rb'^\{"frame": \d+, "source"', is_stream=True)
)
def _open_lines(path: Path, context: OutputContext) -> Output:
    from irsight.outputs.json_lines import JsonLinesWriter

    return JsonLinesWriter(path, live=context.source.live, camera=context.config.camera)


def _list_selected(config: RunConfig) -> list[tuple[str, Any, OutputType]]:
    values = vars(config.outputs) | vars(config.recording)
    return [
        (name, item, entry)
        for name, entry in OUTPUT_TYPES.items()
        for item in (values[name] if isinstance(values[name], tuple) else [values[name]])
        if item
    ]


def list_output_paths(config: RunConfig) -> list[OutputPath]:
    """Return the files and directories that the run may write."""
    paths = [
        OutputPath(format_flag(name), value, entry.format)
        for name, value, entry in _list_selected(config)
        if entry.format
    ]
    if (events := config.outputs.events) and str(events) != "-":
        from irsight.outputs.event_log import list_backup_paths

        events_path = next(each for each in paths if each.flag == "--events")
        paths += [replace(events_path, path=path) for path in list_backup_paths(events) if path.exists()]
    return paths


def validate_outputs(config: RunConfig, config_path: Path | None = None) -> None:
    """Raise `InputError` for outputs that would have no effect, or would destroy a file."""
    for name, _, entry in _list_selected(config):
        if entry.needs_tracks and config.pipeline.no_track:
            raise InputError(f"{format_flag(name)} needs tracks; omit --no-track")
    inputs = {
        "model": config.pipeline.model,
        "configuration": config_path,
        "pose log": config.source.poses.pose,
        "terrain": config.pipeline.geolocation.terrain,
    }
    validate_output_paths(list_output_paths(config), config.source, inputs)


def open_outputs(context: OutputContext) -> Iterator[Output]:
    """Open the configured outputs, and standard output's default: JSON lines, or a terminal's summary."""
    config, is_terminal = context.config, sys.stdout.isatty()
    if is_terminal and "-" not in (str(config.outputs.out), str(config.outputs.events)):
        from irsight.outputs.terminal import TerminalDisplay

        yield TerminalDisplay(sys.stdout, live=context.source.live, camera=config.camera)
    if not (is_terminal or config.outputs.out or config.outputs.events):
        config = replace(config, outputs=replace(config.outputs, out=Path("-")))
    for name, value, entry in _list_selected(config):
        if entry.uses_opencv:
            from irsight.media.opencv import import_cv2

            import_cv2().setNumThreads(1)  # Its thread pool would spin on the frame loop's core.
        context.outputs[name] = entry.open_output(value, context)
        yield context.outputs[name]
