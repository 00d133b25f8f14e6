"""One open video node. Methods raise `OSError` as the kernel reports it."""

import contextlib
import ctypes
import errno
import itertools
import mmap
import os
import select
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from irsight.sources.v4l2 import abi, system

_BUFFER_COUNT = 4
_CAPTURE = abi.V4L2_BUF_TYPE_VIDEO_CAPTURE
_Argument = TypeVar("_Argument", bound=ctypes.Structure | ctypes.c_int)


@dataclass(frozen=True, slots=True)
class Mode:
    """A pixel format and frame size."""

    fourcc: str
    width: int
    height: int

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        return self.width, self.height

    def __str__(self) -> str:
        return f"{self.fourcc.strip()} {self.width}x{self.height}"


@dataclass(slots=True)
class Buffer:
    """One dequeued buffer."""

    data: np.ndarray
    """A copy of the bytes that the driver filled."""
    sequence: int
    timestamp: float | None
    """On the clock of `time.monotonic`, if the driver uses it."""
    is_start_timestamp: bool
    """The timestamp is that of the frame's first byte, not its last."""
    is_corrupt: bool


def _decode_fourcc(code: int) -> str:
    return code.to_bytes(4, "little").decode("latin-1")


class Device:
    """An open `/dev/videoN` node."""

    def __init__(self, path: str) -> None:
        self._descriptor = system.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._mappings: list[mmap.mmap] = []

    def close(self) -> None:
        """Stop streaming and close the node."""
        while self._mappings:
            self._mappings.pop().close()
        if self._descriptor >= 0:
            descriptor, self._descriptor = self._descriptor, -1
            system.close(descriptor)

    def get_capabilities(self) -> int:
        """Return the capability flags of this node, not those of the whole device."""
        response = self._call_ioctl(abi.VIDIOC_QUERYCAP, abi.v4l2_capability())
        return (
            response.device_caps
            if response.capabilities & abi.V4L2_CAP_DEVICE_CAPS
            else response.capabilities
        )

    def list_modes(self) -> list[Mode]:
        """Return every supported mode. For a driver that enumerates no sizes, the current size is used."""
        modes = []
        for description in self._enumerate_entries(abi.VIDIOC_ENUM_FMT, abi.v4l2_fmtdesc, type=_CAPTURE):
            code = description.pixelformat
            entries = self._enumerate_entries(
                abi.VIDIOC_ENUM_FRAMESIZES, abi.v4l2_frmsizeenum, pixel_format=code
            )
            sizes = [entry.discrete for entry in entries if entry.type == abi.V4L2_FRMSIZE_TYPE_DISCRETE]
            for size in sizes or [self._call_ioctl(abi.VIDIOC_G_FMT, abi.v4l2_format(_CAPTURE)).fmt.pix]:
                modes.append(Mode(_decode_fourcc(code), size.width, size.height))
        return modes

    def set_mode(self, mode: Mode) -> tuple[Mode, int]:
        """Request `mode`. Return the mode that the driver set, which may differ, and its bytes per row."""
        request = abi.v4l2_format(_CAPTURE)
        pix = request.fmt.pix
        pix.width, pix.height = mode.size
        pix.pixelformat = int.from_bytes(mode.fourcc.encode("latin-1"), "little")
        self._call_ioctl(abi.VIDIOC_S_FMT, request)
        return Mode(_decode_fourcc(pix.pixelformat), pix.width, pix.height), pix.bytesperline

    def get_fps(self) -> float | None:
        """Return the frames per second, if the driver states them."""
        with contextlib.suppress(OSError, ZeroDivisionError):
            period = self._call_ioctl(
                abi.VIDIOC_G_PARM, abi.v4l2_streamparm(_CAPTURE)
            ).parm.capture.timeperframe
            return period.denominator / period.numerator
        return None

    def request_buffers(self, count: int) -> int:
        """Return the number of buffers granted. A `count` of 0 only tests for EBUSY."""
        request = abi.v4l2_requestbuffers(count, _CAPTURE, abi.V4L2_MEMORY_MMAP)
        return self._call_ioctl(abi.VIDIOC_REQBUFS, request).count

    def start_streaming(self) -> None:
        """Map and queue the buffers, and start capture."""
        for index in range(self.request_buffers(_BUFFER_COUNT)):
            buffer = self._call_ioctl(abi.VIDIOC_QUERYBUF, self._create_buffer_request(index))
            self._mappings.append(system.mmap(self._descriptor, buffer.length, buffer.m.offset))
            self._call_ioctl(abi.VIDIOC_QBUF, buffer)
        self._call_ioctl(abi.VIDIOC_STREAMON, ctypes.c_int(_CAPTURE))

    def read_buffer(self, timeout_s: float) -> Buffer | None:
        """Return the oldest filled buffer, or None after `timeout_s` seconds."""
        events = system.poll(self._descriptor, timeout_s)
        if not events:
            return None
        try:
            buffer = self._call_ioctl(abi.VIDIOC_DQBUF, self._create_buffer_request())
        except BlockingIOError:
            if events & (select.POLLERR | select.POLLHUP):
                raise OSError(errno.EIO, os.strerror(errno.EIO)) from None
            return None
        memory, flags = self._mappings[buffer.index], buffer.flags
        is_monotonic = flags & abi.V4L2_BUF_FLAG_TIMESTAMP_MASK == abi.V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC
        filled = Buffer(
            np.frombuffer(memory, np.uint8, min(buffer.bytesused, len(memory))).copy(),
            buffer.sequence,
            buffer.timestamp.tv_sec + buffer.timestamp.tv_usec / 1e6 if is_monotonic else None,
            bool(flags & abi.V4L2_BUF_FLAG_TSTAMP_SRC_SOE),
            bool(flags & abi.V4L2_BUF_FLAG_ERROR),
        )
        # If the camera was just unplugged, this frame is valid and the next call reports the error.
        with contextlib.suppress(OSError):
            self._call_ioctl(abi.VIDIOC_QBUF, buffer)
        return filled

    @staticmethod
    def _create_buffer_request(index: int = 0) -> abi.v4l2_buffer:
        return abi.v4l2_buffer(index, _CAPTURE, memory=abi.V4L2_MEMORY_MMAP)

    def _call_ioctl(self, request: int, argument: _Argument) -> _Argument:
        while True:
            # Python does not retry this call after a signal.
            with contextlib.suppress(InterruptedError):
                system.ioctl(self._descriptor, request, argument)
                return argument

    def _enumerate_entries(
        self, request: int, entry_type: type[_Argument], **fields: int
    ) -> Iterator[_Argument]:
        for index in itertools.count():
            try:
                yield self._call_ioctl(request, entry_type(index, **fields))
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTTY):
                    raise
                return
