"""Selection of a camera's mode. An unknown buffer layout is rejected, never guessed."""

from irsight.core.errors import InputError
from irsight.core.frame import MAX_SIDE, MIN_SIDE
from irsight.sources.options import SourceOptions
from irsight.sources.v4l2 import abi
from irsight.sources.v4l2.device import Device, Mode
from irsight.sources.v4l2.pixel_formats import (
    BOSON_TELEMETRY_ROWS,
    TC001_SIZE,
    BufferLayout,
    create_buffer_layout,
)

_TC001_USB_ID = "0bda:5830"
_FORMATS = {"Y16 ": "y16", "GREY": "y8", "YUYV": "yuyv", "UYVY": "uyvy"}
"""In order of preference."""
_FOURCCS = {
    "y16": ("Y16 ", "YUYV"),
    "tc001": ("YUYV",),
    "y8": ("GREY",),
    "yuyv": ("YUYV",),
    "uyvy": ("UYVY",),
}
_RAW_AS_YUYV_SIZES = {TC001_SIZE, (512, 484), (240, 184), (256, 196), (384, 292), (640, 516)}
"""The sizes at which InfiRay's cameras declare raw data as YUYV."""
_OUTPUT_CAPABILITIES = (
    abi.V4L2_CAP_VIDEO_OUTPUT
    | abi.V4L2_CAP_VIDEO_OUTPUT_MPLANE
    | abi.V4L2_CAP_VIDEO_M2M
    | abi.V4L2_CAP_VIDEO_M2M_MPLANE
)


class NotCameraError(InputError):
    """The node carries metadata, or belongs to a codec."""


def select_mode(device: Device, usb_id: str, options: SourceOptions, path: str) -> tuple[Mode, BufferLayout]:
    """Return the best mode of `device` that matches `options`, and the layout of its buffers."""
    capabilities = device.get_capabilities()
    if not capabilities & (abi.V4L2_CAP_VIDEO_CAPTURE | abi.V4L2_CAP_VIDEO_CAPTURE_MPLANE) or (
        capabilities & _OUTPUT_CAPABILITIES
    ):
        raise NotCameraError(
            f"{path}: this node delivers no camera images; find the right one with 'irsight cameras'"
        )
    if not (capabilities & abi.V4L2_CAP_VIDEO_CAPTURE and capabilities & abi.V4L2_CAP_STREAMING):
        raise InputError(
            f"{path}: the driver has no single-plane streaming; "
            "read it with another program and pipe the frames to 'irsight run - --live'"
        )
    return _select_from_modes(device.list_modes(), usb_id, options, path)


def _select_from_modes(
    modes: list[Mode], usb_id: str, options: SourceOptions, path: str
) -> tuple[Mode, BufferLayout]:
    offered = ", ".join(map(str, modes)) or "no mode"
    format, size = options.format, options.size
    if not format and usb_id == _TC001_USB_ID and Mode("YUYV", *TC001_SIZE) in modes:
        format = "tc001"
    if format == "tc001" and size in (None, (256, 192)):
        size = TC001_SIZE
    fourccs = _FOURCCS.get(format, ()) if format else tuple(_FORMATS)
    usable_modes = [
        mode
        for mode in modes
        if mode.fourcc in fourccs
        and size in (None, mode.size)
        and MIN_SIDE <= min(mode.size) <= max(mode.size) <= MAX_SIDE
    ]
    if not usable_modes and (options.format or options.size):
        raise InputError(
            f"{path}: the camera has no such mode; it offers {offered}; check `format` and `size`"
        )
    if not usable_modes:
        raise InputError(
            f"{path}: the camera offers {offered}, but not Y16, GREY, YUYV or UYVY; "
            "convert its frames with another program and pipe them to 'irsight run - --live'"
        )

    def get_rank(mode: Mode) -> tuple[int, bool, int]:
        # A Lepton's telemetry gives its shutter state and scale. A Boson's is unused, so it stays off.
        is_preferred = mode.size not in BOSON_TELEMETRY_ROWS or options.telemetry in ("top", "bottom")
        return -fourccs.index(mode.fourcc), is_preferred, mode.width * mode.height

    mode = max(usable_modes, key=get_rank)
    if not format and mode.fourcc == "YUYV" and (usb_id == _TC001_USB_ID or mode.size in _RAW_AS_YUYV_SIZES):
        raise InputError(
            f"{path}: unknown layout: camera {usb_id or 'without a USB id'} offers {offered}, which may hold "
            "raw data; give `format=tc001` if it works like a P2 Pro, or `format=yuyv` for an ordinary image"
        )
    return mode, create_buffer_layout(format or _FORMATS[mode.fourcc], mode.size, options.telemetry, path)
