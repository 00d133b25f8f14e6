"""The options that select outputs. `app/output_factory.py` has the entry that opens each."""

from dataclasses import dataclass
from pathlib import Path

from irsight.app.config.cameras import get_camera_directory, get_camera_file, get_camera_port
from irsight.app.config.option import option
from irsight.app.config.parsers import create_number_parser, parse_path, parse_positive

PREVIEW_PORT = 8642
_parse_roll = create_number_parser(float, lambda seconds: 0 <= seconds <= 60, "0 to 60 seconds")


@dataclass(frozen=True)
class OutputConfig:
    """Outputs"""

    out: Path | None = option(
        "write the JSON lines here; '-' shows them at a terminal",
        "FILE",
        parse_path,
        per_camera=get_camera_file,
    )
    events: Path | None = option(
        "append a JSON line per event to this rotated file, or '-'; frame lines then need --out",
        "FILE",
        parse_path,
    )
    events_mb: float = option(
        "rotate the events file at this size", "MB", parse_positive, default=10, requires="events"
    )
    video: Path | None = option("save an annotated video", "FILE.mp4", parse_path, per_camera=get_camera_file)
    picture: Path | None = option(
        "save the frame with the highest total score, annotated",
        "FILE.png",
        parse_path,
        per_camera=get_camera_file,
    )
    snapshots: Path | None = option(
        "save each track's best frame as a JPEG, and name it in the track's events",
        "DIR",
        parse_path,
        per_camera=get_camera_directory,
    )
    snapshots_mb: float = option(
        "delete the oldest snapshots at this size", "MB", parse_positive, default=1000, requires="snapshots"
    )
    clips: Path | None = option(
        "save an H.264 clip around each event of a zone or line, or without those, around each track",
        "DIR",
        parse_path,
        per_camera=get_camera_directory,
    )
    clips_mb: float = option(
        "delete the oldest clips at this size", "MB", parse_positive, default=2000, requires="clips"
    )
    clips_before: float = option("seconds before the event", "S", _parse_roll, default=3, requires="clips")
    clips_after: float = option(
        "seconds after the target was last in view", "S", _parse_roll, default=3, requires="clips"
    )
    preview: str | None = option(
        f"serve a live page (default: 127.0.0.1:{PREVIEW_PORT}, for this machine only)",
        "[HOST:]PORT",
        implicit_value=str(PREVIEW_PORT),
        per_camera=get_camera_port,
    )
    mqtt: str | None = option("publish events to mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC]", "URL")
    home_assistant: bool = option(
        "announce occupancy, counts and the last snapshot through Home Assistant's MQTT discovery",
        requires="mqtt",
    )
    webhook: str | None = option("post each event as JSON to this http:// or https:// URL", "URL")
    map: tuple[Path, ...] = option(
        "save the targets' positions, the flight path and the ground covered; repeatable",
        "FILE.geojson|kml|gpx",
        parse_path,
        repeated=True,
        per_camera=get_camera_file,
    )
    report: Path | None = option(
        "save an offline page of the targets, ranked by score, with crops and coordinates",
        "FILE.html",
        parse_path,
        per_camera=get_camera_file,
    )
    cot: str | None = option(
        "send targets as Cursor-on-Target events to udp://HOST:PORT or tcp://HOST:PORT", "URL"
    )


@dataclass(frozen=True)
class RecordingConfig:
    """Recording"""

    record: Path | None = option(
        "record the frames losslessly in this directory", "DIR", parse_path, per_camera=get_camera_directory
    )
    record_mb: float = option(
        "stop recording when the directory reaches this size",
        "MB",
        parse_positive,
        default=4000,
        requires="record",
    )
    ring: bool = option("at that size, delete the oldest frames and continue", requires="record")
    around_tracks: bool = option(
        "record only while a target is in view, and two seconds before and after", requires="record"
    )
