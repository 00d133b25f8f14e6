"""The options that name a source and say how to read it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from irsight.app.config.geolocation import PoseConfig
from irsight.app.config.option import option
from irsight.app.config.parsers import create_choice_parser, parse_positive
from irsight.sources.options import FORMATS, TELEMETRY, UNITS, Timing

if TYPE_CHECKING:
    from irsight.sources import Source


@dataclass(frozen=True)
class SourceConfig:
    """Source"""

    source: str | None = option(
        "an image, video, directory or recording; a camera such as /dev/video0; an rtsp:// or http:// URL; "
        "or - for raw frames on standard input (default: a simulated sea camera)",
        "SOURCE",
        positional=True,
    )
    format: str | None = option(
        f"the pixel format of raw frames or of a camera's mode: {', '.join(FORMATS)}",
        "FORMAT",
        create_choice_parser(FORMATS),
    )
    size: str | None = option("the size of raw frames or of a camera's mode", "WxH")
    fps: float | None = option("a file's capture rate (default: its own, or 30)", "FPS", parse_positive)
    pace: float | None = option("play a file as a live camera at this frame rate", "FPS", parse_positive)
    live: bool = option("a camera feeds this pipe: process its newest frame and count the others as dropped")
    invert: bool | None = option(
        "the video is black-hot, or with --no-invert white-hot (default: detected)", negatable=True
    )
    units: str | None = option(
        f"the unit of the pixel values: {', '.join(UNITS)}, or SCALE,OFFSET to Celsius", "UNIT|SCALE,OFFSET"
    )
    telemetry: str = option(
        f"the position of a Boson's or Lepton's telemetry rows: {', '.join(TELEMETRY)} (default: auto)",
        "POSITION",
        create_choice_parser(TELEMETRY),
        default="auto",
    )
    allow_colour: bool = option("use the luminance of colour images")
    no_repair: bool = option("leave dead and non-finite pixels unchanged")
    stall_seconds: float = option(
        "report a live source as stalled after this long without a frame",
        "S",
        parse_positive,
        default=Timing().stall,
    )
    no_mask_overlays: bool = option("report targets inside on-screen text and graphics too")
    loop: bool = option("repeat the simulated camera until it is stopped (default: with --preview)")
    poses: PoseConfig = field(default_factory=PoseConfig)

    def open_source(self, on_idle: Callable[[], object] | None = None) -> "Source":
        """Open the source. `on_idle` is called about twice a second while it delivers no frame."""
        from irsight import sources

        return sources.open(
            self.source,
            format=self.format,
            size=self.size,
            fps=self.fps,
            pace=self.pace,
            live=self.live,
            invert=self.invert,
            units=self.units,
            telemetry=self.telemetry,
            allow_colour=self.allow_colour,
            repair=not self.no_repair,
            timing=Timing().with_stall(self.stall_seconds),
            on_idle=on_idle,
            mask_overlays=not self.no_mask_overlays,
            loop=self.loop,
            **{name: value for name, value in vars(self.poses).items() if value is not None},
        )
