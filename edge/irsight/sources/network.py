"""RTSP and HTTP streams, through OpenCV's FFmpeg."""

import atexit
import ctypes
import errno
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame, validate_image
from irsight.media.colour import IntensityConverter
from irsight.media.opencv import GREY_16_TAG, get_frame_rate, get_pixel_format_tag, import_cv2
from irsight.sources.live.watchdog import Watchdog
from irsight.sources.options import SourceOptions
from irsight.sources.server_probe import probe_server, use_system_certificates
from irsight.sources.source import THREAD_NAME, OpenedSource, SourceContext
from irsight.utils.urls import redact_url

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_MAX_CORRUPT_PACKETS = 8
"""OpenCV reports a packet that it cannot decode as the end of the stream."""


@atexit.register
def _suspend_blocked_readers() -> None:
    """Let the process exit without waiting for the timeout of a thread that is blocked inside OpenCV.

    If that call returns during interpreter shutdown, Python ends the thread by unwinding through C++, which
    calls `std::terminate` and aborts. With `pause` as the handler, the thread sleeps until the exit instead.
    """
    if any(thread.name == THREAD_NAME for thread in threading.enumerate()):
        with suppress(OSError):
            ctypes.CDLL("libstdc++.so.6")["_ZSt13set_terminatePFvvE"](ctypes.CDLL(None).pause)


def open_source(url: str, context: SourceContext) -> OpenedSource:
    """Open a live stream, which is reconnected when it fails, or a video file on a web server."""
    options, converter = context.options, IntensityConverter(context.options.allow_colour, verbose=True)
    stream = StreamConnection(url, options, converter)
    if stream.file_frame_count:
        return OpenedSource(stream.read_file_frames(), stream.name, stream.fps)
    options.reject(stream.name, "a camera has its own frame rate", "pace", "fps")
    # Frames that follow a stall have been buffered, so a stalled connection is never read again.
    timing = replace(options.timing, reopen=options.timing.stall)
    watchdog = Watchdog(lambda: StreamConnection(url, options, converter), stream.name, timing, context)
    return OpenedSource(watchdog.start(stream), stream.name, stream.fps, is_live=True)


class StreamConnection:
    """One connection to a server."""

    def __init__(self, url: str, options: SourceOptions, converter: IntensityConverter) -> None:
        self.name = redact_url(url.strip())
        scheme, _, location = url.strip().partition("://")
        scheme = scheme.lower()
        if scheme not in _SCHEMES:
            raise InputError(f"{self.name}: unknown URL scheme; use {', '.join(_SCHEMES)}, or give a path")
        options.reject(self.name, "a stream states its own pixel format", "format", "size")
        self._url, self._options, self._converter = f"{scheme}://{location}", options, converter
        use_system_certificates()  # Also for http://, which may redirect to https://.
        self._capture = self._open_capture(convert=True)
        if get_pixel_format_tag(self._capture) == GREY_16_TAG:
            self.close()
            self._capture = self._open_capture(convert=False)
        self.fps = get_frame_rate(self._capture)
        frame_count = self._capture.get(import_cv2().CAP_PROP_FRAME_COUNT)
        self.file_frame_count = int(frame_count) if frame_count > 1 and scheme.startswith("http") else 0
        """The number of frames in a video file on a web server; 0 for a live stream."""

    def close(self) -> None:
        """Disconnect."""
        self._capture.release()

    def read_frame(self) -> Frame:
        """Return the next frame of a live stream. Raise `OSError` once the stream has ended."""
        deadline = time.monotonic() + self._options.timing.stall
        for _ in range(_MAX_CORRUPT_PACKETS):
            if self._capture.grab():
                arrival = time.monotonic()
                if (image := self._capture.retrieve()[1]) is not None:
                    return Frame(self._convert_image(image), 0, arrival, self.name, arrival)
            if time.monotonic() > deadline:
                break
        raise OSError(errno.ECONNRESET, "the stream ended")

    def read_file_frames(self) -> Iterator[Frame]:
        """Yield every frame of a file once. Reconnecting at its end would deliver old frames as new."""
        index, fps = 0, self._options.fps or self.fps
        with closing(self):
            while (image := self._capture.read()[1]) is not None:
                yield Frame(self._convert_image(image), index, index / fps, self.name)
                index += 1
        # Some containers only estimate their frame count.
        if index < 0.9 * self.file_frame_count - 1:
            raise InputError(
                f"{self.name}: ended after {index} of {self.file_frame_count} frames; download it first"
            )

    def _open_capture(self, convert: bool) -> Any:
        cv2, timing = import_cv2(), self._options.timing
        parameters = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: 1000 * timing.start,
            # The watchdog acts earlier. This timeout only frees the thread that it abandoned.
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: 1000 * timing.reopen,
            # Each decoding thread would add one frame of latency.
            cv2.CAP_PROP_N_THREADS: 1,
            cv2.CAP_PROP_CONVERT_RGB: convert,
        }
        is_tls = self._url.startswith(("https", "rtsps"))
        cause = probe_server(self._url, self.name, timing.start) if is_tls else None
        deadline = time.monotonic() + timing.start
        flattened = [min(int(number), 2**31 - 1) for pair in parameters.items() for number in pair]
        capture = cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, flattened)
        if capture.isOpened():
            return capture
        if not is_tls:
            remaining_s = deadline - time.monotonic()
            cause = probe_server(self._url, self.name, remaining_s) if remaining_s > 0 else "timed out"
        raise InputError(
            f"{self.name}: no video at this URL{f' ({cause})' if cause else ''}; check the host, port, path, user "
            "and password (write / ? # % in a password as %2F %3F %23 %25)"
        )

    def _convert_image(self, image: np.ndarray) -> np.ndarray:
        return validate_image(self._converter.convert(image, self.name), self.name)
