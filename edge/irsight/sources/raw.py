"""Raw frames, which have no header, from a file or a pipe."""

import io
import logging
import os
import select
import stat
import sys
import time
from collections.abc import Iterator

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.media.colour import IntensityConverter
from irsight.media.containers import is_container
from irsight.media.formats import detect_image_format, open_nonblocking, read_file_head
from irsight.sources.continuity import MIN_VIDEO_FRAMES, mark_short_video
from irsight.sources.live.repeat_detector import RepeatDetector
from irsight.sources.raw_size import find_actual_height, find_actual_width
from irsight.sources.source import IDLE_SECONDS, POLL_SECONDS, OpenedSource, SourceContext
from irsight.sources.v4l2.pixel_formats import create_buffer_layout
from irsight.utils.directories import convert_os_error
from irsight.utils.text import format_count

_log = logging.getLogger(__name__)
_TC001_FPS = 25.0


def open_source(path: str, context: SourceContext) -> OpenedSource:
    """Open a named pipe, or standard input if `path` is `-`."""
    reader = RawReader(path, context, IntensityConverter(context.options.allow_colour, verbose=True))
    return OpenedSource(reader, reader.name, reader.fps)


class RawReader:
    """A validated file or pipe. Iteration yields its whole frames; a partial one then raises `InputError`."""

    def __init__(self, path: str, context: SourceContext, converter: IntensityConverter) -> None:
        self.name, options = "stdin" if path == "-" else path, context.options
        if not options.format:
            raise InputError(f"{self.name}: raw frames need `format` (y16, y8, f32 or tc001) and `size`")
        self._path, self._context, self._converter = path, context, converter
        self._layout = create_buffer_layout(options.format, options.size, options.telemetry, self.name)
        self.fps = options.fps or options.pace or (_TC001_FPS if options.format == "tc001" else DEFAULT_FPS)
        if path == "-" and sys.stdin.isatty():
            raise InputError("stdin: this is a terminal; pipe frames in, or name a file")
        self._is_regular_file = os.path.isfile("/dev/stdin" if path == "-" else path)
        if path != "-" and self._is_regular_file:
            self._validate_file()

    def __iter__(self) -> Iterator[Frame]:
        return mark_short_video(self._read_frames()) if self._is_regular_file else self._read_frames()

    def _read_frames(self) -> Iterator[Frame]:
        options, repeats = self._context.options, RepeatDetector()
        index, has_changed, start_time = -1, False, time.monotonic()
        for index, (buffer, is_still) in enumerate(self._read_buffers()):
            if not index and (self._path == "-" or not self._is_regular_file):
                self._validate_width(buffer.view(self._layout.dtype), is_whole=True)
            image, radiometry, is_shutter = self._layout.decode_buffer(buffer, self._converter, self.name)
            seconds = index / self.fps
            frozen_s = repeats.measure_repeat(
                image, time.monotonic() - start_time if options.live else seconds
            )
            # An image that has never changed is a still that is sent repeatedly, not a closed shutter.
            has_changed |= index > 0 and frozen_s is None
            if frozen_s is not None and has_changed and frozen_s >= options.timing.frozen:
                is_shutter = True
            elif frozen_s is not None and options.live and not is_shutter:
                self._context.counts.repeated += 1
                continue
            yield Frame(
                image, index, seconds, self.name, radiometry=radiometry, still=is_still, shutter=is_shutter
            )
        if index < 0 and not self._context.is_closed:
            raise InputError(f"{self.name}: no frames arrived; check the program that writes them")

    def _validate_file(self) -> None:
        head, byte_count, layout = read_file_head(self._path), os.path.getsize(self._path), self._layout
        # The shorter signatures occur in raw counts by chance.
        if detect_image_format(head) in ("png", "npy", "fff") or is_container(head):
            raise InputError(f"{self.name}: this file has a header; omit `format` and `size`")
        if value_count := byte_count // layout.dtype.itemsize:
            values = np.asarray(np.memmap(self._path, layout.dtype, "r", shape=value_count))
            self._validate_width(values, is_whole=not byte_count % layout.byte_count)
            if byte_count % layout.byte_count and (height := find_actual_height(values, *layout.size)):
                raise self._create_size_error(f"the frames appear to be {layout.width}x{height}")
        if byte_count < layout.byte_count:
            raise self._create_truncation_error(byte_count)

    def _validate_width(self, values: np.ndarray, is_whole: bool) -> None:
        layout = self._layout
        # The chroma bytes of packed YUV, and a TC001's preview, would distort the comparison.
        if layout.format not in ("y16", "y8", "f32") or not (
            width := find_actual_width(values, *layout.size, is_whole)
        ):
            return
        if width == layout.height:
            raise self._create_size_error(
                f"width and height appear to be swapped, so try {width}x{layout.width}"
            )
        raise self._create_size_error(f"the rows appear to be {width} pixels long")

    def _create_size_error(self, evidence: str) -> InputError:
        width, height = self._layout.size
        return InputError(
            f"{self.name}: `size={width}x{height}` is wrong: {evidence}; correct `size` or `format`"
        )

    def _create_truncation_error(self, byte_count: int) -> InputError:
        layout = self._layout
        frame_count, remainder = divmod(byte_count, layout.byte_count)
        return InputError(
            f"{self.name}: truncated after {format_count(frame_count, 'frame')}: the last has {remainder} of the "
            f"{layout.byte_count} bytes of {layout.width}x{layout.height} {layout.format}; "
            "copy the data again, or check `size` and `format`"
        )

    def _open_file(self) -> io.FileIO:
        if self._path == "-":
            return io.FileIO(sys.stdin.fileno(), closefd=False)
        try:
            # A blocking open of a named pipe would wait for its writer, even after `close`.
            return io.FileIO(self._path, opener=open_nonblocking)
        except OSError as error:
            raise convert_os_error(self._path, error) from None

    def _read_buffers(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Yield each frame's bytes, and whether it ends a pipe that is too short to track."""
        frame_bytes, total_bytes = self._layout.byte_count, 0
        with self._open_file() as file:
            is_pipe = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            poller = select.poll()
            poller.register(file, select.POLLIN)
            while True:
                buffer, filled_bytes = np.empty(frame_bytes, np.uint8), 0
                while filled_bytes < frame_bytes:
                    if is_pipe and not self._wait_for_data(poller):
                        return
                    byte_count = file.readinto(buffer.data[filled_bytes:])
                    if byte_count == 0:
                        if filled_bytes:
                            raise self._create_truncation_error(total_bytes + filled_bytes)
                        return
                    filled_bytes += byte_count or 0
                total_bytes += frame_bytes
                may_be_short = is_pipe and total_bytes < MIN_VIDEO_FRAMES * frame_bytes
                # Reading ahead would delay this frame indefinitely, so the end is awaited only briefly.
                yield (
                    buffer,
                    (
                        may_be_short
                        and not self._context.options.live
                        and poller.poll(1000 * POLL_SECONDS) == [(file.fileno(), select.POLLHUP)]
                    ),
                )

    def _wait_for_data(self, poller: "select.poll") -> bool:
        """Block until the pipe is readable. Return False if the source is closed first."""
        context, options = self._context, self._context.options
        start_time = last_idle_time = time.monotonic()
        may_report = options.live
        while not poller.poll(1000 * POLL_SECONDS):
            now = time.monotonic()
            if context.is_closed:
                return False
            if may_report and now - start_time > options.timing.stall:
                _log.warning("%s: no frame for %.1f s; waiting for the writer", self.name, now - start_time)
                context.counts.outages += 1
                may_report = False
            # Live and paced frames are read on another thread, and their consumer makes this call.
            if not (options.live or options.pace) and now - last_idle_time >= IDLE_SECONDS:
                context.call_on_idle()
                last_idle_time = now
        return True
