"""Byte transports for a live MAVLink connection: UDP, TCP and serial ports."""

import re
import select
import socket
from dataclasses import dataclass
from typing import Any

from irsight.core.errors import InputError

DEFAULT_BAUD_RATE = 57600
_NETWORK_ADDRESS = re.compile(r"(udp|udpin|udpout|tcp):(?://)?(?:([\w.-]*):)?(\d{1,5})/?", re.IGNORECASE)
_SERIAL_ADDRESS = re.compile(r"(?:serial:(?://)?)?(/.+?)(?:[,:](\d{3,8}))?")
_CONNECT_TIMEOUT_S = 1.0
_MAX_READ_SIZE = 65535


@dataclass(frozen=True, slots=True)
class Address:
    """`scheme` is `udpin`, `udpout`, `tcp` or `serial`."""

    scheme: str
    target: str
    """The host or the device."""
    number: int
    """The port or the baud rate."""


def parse_address(text: str) -> Address:
    """Parse `udp:HOST:PORT`, `udpout:HOST:PORT`, `tcp:HOST:PORT` or `DEVICE[,BAUD]`. No host is loopback."""
    if (match := _NETWORK_ADDRESS.fullmatch(text)) and 0 < int(match[3]) < 65536:
        scheme = match[1].lower()
        return Address("udpin" if scheme == "udp" else scheme, match[2] or "127.0.0.1", int(match[3]))
    if match := _SERIAL_ADDRESS.fullmatch(text):
        return Address("serial", match[1], int(match[2] or DEFAULT_BAUD_RATE))
    raise InputError(
        f"{text}: is not a pose source; give a .tlog, .csv or .srt file, udp:HOST:PORT, udpout:HOST:PORT, "
        "tcp:HOST:PORT or /dev/DEVICE,BAUD"
    )


class Transport:
    """An open connection. Opening and every method raise `OSError` on failure."""

    def __init__(self, address: Address) -> None:
        self._scheme = address.scheme
        self._channel: Any
        if address.scheme == "serial":
            try:
                import serial
            except ImportError:
                raise InputError(
                    f"{address.target}: needs pyserial; run: pip install 'irsight[mavlink]'"
                ) from None
            self._channel = serial.Serial(address.target, address.number, timeout=0, write_timeout=0)
        elif address.scheme == "tcp":
            self._channel = socket.create_connection((address.target, address.number), _CONNECT_TIMEOUT_S)
        else:
            self._channel = channel = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            try:
                (channel.bind if address.scheme == "udpin" else channel.connect)(
                    (address.target, address.number)
                )
            except OSError:
                channel.close()
                raise

    def read(self, timeout_s: float) -> bytes:
        """Return the bytes that arrive within `timeout_s`, which may be none."""
        if not select.select([self._channel], [], [], timeout_s)[0]:
            return b""
        data: bytes = (self._channel.read if self._scheme == "serial" else self._channel.recv)(_MAX_READ_SIZE)
        if not data and self._scheme == "tcp":
            raise ConnectionResetError("the peer closed the connection")
        return data

    def write(self, data: bytes) -> None:
        """Send `data`. A listening UDP socket sends nothing."""
        if self._scheme != "udpin":
            (self._channel.write if self._scheme == "serial" else self._channel.sendall)(data)

    def close(self) -> None:
        """Release the socket or port."""
        self._channel.close()
