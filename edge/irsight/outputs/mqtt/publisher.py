"""The MQTT output: events, a heartbeat and retained state."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping

from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.event_output import EventDelivery, EventOutput, EventRecord
from irsight.outputs.mqtt.broker import Broker
from irsight.outputs.mqtt.connection import RESPONSE_TIMEOUT_S, Connection
from irsight.outputs.serialisation import format_utc
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

HEARTBEAT_INTERVAL_S = 10.0
FRAME_TIMEOUT_S = 2.0
"""After this long without a frame, the camera counts as not receiving."""
_MAX_BACKLOG = 2000
"""The events of a live run that are kept while the broker is unreachable. The oldest are dropped first."""
_MAX_UNACKNOWLEDGED = 200

Payload = str | bytes | Callable[[], bytes]
"""A callable is evaluated on the background thread, and only when it is published."""


class MqttPublisher(EventOutput):
    """Connects and retries in the background, so an unreachable broker never delays the run."""

    def __init__(self, broker: Broker, delivery: EventDelivery, source_name: str = "") -> None:
        super().__init__(delivery)
        self.broker = broker
        self.connection = Connection(broker, broker.create_client_id(source_name))
        self.event_count = self.delivered_count = 0
        self._backlog: deque[EventRecord] = deque(maxlen=_MAX_BACKLOG if delivery.live else None)
        self._unacknowledged_ids: set[int] = set()
        self._retained: dict[str, Payload] = {}
        self._published: dict[str, Payload] = {}
        self._connection_count = 0
        self._latest_result: Result | None = None
        self._frame_count = self._dropped_count = 0
        self._frame_time = self._heartbeat_time = 0.0
        self._writer = BackgroundWriter(
            "mqtt", self._add_to_backlog, on_idle=self._publish_pending, on_finish=self._flush_and_close
        )

    @property
    def is_receiving(self) -> bool:
        return self._latest_result is not None and time.monotonic() - self._frame_time < FRAME_TIMEOUT_S

    def write(self, result: Result) -> None:
        self._frame_count += 1
        self._dropped_count += result.frame.dropped
        self._latest_result, self._frame_time = result, time.monotonic()
        super().write(result)

    def submit_record(self, record: EventRecord) -> None:
        self.event_count += 1
        self._writer.enqueue(record, _MAX_BACKLOG, block=not self._delivery.live)

    def set_retained(self, payloads: Mapping[str, Payload]) -> None:
        """Set the retained payloads of topics. The latest values are published, again on each connection."""
        self._retained.update(payloads)
        self._writer.enqueue(None, _MAX_BACKLOG)

    def close(self) -> None:
        self._writer.close(5.0 if self._delivery.live else 60.0)
        if lost_count := self.event_count - self.delivered_count:
            self.failed = True
            log.warning("%s: lost %s", self.broker, format_count(lost_count, "event"))

    def _add_to_backlog(self, record: EventRecord | None) -> None:
        if record:
            self._backlog.append(record)
        self._publish_pending()

    def _publish_pending(self) -> None:
        connection, client, topic = self.connection, self.connection.client, self.broker.topic
        connection.start()
        while connection.acknowledged_ids:
            message_id = connection.acknowledged_ids.popleft()
            self.delivered_count += message_id in self._unacknowledged_ids
            self._unacknowledged_ids.discard(message_id)
        if not (client.is_connected() and connection.connection_count):
            return
        if self._connection_count != connection.connection_count:
            # A restarted broker may have lost its retained messages.
            self._connection_count, self._published, self._heartbeat_time = (
                connection.connection_count,
                {},
                0.0,
            )
        for name, payload in self._retained.copy().items():
            if self._published.get(name) != payload:
                self._published[name] = payload
                client.publish(name, payload() if callable(payload) else payload, retain=True)
        # paho itself resends unacknowledged messages when it reconnects.
        while self._backlog and len(self._unacknowledged_ids) < _MAX_UNACKNOWLEDGED:
            text = self._backlog.popleft().wait_for_text()
            self._unacknowledged_ids.add(client.publish(f"{topic}/events", text, qos=1).mid)
        if time.monotonic() >= self._heartbeat_time:
            self._heartbeat_time = time.monotonic() + HEARTBEAT_INTERVAL_S
            client.publish(f"{topic}/heartbeat", self._serialise_heartbeat())

    def _serialise_heartbeat(self) -> str:
        result = self._latest_result if self.is_receiving else None
        return json.dumps(
            {
                "utc": format_utc(time.time()),
                "receiving": result is not None,
                "frames": self._frame_count,
                "dropped": self._dropped_count,
                "targets": len(result.targets) if result else None,
                "latency_ms": round(result.latency_ms, 3) if result else None,
            }
        )

    def _flush_and_close(self) -> None:
        connection = self.connection
        while self._frame_count:
            connection.state_changed.clear()
            self._publish_pending()
            if self.delivered_count == self.event_count and self._connection_count:
                break
            if connection.has_problem or not connection.state_changed.wait(RESPONSE_TIMEOUT_S):
                break
        connection.close()
