"""Enumeration of the attached cameras."""

from contextlib import closing
from dataclasses import dataclass

from irsight.core.errors import InputError
from irsight.sources.options import SourceOptions
from irsight.sources.v4l2.device import Device
from irsight.sources.v4l2.errors import NO_PERMISSION_MESSAGE, convert_device_errors
from irsight.sources.v4l2.identity import DeviceIdentity, list_video_nodes, read_identity
from irsight.sources.v4l2.modes import NotCameraError, select_mode

_PROCESSOR_NAMES = ("bcm2835-codec", "bcm2835-isp", "pispbe", "rpivid", "rpi-hevc-dec", "rp1-cfe-fe_")
"""The Raspberry Pi's image processors and codecs, some of whose nodes declare themselves capture devices."""


@dataclass(frozen=True, slots=True)
class CameraInfo:
    """One camera. The field names are the keys of `irsight cameras --json`."""

    path: str
    name: str
    usb_id: str
    reading: str | None
    """The mode that would be used."""
    problem: str | None
    """Why the camera cannot be read, with the remedy."""


def list_cameras() -> list[CameraInfo]:
    """Return the attached cameras. No device is configured or started, so those in use are not disturbed."""
    cameras, ports = [], set()
    for path in list_video_nodes():
        identity, reading, problem = read_identity(path) or DeviceIdentity(), None, None
        if identity.name.startswith(_PROCESSOR_NAMES):
            continue
        try:
            with convert_device_errors(path), closing(Device(path)) as device:
                mode, layout = select_mode(device, identity.usb_id, SourceOptions(), path)
                reading = f"{mode} as {layout.describe_image()}"
                device.request_buffers(0)
        except NotCameraError:
            continue
        except InputError as error:
            problem = str(error).removeprefix(f"{path}: ")
        # Without permission, a camera's metadata node cannot be told from its image node.
        if problem == NO_PERMISSION_MESSAGE and identity.port in ports:
            continue
        ports.add(identity.port)
        cameras.append(CameraInfo(path, identity.name, identity.usb_id, reading, problem))
    return cameras
