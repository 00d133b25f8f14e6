"""The validated options of `irsight.open`. Messages put parameter names in backticks, for the CLI to rewrite."""

import math
import re
from dataclasses import dataclass, replace

from irsight.core.errors import InputError
from irsight.core.frame import ABSOLUTE_ZERO, CELSIUS, MAX_SIDE, MIN_SIDE, Radiometry

FORMATS = ("y16", "y8", "f32", "tc001", "yuyv", "uyvy")
TELEMETRY = ("auto", "top", "bottom", "none")
UNITS = {
    "celsius": CELSIUS,
    "kelvin": Radiometry(1.0, ABSOLUTE_ZERO),
    "decikelvin": Radiometry(0.1, ABSOLUTE_ZERO),
    "centikelvin": Radiometry(0.01, ABSOLUTE_ZERO),
}
_MIN_FPS = 0.001


@dataclass(frozen=True, slots=True)
class Timing:
    """The timeouts of a live source, in seconds."""

    stall: float = 1.5
    """The time without a frame after which a stall is reported."""
    reopen: float = 4.0
    """The time without a new image after which the source reconnects. A flat-field correction can take 3 s."""
    start: float = 10.0
    """The timeout for a connection's first frame. A compressed stream starts at its next key frame."""
    frozen: float = 0.25
    """The time for which a repeated image indicates a closed shutter. 9 Hz cameras repeat for half as long."""
    first_retry: float = 0.25
    last_retry: float = 5.0
    """The delay before reconnecting doubles from `first_retry` up to this."""

    def with_stall(self, seconds: float) -> "Timing":
        """Return a copy with a stall timeout of `seconds`, and the longer timeouts extended to match."""
        extension = max(seconds - self.stall, 0)
        return replace(self, stall=seconds, reopen=self.reopen + extension, start=self.start + extension)


@dataclass(frozen=True, slots=True)
class SourceOptions:
    """The reading options of `irsight.open`, which documents them."""

    format: str | None = None
    size: tuple[int, int] | None = None
    fps: float | None = None
    pace: float | None = None
    live: bool = False
    loop: bool = False
    invert: bool | None = None
    units: Radiometry | None = None
    telemetry: str = "auto"
    allow_colour: bool = False
    repair: bool = True
    mask_overlays: bool = True
    timing: Timing = Timing()

    def __post_init__(self) -> None:
        for name, value, choices in (
            ("format", self.format, FORMATS),
            ("telemetry", self.telemetry, TELEMETRY),
        ):
            if value is not None and value not in choices:
                raise InputError(f"`{name}={value}` is unknown; choose from {', '.join(choices)}")
        for name, rate in (("fps", self.fps), ("pace", self.pace)):
            if rate is not None and not _MIN_FPS <= rate < math.inf:
                raise InputError(f"`{name}={rate}` is not a frame rate; give frames per second, such as 9")
        if self.pace and (self.live or self.fps):
            raise InputError("`pace` sets the frame rate and makes the source live; omit `live` and `fps`")

    def reject(self, source_name: str, reason: str, *names: str) -> None:
        """Raise `InputError` if any option in `names` is set, as it does not apply to this source."""
        if given := [f"`{name}`" for name in names if getattr(self, name)]:
            raise InputError(f"{source_name}: {reason}; omit {' and '.join(given)}")


def parse_size(size: str | tuple[int, int]) -> tuple[int, int]:
    """Return (width, height) from text such as `160x120`, or from a pair."""
    text = size if isinstance(size, str) else "x".join(map(str, size))
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX*,\u00d7]\s*(\d{1,9})\s*", text)
    if not match or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups()):
        raise InputError(
            f"`size={text}`: give WIDTHxHEIGHT, such as 160x120, with each side from {MIN_SIDE} to {MAX_SIDE}"
        )
    return int(match[1]), int(match[2])


def parse_units(units: str | Radiometry) -> Radiometry:
    """Return the radiometry that a name in `UNITS`, or `SCALE,OFFSET`, describes."""
    if isinstance(units, Radiometry):
        return units
    if radiometry := UNITS.get(units.strip().lower()):
        return radiometry
    try:
        scale, offset = map(float, units.split(","))
    except ValueError:
        scale = offset = math.nan
    if not (0 < scale < math.inf and math.isfinite(offset)):
        raise InputError(
            f"`units={units}`: give {', '.join(UNITS)}, or SCALE,OFFSET for Celsius = value * SCALE + OFFSET"
        )
    return Radiometry(scale, offset)
