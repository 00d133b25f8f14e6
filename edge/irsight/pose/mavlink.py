"""MAVLink 1 and 2 telemetry, decoded by pymavlink, and the `.tlog` files of ground stations."""

import logging
import math
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from irsight.core.errors import InputError
from irsight.pose.flight_log import MIN_UNIX_TIME, Fix, FlightLog
from irsight.pose.geodesy import is_valid_coordinate
from irsight.pose.rotation import convert_quaternion
from irsight.pose.time_series import TimeSeries

log = logging.getLogger(__name__)

MAX_PACKET_SIZE = 280
GIMBAL_MESSAGES = ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION", "MOUNT_STATUS")
"""In order of preference."""
_MESSAGES = ("HEARTBEAT", "GPS_RAW_INT", "GLOBAL_POSITION_INT", "HOME_POSITION", "ATTITUDE", *GIMBAL_MESSAGES)
_V1_MARKER, _V1_OVERHEAD, _V2_OVERHEAD, _SIGNATURE_SIZE = 0xFE, 8, 12, 13
_MIN_FIX_TYPE = 2
_UNKNOWN_HEADING = 65535
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64
_TIMESTAMP_SIZE = 8
_MAX_UNIX_TIME = 2**33


class MavlinkDecoder:
    """Finds the messages that a pose needs. `name` is the source's, for error messages.

    Searching for their headers skips the other nine tenths of a stream, and resynchronises after corruption.
    """

    def __init__(self, name: str) -> None:
        try:
            from pymavlink.dialects.v20 import ardupilotmega
        except ImportError:
            raise InputError(
                f"{name}: MAVLink needs pymavlink; run: pip install 'irsight[mavlink]'"
            ) from None
        self.dialect: ModuleType = ardupilotmega
        self._protocol = ardupilotmega.MAVLink(None)
        ids = [getattr(ardupilotmega, f"MAVLINK_MSG_ID_{message}") for message in _MESSAGES]
        v1_ids = b"|".join(re.escape(bytes([number])) for number in ids if number < 256)
        v2_ids = b"|".join(re.escape(number.to_bytes(3, "little")) for number in ids)
        self._header = re.compile(rb"\xfe....(?:%b)|\xfd.[\0\1]....(?:%b)" % (v1_ids, v2_ids), re.DOTALL)

    def iterate_messages(self, data: bytes | mmap.mmap) -> Iterator[tuple[int, int, Any]]:
        """Yield the start offset, end offset and message of each packet whose checksum is valid."""
        offset = 0
        while match := self._header.search(data, offset):
            start = match.start()
            overhead = (
                _V1_OVERHEAD
                if data[start] == _V1_MARKER
                else _V2_OVERHEAD + _SIGNATURE_SIZE * data[start + 2]
            )
            end = start + overhead + data[start + 1]
            try:
                message = self._protocol.decode(bytearray(data[start:end]))
            except self.dialect.MAVError:
                offset = start + 1
            else:
                offset = end
                yield start, end, message


@dataclass(slots=True, eq=False)
class _Vehicle:
    flight_log: FlightLog = field(default_factory=FlightLog)
    has_fix: bool = True
    gimbal_rank: int = len(GIMBAL_MESSAGES)


class MavlinkTelemetry:
    """Collects messages into a flight log. Of several systems, the first to report a position is used."""

    def __init__(self) -> None:
        self._vehicles: dict[int, _Vehicle] = {}
        self._system_id: int | None = None
        self.flight_log = FlightLog()

    def add_message(self, time: float, message: Any) -> None:
        """Add a message from `MavlinkDecoder`, received at `time` seconds."""
        system_id, kind = message.get_srcSystem(), message.get_type()
        if self._system_id not in (None, system_id):
            return
        vehicle = self._vehicles.get(system_id) or self._vehicles.setdefault(system_id, _Vehicle())
        flight_log = vehicle.flight_log
        if kind == "GLOBAL_POSITION_INT":
            self._system_id, self.flight_log = system_id, flight_log
            flight_log.add_fix(time, _convert_position(message) if vehicle.has_fix else None)
            if message.hdg != _UNKNOWN_HEADING:
                flight_log.heading.append(time, (message.hdg / 100, 0.0, 0.0))
        elif kind == "GPS_RAW_INT":
            vehicle.has_fix = message.fix_type >= _MIN_FIX_TYPE
        elif kind == "HOME_POSITION":
            if is_valid_coordinate(*(home := (message.latitude / 1e7, message.longitude / 1e7))):
                flight_log.takeoff = home
        elif kind == "ATTITUDE":
            if math.isfinite(message.yaw + message.pitch + message.roll):
                flight_log.airframe.append(
                    time, [math.degrees(a) for a in (message.yaw, message.pitch, message.roll)]
                )
        elif kind in GIMBAL_MESSAGES:
            rank, attitude = GIMBAL_MESSAGES.index(kind), _convert_gimbal_attitude(message)
            if rank <= vehicle.gimbal_rank and math.isfinite(sum(attitude)):
                if rank < vehicle.gimbal_rank:
                    vehicle.gimbal_rank, flight_log.gimbal = rank, TimeSeries(is_attitude=True)
                flight_log.gimbal.append(time, attitude)

    def discard_before(self, time: float) -> None:
        """Free the messages before `time`."""
        for vehicle in self._vehicles.values():
            for series in vehicle.flight_log.get_series():
                series.discard_before(time)


def read_tlog(path: Path) -> FlightLog:
    """Read a telemetry log: packets, each after its big-endian Unix time in microseconds."""
    decoder, telemetry = MavlinkDecoder(str(path)), MavlinkTelemetry()
    if path.stat().st_size > _TIMESTAMP_SIZE:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start_time = _read_timestamp(data, _TIMESTAMP_SIZE)
            first_time = None
            for start, _, message in decoder.iterate_messages(data):
                if (time := _read_timestamp(data, start)) is not None:
                    first_time = first_time or time
                    telemetry.add_message(time, message)
            if first_time is not None:
                if _is_truncated(data):
                    log.warning("%s: the last packet is truncated and is skipped", path)
                telemetry.flight_log.start_time = start_time or first_time
                telemetry.flight_log.finish()
                return telemetry.flight_log
    raise InputError(f"{path}: has no MAVLink telemetry with timestamps; give a ground station's .tlog")


def _read_timestamp(data: mmap.mmap, packet_offset: int) -> float | None:
    time = int.from_bytes(data[max(packet_offset - _TIMESTAMP_SIZE, 0) : packet_offset], "big") / 1e6
    return time if MIN_UNIX_TIME < time < _MAX_UNIX_TIME else None


def _is_truncated(data: mmap.mmap) -> bool:
    """Return whether no packet ends exactly at the end of `data`."""
    tail = data[-MAX_PACKET_SIZE:]
    overheads = {_V1_MARKER: (_V1_OVERHEAD,), 0xFD: (_V2_OVERHEAD, _V2_OVERHEAD + _SIGNATURE_SIZE)}
    return not any(
        len(tail) - offset - tail[offset + 1] in overheads.get(tail[offset], ())
        for offset in range(len(tail) - 1)
    )


def _convert_position(message: Any) -> Fix:
    return Fix(
        message.lat / 1e7,
        message.lon / 1e7,
        message.relative_alt / 1000,
        message.alt / 1000,
        north_speed=message.vx / 100,
        east_speed=message.vy / 100,
    )


def _convert_gimbal_attitude(message: Any) -> tuple[float, float, float, float]:
    """Return a row of `FlightLog.gimbal`."""
    if message.get_type() == "MOUNT_STATUS":
        return message.pointing_c / 100, message.pointing_a / 100, message.pointing_b / 100, 1.0
    if message.get_type() == "MOUNT_ORIENTATION":
        if math.isnan(message.yaw):  # `yaw_absolute` is an extension, so 0 may mean that it was not sent
            return message.yaw_absolute, message.pitch, message.roll, 0.0
        return message.yaw, message.pitch, message.roll, 1.0
    flags = message.flags
    is_absolute = flags & _YAW_IN_EARTH_FRAME or (flags & _YAW_LOCK and not flags & _YAW_IN_VEHICLE_FRAME)
    return *convert_quaternion(*message.q), float(not is_absolute)
