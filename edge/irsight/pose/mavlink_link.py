"""A live MAVLink connection, read by a thread that reconnects after a failure."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic

from irsight.core.errors import InputError
from irsight.core.pose import Pose
from irsight.pose.mavlink import GIMBAL_MESSAGES, MAX_PACKET_SIZE, MavlinkDecoder, MavlinkTelemetry
from irsight.pose.mavlink_transport import Transport, parse_address

HISTORY_S = 30.0
_POLL_INTERVAL_S = 0.1
_RECONNECT_INTERVAL_S = 0.5
_HEARTBEAT_INTERVAL_S = 1.0
_SYSTEM_ID = 254
"""Not 255: an autopilot would count those heartbeats as its ground station's, and miss that link's loss."""
_MESSAGE_INTERVALS_US = {"GLOBAL_POSITION_INT": 100_000, "ATTITUDE": 100_000, "GPS_RAW_INT": 1_000_000} | {
    GIMBAL_MESSAGES[0]: 100_000
}


class MavlinkLink:
    """Receives telemetry from `address` (see `parse_address`), stamped with `clock`."""

    def __init__(self, address: str, clock: Callable[[], float] = monotonic) -> None:
        self._name, self._address, self._clock = address, parse_address(address), clock
        self._decoder, self._telemetry = MavlinkDecoder(address), MavlinkTelemetry()
        dialect = self._decoder.dialect
        self._encoder = dialect.MAVLink(None, _SYSTEM_ID, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        try:
            transport = Transport(self._address)
        except (OSError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{address}: cannot open the MAVLink connection ({error}); check the address"
            ) from None
        self._autopilot: tuple[int, int] | None = None
        self._receive_times: dict[str, float] = {}
        self._lock, self._stop_event = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(transport,), name="mavlink", daemon=True)
        self._thread.start()

    def interpolate_pose(
        self, time: float, shape: tuple[int, ...], mount: Sequence[float] | None, fov: float | None
    ) -> Pose | None:
        """Return `FlightLog.interpolate_pose` at `time` on the link's clock."""
        with self._lock:
            return self._telemetry.flight_log.interpolate_pose(time, shape, mount, fov)

    def close(self) -> None:
        """Stop the thread and close the connection."""
        self._stop_event.set()
        self._thread.join(5 * _RECONNECT_INTERVAL_S)

    def _run(self, transport: Transport | None) -> None:
        while not self._stop_event.is_set():
            with suppress(OSError):  # the provider reports the outage, as it does for a silent link
                transport = transport or Transport(self._address)
                self._receive_messages(transport)
            if transport is not None:
                transport.close()
            transport = None
            self._stop_event.wait(_RECONNECT_INTERVAL_S)
        if transport is not None:
            transport.close()

    def _receive_messages(self, transport: Transport) -> None:
        buffer, heartbeat_time = b"", -math.inf
        while not self._stop_event.is_set():
            if (now := self._clock()) - heartbeat_time >= _HEARTBEAT_INTERVAL_S:
                heartbeat_time = now
                self._send_requests(transport, now)
                with self._lock:
                    self._telemetry.discard_before(now - HISTORY_S)
            buffer += transport.read(_POLL_INTERVAL_S)
            now, messages = self._clock(), list(self._decoder.iterate_messages(buffer))
            buffer = buffer[messages[-1][1] if messages else 0 :][-MAX_PACKET_SIZE:]
            with self._lock:
                for _, _, message in messages:
                    self._telemetry.add_message(now, message)
                    self._receive_times[message.get_type()] = now
                    if (
                        message.get_type() == "HEARTBEAT"
                        and message.autopilot != self._decoder.dialect.MAV_AUTOPILOT_INVALID
                    ):
                        self._autopilot = message.get_srcSystem(), message.get_srcComponent()

    def _send_requests(self, transport: Transport, now: float) -> None:
        """Send a heartbeat. ArduPilot streams nothing until asked, so request the messages if they are absent."""
        dialect, encoder = self._decoder.dialect, self._encoder
        messages = [
            encoder.heartbeat_encode(
                dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID, 0, 0, 0
            )
        ]
        last_time = min(
            self._receive_times.get(kind, -math.inf) for kind in ("GLOBAL_POSITION_INT", "ATTITUDE")
        )
        if self._autopilot and now - last_time > _HEARTBEAT_INTERVAL_S:
            for kind, interval_us in _MESSAGE_INTERVALS_US.items():
                parameters = getattr(dialect, f"MAVLINK_MSG_ID_{kind}"), interval_us, 0, 0, 0, 0, 0
                command = *self._autopilot, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0, *parameters
                messages.append(encoder.command_long_encode(*command))
        for message in messages:
            transport.write(message.pack(encoder))
            encoder.seq = (encoder.seq + 1) % 256
