"""One image from a source, with its metadata and the conversion of its values to temperatures."""

import math
from dataclasses import dataclass

import numpy as np

from irsight.core.errors import InputError
from irsight.core.pose import Pose

MIN_SIDE = 16
MAX_SIDE = 8192
DEFAULT_FPS = 30.0
"""The frame rate assumed where a source states none."""
ABSOLUTE_ZERO = -273.15
"""In degrees Celsius."""


@dataclass(frozen=True, slots=True)
class PlanckCurve:
    """A radiometric camera's response: kelvin = b / ln(r / signal + f)."""

    r: float
    b: float
    f: float


@dataclass(frozen=True, slots=True)
class Radiometry:
    """The conversion of pixel values to temperatures, which increases monotonically.

    `value * scale + offset` is in Celsius, or with `planck` it is the signal that the curve converts.
    """

    scale: float
    offset: float
    planck: PlanckCurve | None = None

    def celsius(self, value: float) -> float:
        """Convert a pixel value. One outside the range of the Planck curve gives absolute zero."""
        signal = float(value) * self.scale + self.offset
        if self.planck is None:
            return signal
        ratio = self.planck.r / signal + self.planck.f if signal > 0 else 0.0
        return (self.planck.b / math.log(ratio) if ratio > 1 else 0.0) + ABSOLUTE_ZERO


CELSIUS = Radiometry(1.0, 0.0)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One image, and what its source knows about it."""

    image: np.ndarray
    """(height, width) uint8, uint16 or float32, at the source's bit depth. Higher values are warmer."""
    index: int = 0
    time: float = 0.0
    """Seconds since the source's first frame. It never decreases."""
    source: str = ""
    arrival: float | None = None
    """`time.monotonic()` when a live or paced source received the frame. Latency is measured from it."""
    utc: float | None = None
    """Seconds since the epoch, for live sources and for files that store it."""
    dropped: int = 0
    """The number of frames lost since the previous delivered frame."""
    radiometry: Radiometry | None = None
    still: bool = False
    """The frame is a still image, so it may be unrelated to the previous frame."""
    cut: bool = False
    """The frame is known not to continue the previous one: another clip, or a reconnected camera."""
    shutter: bool = False
    """The camera is performing a flat-field correction, and the image is frozen."""
    pose: Pose | None = None
    overlays: tuple[tuple[float, float, float, float], ...] = ()
    """Regions (x, y, width, height) of on-screen graphics, in which no target is reported."""
    skips_frames: bool = False
    """The file of this still image is not numbered consecutively after that of the previous one."""
    is_sensor_data: bool = False
    """The file format guarantees that the values are the sensor's, to which no display polarity applies."""
    is_tagged_black_hot: bool = False
    """The file's metadata names the black-hot palette."""


def validate_size(width: int, height: int, name: object, min_side: int = 0) -> None:
    """Raise `InputError` unless each side is from `min_side` to `MAX_SIDE` pixels."""
    is_small = min(height, width) < min_side
    if is_small or max(height, width) > MAX_SIDE:
        raise InputError(
            f"{name}: {width}x{height} pixels is too {'small' if is_small else 'large'}; "
            f"each side must be from {min_side or MIN_SIDE} to {MAX_SIDE}"
        )


def validate_image(image: np.ndarray, name: str = "frame", min_side: int = MIN_SIDE) -> np.ndarray:
    """Return `image` as a contiguous (height, width) uint8, uint16 or float32 array, or raise `InputError`."""
    image = np.asarray(image)
    if image.ndim != 2 or image.dtype.kind not in "uif":
        raise InputError(
            f"{name}: expected a 2-D array of numbers, got shape {image.shape} of {image.dtype}; "
            "pass one grey channel"
        )
    validate_size(image.shape[1], image.shape[0], name, min_side)
    return np.ascontiguousarray(image, image.dtype.char if image.dtype.char in "BH" else np.float32)
