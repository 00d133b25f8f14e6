"""V4L2 cameras as sources: connecting to one, and converting its buffers to frames."""

import logging
import time
from contextlib import ExitStack, closing
from dataclasses import replace

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.media.colour import IntensityConverter
from irsight.sources.live.repeat_detector import RepeatDetector
from irsight.sources.live.watchdog import Watchdog
from irsight.sources.source import POLL_SECONDS, OpenedSource, SourceContext
from irsight.sources.v4l2.device import Buffer, Device
from irsight.sources.v4l2.errors import convert_device_errors
from irsight.sources.v4l2.identity import CameraLocator, DeviceIdentity, read_identity
from irsight.sources.v4l2.modes import select_mode
from irsight.sources.v4l2.pixel_formats import BufferLayout

_log = logging.getLogger(__name__)
_MAX_DELAY_S = 3600.0
"""An older timestamp is on another clock."""


def open_source(path: str, context: SourceContext) -> OpenedSource:
    """Start the camera at `path`. It is reconnected when it stalls or is unplugged."""
    context.options.reject(path, "a camera has its own frame rate", "pace", "fps")
    camera = Camera(path, context)
    connection = camera.connect()
    frames = Watchdog(camera.connect, path, context.options.timing, context).start(connection)
    return OpenedSource(frames, path, connection.fps, is_live=True)


class Camera:
    """One camera, and the state that outlasts its connections."""

    def __init__(self, path: str, context: SourceContext) -> None:
        self.name, self.options, self.counts = path, context.options, context.counts
        self.converter = IntensityConverter(self.options.allow_colour, verbose=True)
        # A camera may reconnect with the image on which it froze.
        self.repeat_detector = RepeatDetector()
        self.lost_count = 0
        self._identity = read_identity(path) or DeviceIdentity()
        self._locator: CameraLocator | None = None

    def connect(self) -> "CameraConnection":
        """Find the camera, set its mode and start streaming. Raise `InputError` if any step fails."""
        path = self._locator.find_path() if self._locator else self.name
        if path is None:
            raise InputError(f"{self.name}: the camera is not attached")
        with convert_device_errors(path), ExitStack() as cleanup:
            device = cleanup.enter_context(closing(Device(path)))
            mode, layout = select_mode(device, self._identity.usb_id, self.options, path)
            actual_mode, stride = device.set_mode(mode)
            if actual_mode != mode:
                raise InputError(
                    f"{path}: requested {mode}, but the driver set {actual_mode}; set `format` and `size`"
                )
            layout, fps = (
                replace(layout, stride=max(stride, layout.row_bytes)),
                device.get_fps() or DEFAULT_FPS,
            )
            device.start_streaming()
            if self._locator is None:
                self._locator = CameraLocator(path, self._identity)
                _log.info(
                    "%s: %s, %s, %.4g fps",
                    path,
                    self._identity.name or "camera",
                    layout.describe_image(),
                    fps,
                )
            cleanup.pop_all()
        return CameraConnection(self, device, layout, fps)


class CameraConnection:
    """A camera that is streaming."""

    def __init__(self, camera: Camera, device: Device, layout: BufferLayout, fps: float) -> None:
        self.fps, self.close = fps, device.close
        self._camera, self._device, self._layout = camera, device, layout
        self._sequence: int | None = None
        self._min_transfer_s = _MAX_DELAY_S

    def read_frame(self) -> Frame | None:
        """Return the next frame, or None after a timeout or a damaged or repeated buffer."""
        camera, layout, timing = self._camera, self._layout, self._camera.options.timing
        buffer = self._device.read_buffer(min(POLL_SECONDS, timing.stall / 2))
        if buffer is None:
            return None
        exposure_time, arrival = self._compute_times(buffer)
        camera.lost_count += self._count_lost_frames(buffer.sequence)
        if buffer.is_corrupt or len(buffer.data) < layout.byte_count:
            camera.counts.damaged += 1
            camera.lost_count += 1
            return None
        image, radiometry, is_shutter = layout.decode_buffer(buffer.data, camera.converter, camera.name)
        frozen_s = camera.repeat_detector.measure_repeat(image, exposure_time)
        if frozen_s is not None and not is_shutter:
            is_shutter = frozen_s >= timing.frozen
            if not is_shutter:
                camera.counts.repeated += 1
                return None
        dropped, camera.lost_count = camera.lost_count, 0
        return Frame(
            image,
            0,
            exposure_time,
            camera.name,
            arrival,
            dropped=dropped,
            radiometry=radiometry,
            shutter=is_shutter,
        )

    def _count_lost_frames(self, sequence: int) -> int:
        """The driver's sequence number wraps around, and some drivers do not increment it."""
        previous, self._sequence = self._sequence, sequence
        gap = 0 if previous is None else (sequence - previous - 1) & 0xFFFFFFFF
        return gap if gap < 1 << 31 else 0

    def _compute_times(self, buffer: Buffer) -> tuple[float, float]:
        """Return when the frame was exposed, and when its last byte arrived."""
        now, timestamp = time.monotonic(), buffer.timestamp
        if timestamp is None or not 0 <= now - timestamp < _MAX_DELAY_S:
            return now, now
        if not buffer.is_start_timestamp:
            return timestamp, timestamp
        # A USB transfer can take a whole frame period, which is not our latency. The shortest delay measures it.
        self._min_transfer_s = min(self._min_transfer_s, now - timestamp)
        return timestamp, timestamp + self._min_transfer_s
