"""The identity of the camera behind a node. It is read from sysfs, so needs no access to the node."""

import os
import re
from dataclasses import dataclass, replace

from irsight.sources.v4l2 import system


@dataclass(frozen=True, slots=True)
class DeviceIdentity:
    """The attributes of a node that stay the same when its device number changes."""

    name: str = ""
    usb_id: str = ""
    serial: str = ""
    node_index: str = ""
    """Which of the camera's nodes this is."""
    port: str = ""

    def matches(self, other: "DeviceIdentity") -> bool:
        """Whether `other` is equal except for its port."""
        return replace(other, port=self.port) == self


def list_video_nodes() -> list[str]:
    """Return the `/dev/videoN` paths in numerical order."""
    numbers = (int(name[5:]) for name in system.listdir("/dev") if re.fullmatch(r"video\d+", name))
    return [f"/dev/video{number}" for number in sorted(numbers)]


def read_identity(path: str) -> DeviceIdentity | None:
    """Return the identity of the node at `path`, or None if there is none."""
    try:
        number = system.stat(path).st_rdev
    except OSError:
        return None
    directory = f"/sys/dev/char/{os.major(number)}:{os.minor(number)}"

    def read_attribute(name: str) -> str:
        try:
            return system.read_text(f"{directory}/{name}").strip()
        except OSError:
            return ""

    vendor, product = read_attribute("device/../idVendor"), read_attribute("device/../idProduct")
    return DeviceIdentity(
        read_attribute("name"),
        f"{vendor}:{product}" if vendor else "",
        read_attribute("device/../serial"),
        read_attribute("index"),
        system.realpath(f"{directory}/device"),
    )


class CameraLocator:
    """Finds one camera again, under any device number and in any port."""

    def __init__(self, path: str, identity: DeviceIdentity) -> None:
        self._path, self._identity = path, identity
        # Cheap cameras share one serial number, so an identical one is known only by its port.
        self._excluded_ports = {other.port for _, other in self._find_matches()} - {identity.port}

    def find_path(self) -> str | None:
        """Return the camera's current node, or None if it is not attached."""
        matches = [
            (path, other) for path, other in self._find_matches() if other.port not in self._excluded_ports
        ]
        matches.sort(key=lambda match: match[1].port != self._identity.port)
        return matches[0][0] if matches else None

    def _find_matches(self) -> list[tuple[str, DeviceIdentity]]:
        nodes = ((path, read_identity(path)) for path in [self._path, *list_video_nodes()])
        return [(path, identity) for path, identity in nodes if identity and self._identity.matches(identity)]
