"""The `--cot` output: targets as Cursor-on-Target events, which TAK apps and servers receive."""

import os
import select
import socket
import time
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, tostring

from irsight.core.errors import InputError
from irsight.core.result import Result
from irsight.geolocation import Geolocator
from irsight.geolocation.sightings import MergedTarget
from irsight.outputs.maps.features import PointFeature, add_element, create_point_feature, format_degrees
from irsight.outputs.survey_output import SurveyOutput, format_located_count
from irsight.pose.timestamps import format_timestamp
from irsight.utils.urls import redact_url

SEND_INTERVAL_S = 1.0
STALE_AFTER_S = 24 * 3600
"""A point must stay on the map until a team has walked to it."""
_SOCKET_TYPES = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}
_SOCKET_TIMEOUT_S = 2.0
_UNKNOWN = "9999999.0"
_GROUND_TYPE = "a-u-G"
"""An object on the ground, of unknown affiliation."""
_TYPES = {"car": "a-u-G-E-V", "vehicle": "a-u-G-E-V", "boat": "a-u-S"}


def encode_cot_event(point: PointFeature, uid: str, utc: float) -> bytes:
    """Return one event, sent at `utc` seconds since the epoch. Events with one `uid` replace each other."""
    properties, timestamp = point.properties, format_timestamp(utc)
    event = Element(
        "event",
        version="2.0",
        uid=uid,
        type=_TYPES.get(properties["label"], _GROUND_TYPE),
        how="m-f",
        time=timestamp,
        start=timestamp,
        stale=format_timestamp(utc + STALE_AFTER_S),
    )
    lat, lon = format_degrees(point.lat), format_degrees(point.lon)
    add_element(event, "point", lat=lat, lon=lon, hae=_UNKNOWN, ce=str(properties["error_m"]), le=_UNKNOWN)
    detail = add_element(event, "detail")
    add_element(detail, "contact", callsign=properties["name"])
    add_element(detail, "remarks", point.format_description())
    return bytes(tostring(event, "utf-8", xml_declaration=True))


class CotSender(SurveyOutput):
    """Sends each merged target to `udp://HOST:PORT` or `tcp://HOST:PORT`, and again when it changes.

    Targets that could not be sent are kept until the connection returns.
    """

    def __init__(self, url: str, geolocator: Geolocator | None = None) -> None:
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port
            self._socket_type = _SOCKET_TYPES[parts.scheme]
        except (KeyError, ValueError):
            host = port = None
        if not host or not port:
            raise InputError(
                f"{redact_url(url)}: is not a Cursor-on-Target address; give udp://HOST:PORT or tcp://HOST:PORT"
            )
        self._host, self._port = host, port
        self._uid_prefix = f"irsight-{os.urandom(6).hex()}"
        self._socket: socket.socket | None = None
        self._unsent: dict[int, MergedTarget] = {}
        super().__init__(redact_url(url), geolocator, SEND_INTERVAL_S)

    def handle_changes(self, result: Result, targets: list[MergedTarget]) -> None:
        self._unsent.update((target.number, target) for target in targets)

    def publish(self) -> None:
        for number, target in list(self._unsent.items()):
            if target.position:
                point = create_point_feature(target, target.position)
                self._send(encode_cot_event(point, f"{self._uid_prefix}-{number}", time.time()))
            del self._unsent[number]

    def format_summary(self) -> str:
        return f"sent {format_located_count(self.survey)}"

    def close(self) -> None:
        super().close()
        self._disconnect()

    def _send(self, data: bytes) -> None:
        try:
            if self._socket_type == socket.SOCK_DGRAM:
                family, *_, address = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)[0]
                with socket.socket(family, socket.SOCK_DGRAM) as channel:
                    channel.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                    channel.sendto(data, address)
                return
            # A server relays other clients' events. Reading them also reveals a closed connection.
            while self._socket and select.select([self._socket], [], [], 0)[0]:
                if not self._socket.recv(65536):
                    self._disconnect()
            self._socket = self._socket or socket.create_connection(
                (self._host, self._port), _SOCKET_TIMEOUT_S
            )
            self._socket.sendall(data)
        except OSError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None
