"""OpenCV, imported on first use and prevented from writing to the terminal."""

import contextlib
import functools
import os
import struct
import threading
from typing import Any

import numpy as np

from irsight.core.frame import DEFAULT_FPS, validate_size
from irsight.media.formats import create_damage_error
from irsight.media.headers import read_declared_size

GREY_16_TAG = b"Y1\0\x10"
_CODEC_MESSAGES = (b"libpng ", b"Corrupt JPEG", b"Premature end", b"Invalid SOS", b"Warning: unknown JFIF")
_DATA_LOSS_MESSAGES = (
    b"premature end",
    b"Premature end",
    b"bad Huffman",
    b"bad arithmetic",
    b"instead of RST",
)
_stderr_lock = threading.Lock()


@functools.cache
def import_cv2() -> Any:
    """Return `cv2` with its log and FFmpeg's disabled, because both print URLs with their passwords."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    import cv2

    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    return cv2


def get_pixel_format_tag(capture: Any) -> bytes:
    """Return FFmpeg's four-byte tag for the pixel format that a `cv2.VideoCapture` decodes."""
    return (int(capture.get(import_cv2().CAP_PROP_CODEC_PIXEL_FORMAT)) & 0xFFFFFFFF).to_bytes(4, "little")


def get_frame_rate(capture: Any) -> float:
    """Return the frames per second that a `cv2.VideoCapture` states, or the default if that is implausible."""
    fps = capture.get(import_cv2().CAP_PROP_FPS)
    return fps if 0 < fps < 10_000 else DEFAULT_FPS


def decode_validated_image(image_format: str, data: bytes, name: str) -> np.ndarray:
    """Decode a PNG, JPEG, BMP or WebP file as `decode_image` does, after checking the size in its header."""
    try:
        validate_size(*read_declared_size(image_format, data), name)
    except struct.error:
        raise create_damage_error(name) from None
    return decode_image(data, name)


def decode_image(data: Any, name: str) -> np.ndarray:
    """Decode the bytes of an image file at full bit depth, as (height, width) grey or (height, width, 3) BGR."""
    cv2 = import_cv2()
    # libpng and libjpeg write directly to descriptor 2, and libjpeg reports lost pixels in no other way.
    with _stderr_lock:
        original_stderr = os.dup(2)
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        os.set_blocking(reader, False)
        try:
            os.dup2(writer, 2)
            image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        except cv2.error:
            image = None
        finally:
            os.dup2(original_stderr, 2)
            messages = b""
            with contextlib.suppress(BlockingIOError):
                messages = os.read(reader, 1 << 16)
            for descriptor in (original_stderr, reader, writer):
                os.close(descriptor)
    for line in messages.splitlines(keepends=True):
        if not line.startswith(_CODEC_MESSAGES):
            os.write(2, line)  # Written by another thread.
        elif any(message in line for message in _DATA_LOSS_MESSAGES):
            image = None
    if image is None:
        raise create_damage_error(name)
    return image
