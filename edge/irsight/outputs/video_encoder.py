"""Video files through PyAV: H.264, which browsers and phones play, or Motion JPEG in AVI."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS
from irsight.media.provenance import add_video_provenance_tag
from irsight.utils.file_io import replace_atomically

try:
    import av
except ImportError:  # A bundle omits it where no wheel matches the board's system.
    raise InputError("--video and --clips need PyAV; run: pip install av") from None

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
# No look-ahead and one thread: memory stays small, and the frame loop keeps its core.
_H264 = "libx264", "yuv420p", {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "threads": "1"}
_MJPEG = "mjpeg", "yuvj420p", {"qmin": "4", "qmax": "4", "threads": "1"}
_MAX_GAP_S = 2.0
"""A longer pause between frames, such as a camera outage, is shortened to this."""


def fit_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return the image at exactly `width` by `height`, shrunk if necessary and padded with black."""
    scale = min(width / image.shape[1], height / image.shape[0])
    if scale < 1:
        size = (max(1, int(image.shape[1] * scale)), max(1, int(image.shape[0] * scale)))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    bottom, right = height - image.shape[0], width - image.shape[1]
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT) if bottom or right else image


class VideoEncoder:
    """Encodes BGR images, at the size of the first, into a video that gets its name only when complete.

    A write error raises `OSError` and deletes the incomplete file.
    """

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.frame_count = self.byte_count = 0
        self._format = _CONTAINERS[path.suffix.lower()]
        self._rate = Fraction(min(max(fps or DEFAULT_FPS, 0.1), 240.0)).limit_denominator(1001)
        self._resources = ExitStack()
        self._stream: Any = None
        self._timestamp, self._start_time = -1, 0.0

    def add_frame(self, image: np.ndarray, time_s: float) -> None:
        """Append an image. `time_s` positions it, so the video plays in real time despite skipped frames."""
        with self._resources as resources:
            if self._stream is None:
                self._stream = resources.enter_context(self._open_stream(*image.shape[:2]))
                self._start_time = time_s
            image = fit_image(image, self._stream.codec_context.width, self._stream.codec_context.height)
            if self._format == "avi":
                frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            else:
                planes: Any = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = self._advance_timestamp(time_s), 1 / self._rate
            packets = self._stream.encode(frame)
            self.byte_count += sum(packet.size for packet in packets)
            self._stream.container.mux(packets)
            self.frame_count += 1
            self._resources = resources.pop_all()

    def close(self) -> None:
        """Complete the file. Without a frame, no file is written."""
        self._resources.close()

    def _advance_timestamp(self, time_s: float) -> int:
        rate = float(self._rate)
        gap_s = time_s - self._start_time - self._timestamp / rate
        self._start_time += max(0.0, gap_s - max(_MAX_GAP_S, 1 / rate))
        self._timestamp = max(self._timestamp + 1, round((time_s - self._start_time) * rate))
        return self._timestamp

    @contextmanager
    def _open_stream(self, height: int, width: int) -> Iterator[Any]:
        # With its index first, a player can start before it has the whole file.
        container_options = {"movflags": "+faststart"} if self._format in ("mp4", "mov") else {}
        codec, pixel_format, codec_options = _MJPEG if self._format == "avi" else _H264
        with replace_atomically(self.path) as temporary:
            # The name is absolute, so FFmpeg cannot mistake it for a protocol.
            with av.open(str(temporary), "w", format=self._format, options=container_options) as container:
                stream: Any = container.add_stream(codec, rate=self._rate, options=dict(codec_options))
                context = stream.codec_context
                context.width, context.height = (
                    width + width % 2,
                    height + height % 2,
                )  # 4:2:0 needs even sizes.
                context.pix_fmt = pixel_format
                yield stream
                container.mux(stream.encode(None))
            add_video_provenance_tag(temporary)
