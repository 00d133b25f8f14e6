"""The Cacophony Project's `.cptv` video, read by the `cptv` library."""

import io
import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any, BinaryIO

from cptv import CPTVReader

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.media.formats import create_damage_error

MAX_CPTV_PIXELS = 640 * 512
_MAX_FRAME_BYTES = 3 * MAX_CPTV_PIXELS + 4
_LEPTON_FPS = 9.0
"""Version 1 files state no frame rate."""
_FFC_SECONDS = 1.0
"""A Lepton's flat-field correction takes 0.9 s."""
_LIBRARY_ERRORS = (OSError, EOFError, ValueError, LookupError, OverflowError, struct.error, zlib.error)

logging.getLogger("cptv").setLevel(logging.ERROR)  # It logs each unknown field of each frame.


class _CheckedStream:
    """The library's decompressed stream, with a limit on reads and with truncation made an error."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.seek = stream, stream.seek

    def read(self, size: int) -> bytes:
        if size > _MAX_FRAME_BYTES:
            raise OSError("frame too large")
        try:
            return self._stream.read(size)
        except EOFError as error:  # The library would take this for the end of the video.
            raise OSError("truncated") from error


def _open_reader(file: BinaryIO, path: str) -> Any:
    try:
        with redirect_stdout(io.StringIO()):  # It prints a message for an invalid timestamp.
            reader = CPTVReader(file)
    except _LIBRARY_ERRORS:
        raise InputError(f"{path}: truncated, or not a CPTV file; copy it again") from None
    if not 0 < reader.x_resolution * reader.y_resolution <= MAX_CPTV_PIXELS:
        raise InputError(
            f"{path}: {reader.x_resolution}x{reader.y_resolution} pixels is outside the CPTV limit of 640x512; "
            "copy the file again"
        )
    reader.s = _CheckedStream(reader.s)
    return reader


def read_cptv_frame_rate(path: str) -> float:
    """Return the nominal frames per second."""
    with open(path, "rb") as file:
        return float(_open_reader(file, path).fps or _LEPTON_FPS)


def read_cptv_frames(path: str) -> Iterator[Frame]:
    """Yield the frames of uint16 counts, with `utc` and `shutter`, except the background frame."""
    frame_count, first_uptime = 0, None
    with open(path, "rb") as file:
        reader = _open_reader(file, path)
        start_utc = reader.timestamp.timestamp()
        try:
            for frame in reader:
                if frame.background_frame:
                    continue
                seconds, is_calibrating = frame_count / (reader.fps or _LEPTON_FPS), False
                if frame.time_on:
                    first_uptime = first_uptime or frame.time_on
                    seconds = (frame.time_on - first_uptime).total_seconds()
                    ffc_age = (frame.time_on - frame.last_ffc_time).total_seconds()
                    is_calibrating = bool(frame.last_ffc_time) and 0 <= ffc_age < _FFC_SECONDS
                yield Frame(frame.pix, utc=start_utc + seconds, shutter=is_calibrating, is_sensor_data=True)
                frame_count += 1
        except _LIBRARY_ERRORS:
            raise create_damage_error(path, frame_count) from None
