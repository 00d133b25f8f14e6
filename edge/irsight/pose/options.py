"""Settings for attaching poses to frames."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

from irsight.core.errors import InputError

MIN_FOV, MAX_FOV = 0.5, 170.0
PHOTO_SUFFIXES = (".jpg", ".jpeg")
COORDINATE_ORDERS = ("lat,lon", "lon,lat")


@dataclass(frozen=True, slots=True)
class PoseOptions:
    """The defaults read the poses that photos and subtitles contain."""

    pose: str | os.PathLike[str] | None = None
    """A `.tlog`, `.csv` or `.srt` file, or the address of a MAVLink connection."""
    fov: float | None = None
    """The horizontal field of view in degrees. It replaces the file's."""
    mount: Sequence[float] | None = None
    """The camera's yaw, pitch and roll relative to the airframe in degrees, where there is no gimbal."""
    pose_offset: float = 0.0
    """Seconds added to a frame's time to get the time of its pose."""
    pose_order: str | None = None
    """One of `COORDINATE_ORDERS`, for `GPS(...)` in subtitles."""

    def __post_init__(self) -> None:
        if self.fov is not None and not MIN_FOV <= self.fov <= MAX_FOV:
            raise InputError(f"fov must be from {MIN_FOV:g} to {MAX_FOV:g} degrees, got {self.fov:g}")
        if self.mount is not None:
            object.__setattr__(self, "mount", parse_mount(self.mount))
        if not math.isfinite(self.pose_offset):
            raise InputError(f"pose_offset must be a finite number of seconds, got {self.pose_offset}")
        if self.pose_order not in (None, *COORDINATE_ORDERS):
            raise InputError(f"pose_order must be {' or '.join(COORDINATE_ORDERS)}, got {self.pose_order!r}")


def parse_mount(mount: Sequence[float] | str) -> tuple[float, ...]:
    """Return the three angles of a sequence, or of the text `YAW,PITCH,ROLL`."""
    try:
        angles = tuple(map(float, mount.split(",") if isinstance(mount, str) else mount))
    except (TypeError, ValueError):
        angles = ()
    if len(angles) != 3 or not all(abs(angle) <= 360 for angle in angles):
        raise InputError(f"mount must be YAW,PITCH,ROLL in degrees, got {mount!r}; straight down is 0,-90,0")
    return angles
