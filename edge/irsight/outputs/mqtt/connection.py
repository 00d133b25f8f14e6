"""A connection to an MQTT broker that reconnects indefinitely and maintains TOPIC/status."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from irsight.core.errors import InputError
from irsight.outputs.mqtt.broker import Broker

log = logging.getLogger(__name__)

_KEEPALIVE_S = 15
_RECONNECT_DELAYS_S = (1, 8)
RESPONSE_TIMEOUT_S = 2.0


class Connection:
    """Wraps paho's client. Its callbacks run on paho's network thread."""

    def __init__(self, broker: Broker, client_id: str) -> None:
        try:
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        except ImportError:
            raise InputError("--mqtt needs paho-mqtt 2; run: pip install 'paho-mqtt>=2'") from None

        self.connection_count = 0
        self.has_problem = False
        """The last attempt failed or the connection was lost, and that has been logged."""
        self.state_changed = threading.Event()
        self.acknowledged_ids: deque[int] = deque()
        """The ids of completed publications. One can arrive before `publish` has returned it."""
        self._broker, self._status_topic = broker, f"{broker.topic}/status"
        self._subscriptions: list[str] = []
        self._is_started = False
        self.client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set()
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(*_RECONNECT_DELAYS_S)
        tls_cause = ", or its certificate is not trusted" if broker.tls else ""
        client.on_connect = self._handle_connect
        client.on_connect_fail = lambda *_: self._report_problem(f"is unreachable{tls_cause}")
        client.on_disconnect = lambda *_: self._report_problem("has disconnected")
        client.on_publish = self._handle_acknowledgement
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)

    def subscribe(self, topic_filter: str, handle_message: Callable[[str, bytes], None]) -> None:
        """Call `handle_message(topic, payload)` for matching messages. Call this before `start`."""
        self._subscriptions.append(topic_filter)
        self.client.message_callback_add(topic_filter, lambda *a: handle_message(a[2].topic, a[2].payload))

    def start(self) -> None:
        """Start the network thread, which inherits the calling thread's priority. Idempotent."""
        if not self._is_started:
            self._is_started = True
            self.client.loop_start()

    def close(self) -> None:
        self.has_problem = True  # The disconnection that follows is not worth a warning.
        is_connected = self.client.is_connected()
        if is_connected:
            # A broker publishes the last will only when the connection breaks.
            with suppress(RuntimeError, ValueError):
                message = self.client.publish(self._status_topic, "offline", qos=1, retain=True)
                message.wait_for_publish(RESPONSE_TIMEOUT_S)
        self.client.disconnect()
        if is_connected:  # Otherwise the network thread may be blocked in a connection attempt.
            self.client.loop_stop()

    def _handle_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._report_problem(f"refuses the connection ({reason}); check the user and password")
            return
        client.publish(self._status_topic, "online", qos=1, retain=True)
        for topic_filter in self._subscriptions:
            client.subscribe(topic_filter)
        log.info("%s: connected, publishing under %s/", self._broker, self._broker.topic)
        self.has_problem = False
        self.connection_count += 1
        self.state_changed.set()

    def _handle_acknowledgement(self, _client: Any, _data: Any, message_id: int, *_: Any) -> None:
        self.acknowledged_ids.append(message_id)
        self.state_changed.set()

    def _report_problem(self, problem: str) -> None:
        if not self.has_problem:
            log.warning("%s %s; retrying in the background", self._broker, problem)
        self.has_problem = True
        self.state_changed.set()
