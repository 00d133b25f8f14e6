"""Fake cameras that replace the system calls of the V4L2 reader.

Requests are decoded from their bytes, by numbers and offsets written out here, so that an error in the reader's
structures is not repeated. Use:

    camera = FakeCamera(LEPTON_3, fps=1000, script=(Shot(image) for image in images))
    with FakeKernel(camera), irsight.open(camera.path, timing=SHORT_TIMING) as source: ...

A script yields `Shot`, `Stall` and `Unplug`; when it ends, the camera stops sending and `camera.done` is set.
Without a script, `camera.send(...)` delivers one event at a time.
"""

import errno
import mmap
import os
import select
import stat
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from types import SimpleNamespace

import numpy as np

from irsight.sources import Timing
from irsight.sources.source import THREAD_NAME
from irsight.sources.v4l2 import system

SHORT_TIMING = Timing(stall=0.05, reopen=0.1, start=0.5, frozen=0.005, first_retry=0.002, last_retry=0.02)


@dataclass(frozen=True)
class Product:
    name: str
    usb_id: str
    modes: tuple
    """(fourcc, width, height), the driver's default first."""
    capabilities: int = 0x04200001
    """Of the first node: video capture and streaming."""


BOSON = Product(
    "Boson: FLIR Video", "09cb:4007", (("YU12", 640, 512), ("Y16 ", 640, 512), ("Y16 ", 640, 514))
)
LEPTON_2 = Product("PureThermal", "1e4e:0100", (("UYVY", 80, 60), ("Y16 ", 80, 60), ("Y16 ", 80, 63)))
LEPTON_3 = Product(
    "PureThermal",
    "1e4e:0100",
    (("UYVY", 160, 120), ("Y16 ", 160, 120), ("Y16 ", 160, 122), ("GREY", 160, 120)),
)
P2_PRO = Product("USB Camera", "0bda:5830", (("YUYV", 256, 192), ("YUYV", 256, 384)))


def create_product(fourcc, width, height, usb_id="1234:5678"):
    return Product("Plain camera", usb_id, ((fourcc, width, height),))


@dataclass(frozen=True)
class FakeBuffer:
    """One buffer. Telemetry rows and a P2 Pro's preview are added where `image` is smaller than the mode."""

    image: np.ndarray
    short: bool = False
    corrupt: bool = False
    lost_before: int = 0
    """Frames that the driver lost, which show only in the sequence number."""
    calibrating: bool = False
    """As stated by a Lepton's telemetry. Repeat the image to freeze any camera."""
    linear_step: int | None = 1
    """A Lepton's TLinear step (1 is 0.01 K, 0 is 0.1 K), or None if it is not radiometric."""
    stamp: float | None = None


@dataclass(frozen=True)
class Stall:
    seconds: float | None = None
    """None lasts until the device is reopened."""


@dataclass(frozen=True)
class Unplug:
    seconds: float | None = None
    """Then it returns under a new device number. None lasts until `plug`."""


def _create_os_error(number):
    return OSError(number, os.strerror(number))


def _encode_fourcc(fourcc):
    return int.from_bytes(fourcc.encode(), "little")


class FakeCamera:
    def __init__(self, product, *, script=None, fps=None, number=0, port="1-1", serial="0001", padding=0):
        """`fps` paces the buffers; without it they arrive as fast as they are read."""
        self.product, self.fps, self.number, self.port, self.serial = product, fps, number, port, serial
        self.padding = padding
        self.mode = product.modes[0]
        self.made = 0
        """Frames delivered to the reader, and those lost before them."""
        self.starts = 0
        self.done = threading.Event()
        self.is_permitted = True
        self.accepts_mode = True
        """Whether the driver sets the mode that it is asked for."""
        self.stamp_flags = 0x2000
        self.sequence_start = 0
        self.owner = None
        """The handle that has the stream. Set it to anything to make the camera busy."""
        self.generation = 0
        self._script = None if script is None else iter(script)
        self._sent = SimpleQueue()
        self._absent_until = self._stalled_until = self._next_frame_time = 0.0

    @property
    def path(self):
        return f"/dev/video{self.number}"

    @property
    def is_attached(self):
        return time.monotonic() >= self._absent_until

    @property
    def stride(self):
        return self.mode[1] * (1 if self.mode[0] == "GREY" else 2) + self.padding

    def send(self, *events):
        for event in events:
            self._sent.put(event)

    def plug(self, number=None, port=None):
        self.number, self.port = self.number if number is None else number, port or self.port
        self._absent_until = 0.0

    def start_streaming(self):
        self.starts += 1
        if self._stalled_until == np.inf:
            self._stalled_until = 0.0

    def wait_for_buffer(self, seconds):
        """Return the next buffer, or None after at most `seconds`."""
        delay_s = max(self._stalled_until, self._next_frame_time) - time.monotonic()
        if delay_s > 0:
            time.sleep(min(delay_s, seconds))
            if delay_s > seconds:
                return None
        event, now = self._take_event(seconds), time.monotonic()
        if isinstance(event, FakeBuffer):
            self._next_frame_time = max(self._next_frame_time + 1 / self.fps, now) if self.fps else 0.0
            return event
        if event is not None:
            until = np.inf if event.seconds is None else now + event.seconds
            if isinstance(event, Stall):
                self._stalled_until = until
            else:
                self._absent_until, self.owner, self.number = until, None, (self.number + 2) % 8
                self.generation += 1
        return None

    def _take_event(self, seconds):
        if self._script is not None:
            if (event := next(self._script, None)) is not None:
                return event
            self.done.set()
        try:
            return self._sent.get(timeout=seconds)
        except Empty:
            return None

    def encode_buffer(self, buffer):
        fourcc, width, height = self.mode
        image = buffer.image
        if fourcc in ("YUYV", "UYVY") and image.dtype == np.uint8:
            image = image.astype("<u2") + 0x8000 if fourcc == "YUYV" else (image.astype("<u2") << 8) + 0x80
        extra = np.zeros((height - len(image), width), image.dtype)
        if len(extra) and width <= 160:
            words = extra.reshape(-1)
            words[3], words[20] = (2 if buffer.calibrating else 3) << 4, self.made & 0xFFFF
            if buffer.linear_step is not None:
                words[208], words[209] = 1, buffer.linear_step
            image = np.vstack([image, extra])
        elif len(extra):
            extra[:] = 0x8000 + self.made % 256
            image = np.vstack([extra, image])
        rows = image.view(np.uint8)
        data = (np.pad(rows, ((0, 0), (0, self.padding))) if self.padding else rows).tobytes()
        return data[: len(data) // 2] if buffer.short else data


class _Handle:
    """An open node. Each camera has two, as with uvcvideo: images, then metadata."""

    def __init__(self, camera, node):
        self.camera, self.node, self.generation = camera, node, camera.generation
        self.maps, self.queued, self.count = {}, deque(), 0
        self.streaming, self.ready, self.sequence = False, None, camera.sequence_start

    @property
    def is_removed(self):
        return self.generation != self.camera.generation

    def poll(self, seconds):
        if not self.is_removed and self.streaming and self.queued and self.ready is None:
            self.ready = self.camera.wait_for_buffer(seconds)
        if self.is_removed or not self.streaming:
            return select.POLLERR | select.POLLHUP
        return select.POLLIN if self.ready else 0

    def ioctl(self, request, data):
        if self.is_removed:
            raise _create_os_error(errno.ENODEV)
        if request not in self.REQUESTS:
            raise _create_os_error(errno.ENOTTY)
        assert len(data) == request >> 16 & 0x3FFF
        self.REQUESTS[request](self, data)

    def _require_value(self, data, offset, value=1):
        if self.node or struct.unpack_from("I", data, offset)[0] != value:
            raise _create_os_error(errno.EINVAL)

    def _require_ownership(self):
        if self.camera.owner not in (None, self):
            raise _create_os_error(errno.EBUSY)

    def _querycap(self, data):
        struct.pack_into(
            "II", data, 84, 0x84A00001, 0x04A00000 if self.node else self.camera.product.capabilities
        )

    def _get_entry(self, data, entries):
        (index,) = struct.unpack_from("I", data)
        if index >= len(entries):
            raise _create_os_error(errno.EINVAL)
        return entries[index]

    def _enum_fmt(self, data):
        self._require_value(data, 4)
        fourccs = list(dict.fromkeys(mode[0] for mode in self.camera.product.modes))
        struct.pack_into("I", data, 44, _encode_fourcc(self._get_entry(data, fourccs)))

    def _enum_framesizes(self, data):
        (code,) = struct.unpack_from("I", data, 4)
        sizes = [mode[1:] for mode in self.camera.product.modes if _encode_fourcc(mode[0]) == code]
        struct.pack_into("III", data, 8, 1, *self._get_entry(data, sizes))

    def _g_fmt(self, data):
        self._require_value(data, 0)
        (fourcc, width, height), stride = self.camera.mode, self.camera.stride
        struct.pack_into("6I", data, 8, width, height, _encode_fourcc(fourcc), 1, stride, stride * height)

    def _s_fmt(self, data):
        self._require_ownership()
        width, height, code = struct.unpack_from("III", data, 8)
        mode = (code.to_bytes(4, "little").decode(), width, height)
        if self.camera.accepts_mode and mode in self.camera.product.modes:
            self.camera.mode = mode
        self._g_fmt(data)

    def _g_parm(self, data):
        self._require_value(data, 0)
        struct.pack_into("II", data, 12, 1, round(self.camera.fps or 9))

    def _reqbufs(self, data):
        self._require_value(data, 4)
        self._require_value(data, 8)
        self._require_ownership()
        (self.count,) = struct.unpack_from("I", data)
        self.camera.owner = self if self.count else None

    def _querybuf(self, data):
        self._require_value(data, 4)
        index = self._get_entry(data, range(self.count))
        struct.pack_into("I4xI", data, 64, index << 24, self.camera.stride * self.camera.mode[2])

    def _qbuf(self, data):
        self._require_value(data, 4)
        self._require_value(data, 60)
        index = self._get_entry(data, range(self.count))
        assert index not in self.queued
        self.queued.append(index)
        if index in self.maps:
            self.maps[index][:64] = (
                b"\xff" * 64
            )  # The driver owns it again, so a late reader sees invalid data.

    def _streamon(self, data):
        self._require_value(data, 0)
        self.streaming = True
        self.camera.start_streaming()

    def _dqbuf(self, data):
        self._require_value(data, 4)
        buffer, self.ready, camera = self.ready, None, self.camera
        if buffer is None:
            raise _create_os_error(errno.EAGAIN)
        index, pixels = self.queued.popleft(), camera.encode_buffer(buffer)
        self.maps[index][: len(pixels)] = pixels
        self.sequence += buffer.lost_before
        microseconds = int(1e6 * (time.monotonic() if buffer.stamp is None else buffer.stamp))
        struct.pack_into("IIII", data, 0, index, 1, len(pixels), camera.stamp_flags | 0x40 * buffer.corrupt)
        struct.pack_into("qq16xI", data, 24, *divmod(microseconds, 10**6), self.sequence & 0xFFFFFFFF)
        self.sequence += 1
        camera.made += 1 + buffer.lost_before

    REQUESTS = {  # noqa: RUF012
        0x80685600: _querycap,
        0xC0405602: _enum_fmt,
        0xC0D05604: _g_fmt,
        0xC0D05605: _s_fmt,
        0xC0145608: _reqbufs,
        0xC0585609: _querybuf,
        0xC058560F: _qbuf,
        0xC0585611: _dqbuf,
        0x40045612: _streamon,
        0xC0CC5615: _g_parm,
        0xC02C564A: _enum_framesizes,
    }


class FakeKernel:
    """While entered, the reader sees only these cameras."""

    CALLS = ("open", "close", "stat", "listdir", "realpath", "ioctl", "mmap", "poll", "read_text")

    def __init__(self, *cameras):
        self.cameras = list(cameras)
        self.links = {}
        """Symbolic links to nodes."""
        self.handles = {}
        self._last_descriptor = 1000

    def __enter__(self):
        self._original_calls = {name: getattr(system, name) for name in self.CALLS}
        for name in self.CALLS:
            setattr(system, name, getattr(self, name))
        return self

    def __exit__(self, *_):
        # A reader that outlived this would make real calls on fake descriptors.
        for thread in threading.enumerate():
            if thread.name == THREAD_NAME:
                thread.join(10)
        for name, call in self._original_calls.items():
            setattr(system, name, call)

    def _list_nodes(self):
        return {c.number + node: (c, node) for c in self.cameras if c.is_attached for node in (0, 1)}

    def _find_minor(self, path):
        for minor in self._list_nodes():
            if self.links.get(path, path) == f"/dev/video{minor}":
                return minor
        raise _create_os_error(errno.ENOENT)

    def _parse_sysfs_path(self, path):
        minor, _, attribute = path.removeprefix("/sys/dev/char/81:").partition("/")
        return *self._list_nodes().get(int(minor), (None, 0)), attribute

    def listdir(self, _):
        return ["null", *(f"video{minor}" for minor in self._list_nodes())]

    def stat(self, path):
        return SimpleNamespace(st_mode=stat.S_IFCHR, st_rdev=os.makedev(81, self._find_minor(path)))

    def realpath(self, path):
        camera, _, _ = self._parse_sysfs_path(path)
        return f"/sys/devices/usb1/{camera.port}/{camera.port}:1.0" if camera else path

    def read_text(self, path):
        camera, node, attribute = self._parse_sysfs_path(path)
        if camera is None:
            raise _create_os_error(errno.ENOENT)
        vendor, product = camera.product.usb_id.split(":")
        usb = {"idVendor": vendor, "idProduct": product, "serial": camera.serial}
        values = {"name": camera.product.name, "index": node} | {f"device/../{k}": v for k, v in usb.items()}
        return f"{values[attribute]}\n"

    def open(self, path, flags):
        camera, node = self._list_nodes()[self._find_minor(path)]
        if not camera.is_permitted:
            raise _create_os_error(errno.EACCES)
        assert flags & os.O_NONBLOCK
        self._last_descriptor += 1
        self.handles[self._last_descriptor] = _Handle(camera, node)
        return self._last_descriptor

    def close(self, descriptor):
        handle = self.handles.pop(descriptor)
        # The kernel keeps a camera busy for as long as one of its buffers is mapped.
        if handle.camera.owner is handle and all(memory.closed for memory in handle.maps.values()):
            handle.camera.owner = None

    def ioctl(self, descriptor, request, argument):
        self.handles[descriptor].ioctl(request, memoryview(argument).cast("B"))

    def mmap(self, descriptor, length, offset):
        memory = self.handles[descriptor].maps[offset >> 24] = mmap.mmap(-1, length)
        return memory

    def poll(self, descriptor, seconds):
        return self.handles[descriptor].poll(seconds)
