"""The layout of a camera's buffer: its image, and the telemetry around it."""

from dataclasses import dataclass, replace

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import ABSOLUTE_ZERO, MIN_SIDE, Radiometry
from irsight.media.colour import IntensityConverter, has_chroma
from irsight.media.opencv import import_cv2
from irsight.sources.options import UNITS

TC001_SIZE = (256, 384)
LEPTON_TELEMETRY_ROWS = {(80, 63): 3, (160, 122): 2}
BOSON_TELEMETRY_ROWS = {(320, 258): 2, (640, 514): 2}
"""By the (width, height) of the buffers that include telemetry."""
_DTYPES = {"y16": "<u2", "y8": "u1", "f32": "<f4", "tc001": "<u2", "yuyv": "<u2", "uyvy": "<u2"}
_LUMA_OFFSETS = {"yuyv": 0, "uyvy": 1}
_TC001_RADIOMETRY = Radiometry(1 / 64, ABSOLUTE_ZERO)
# Word indices in a Lepton's telemetry, whose rows A, B and C have 80 words each.
_STATUS_WORD, _TLINEAR_WORD, _TLINEAR_RESOLUTION_WORD = 3, 160 + 48, 160 + 49
_FFC_IN_PROGRESS, _AGC_BIT = 2, 1 << 12
_LEPTON_RADIOMETRY = {0: UNITS["decikelvin"], 1: UNITS["centikelvin"]}


@dataclass(frozen=True, slots=True)
class BufferLayout:
    """The pixel format and size of a whole buffer, including the rows that are not image."""

    format: str
    width: int
    height: int
    top_rows: int = 0
    bottom_rows: int = 0
    stride: int = 0
    """Bytes from one row to the next, if the driver pads the rows."""

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        return self.width, self.height

    @property
    def dtype(self) -> np.dtype:
        """The type of one pixel in the buffer."""
        return np.dtype(_DTYPES[self.format])

    @property
    def row_bytes(self) -> int:
        """The bytes of one row, without padding."""
        return self.width * self.dtype.itemsize

    @property
    def byte_count(self) -> int:
        """The bytes of a complete buffer."""
        return max(self.stride, self.row_bytes) * (self.height - 1) + self.row_bytes

    @property
    def has_lepton_telemetry(self) -> bool:
        """Whether the extra rows state the shutter state and temperature scale."""
        return (
            self.format == "y16"
            and bool(self.top_rows or self.bottom_rows)
            and self.size in LEPTON_TELEMETRY_ROWS
        )

    def decode_buffer(
        self, buffer: np.ndarray, converter: IntensityConverter, name: str
    ) -> tuple[np.ndarray, Radiometry | None, bool]:
        """Return the contiguous image in a uint8 `buffer`, its radiometry, and whether the shutter is closed."""
        dtype = self.dtype
        strides = (self.stride or self.row_bytes, dtype.itemsize)
        rows = np.ndarray((self.height, self.width), dtype, buffer, strides=strides)
        image = np.ascontiguousarray(rows[self.top_rows : self.height - self.bottom_rows])
        if self.format in _LUMA_OFFSETS:
            return (
                self._decode_yuv(image.view(np.uint8).reshape(*image.shape, 2), converter, name),
                None,
                False,
            )
        if not self.has_lepton_telemetry:
            return image, _TC001_RADIOMETRY if self.format == "tc001" else None, False
        words = (rows[: self.top_rows] if self.top_rows else rows[-self.bottom_rows :]).ravel()
        status = int(words[_STATUS_WORD])
        is_linear = words[_TLINEAR_WORD] == 1 and not status & _AGC_BIT
        radiometry = _LEPTON_RADIOMETRY.get(int(words[_TLINEAR_RESOLUTION_WORD])) if is_linear else None
        return image, radiometry, status >> 4 & 3 == _FFC_IN_PROGRESS

    def describe_image(self) -> str:
        """Return the image's size and bit depth, and what else the buffer provides, for messages."""
        size = f"{self.width}x{self.height - self.top_rows - self.bottom_rows}"
        if self.format == "tc001":
            return f"{size}, 16-bit, temperatures from the buffer's lower half"
        if self.has_lepton_telemetry:
            return f"{size}, 16-bit, shutter state and temperature scale from telemetry"
        depth = {"y16": "16-bit", "f32": "float"}.get(self.format, "8-bit")
        if self.top_rows or self.bottom_rows:
            return (
                f"{size}, {depth}, without the telemetry rows at the {'top' if self.top_rows else 'bottom'}"
            )
        return f"{size}, {depth}"

    def _decode_yuv(self, packed: np.ndarray, converter: IntensityConverter, name: str) -> np.ndarray:
        offset = _LUMA_OFFSETS[self.format]
        if converter.allow_colour or self.width % 2 or not has_chroma(packed[..., 1 - offset]):
            return np.ascontiguousarray(packed[..., offset])
        cv2 = import_cv2()
        return converter.convert(
            cv2.cvtColor(packed, getattr(cv2, f"COLOR_YUV2BGR_{self.format.upper()}")), name
        )


def create_buffer_layout(
    format: str, size: tuple[int, int] | None, telemetry: str, name: str
) -> BufferLayout:
    """Return the layout of buffers of this format and (width, height). The size implies any telemetry rows."""
    if format == "tc001":
        width, height = TC001_SIZE if size is None or size == (256, 192) else size
        if height % 2 or height < 2 * MIN_SIDE or (height, width) in (TC001_SIZE, (256, 192)):
            raise InputError(
                f"{name}: a tc001 buffer is two images, one above the other; give `size=256x384`"
            )
        return BufferLayout(format, width, height, top_rows=height // 2)
    if size is None:
        raise InputError(f"{name}: raw frames do not state their size; give `size=WIDTHxHEIGHT`")
    layout = BufferLayout(format, *size)
    row_count = (LEPTON_TELEMETRY_ROWS | BOSON_TELEMETRY_ROWS).get(size, 0) if format == "y16" else 0
    if telemetry in ("top", "bottom") and not row_count:
        raise InputError(f"{name}: {size[0]}x{size[1]} {format} has no telemetry rows; omit `telemetry`")
    if telemetry == "none":
        return layout
    is_on_top = telemetry == "top" or (telemetry == "auto" and size in BOSON_TELEMETRY_ROWS)
    return replace(layout, top_rows=row_count) if is_on_top else replace(layout, bottom_rows=row_count)
