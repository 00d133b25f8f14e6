"""The options that give frames a pose and targets a position."""

from dataclasses import dataclass
from pathlib import Path

from irsight.app.config.option import option
from irsight.app.config.parsers import create_choice_parser, parse_finite, parse_path, parse_positive


@dataclass(frozen=True)
class PoseConfig:
    """Camera pose

    The fields are keyword arguments of `irsight.open`.
    """

    pose: str | None = option(
        "a .tlog, .csv or .srt file, or live MAVLink: udp:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or "
        "/dev/ttyX[,BAUD] (default: a photo's metadata, or the .SRT file beside a video)",
        "SOURCE",
    )
    fov: float | None = option(
        "the horizontal field of view (default: the file's own)", "DEGREES", parse_positive
    )
    mount: str | None = option(
        "the camera's angles on the airframe, in degrees, if it has no gimbal; 0,-90,0 is straight down",
        "YAW,PITCH,ROLL",
    )
    pose_offset: float | None = option(
        "add this to a frame's time to look up its pose", "SECONDS", parse_finite
    )
    pose_order: str | None = option(
        "the order of the coordinates in a subtitle's GPS(...), where it is ambiguous",
        "lat,lon|lon,lat",
        create_choice_parser(("lat,lon", "lon,lat")),
    )


@dataclass(frozen=True)
class GeolocationConfig:
    """Geolocation"""

    terrain: Path | None = option(
        "an elevation model (default: level ground, at the laser range or at take-off height)",
        "FILE.tif",
        parse_path,
    )
    takeoff_elevation: float | None = option(
        "the elevation of the take-off point, in the terrain's datum",
        "METRES",
        parse_finite,
        requires="terrain",
    )
    no_size_check: bool = option("keep targets whose size in metres is impossible for their class")
