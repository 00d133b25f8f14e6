"""Occupancy, counts, the last snapshot and availability for Home Assistant."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from irsight.core.result import Result
from irsight.outputs.base import Output, Region
from irsight.outputs.best_frame import encode_annotated_image
from irsight.outputs.mqtt.discovery import CountKey, Discovery
from irsight.outputs.mqtt.publisher import MqttPublisher, Payload

_SNAPSHOT_INTERVAL_S = 1.0
"""The minimum interval between snapshots of new tracks. The events of zones and lines always update it."""


class HomeAssistantPublisher(Output):
    """Derives retained states from events, and publishes them through `publisher`."""

    def __init__(
        self, publisher: MqttPublisher, classes: Sequence[str], regions: Sequence[Region] = ()
    ) -> None:
        self._publisher, self._regions = publisher, regions
        self._discovery = Discovery(publisher.broker.topic, classes, regions)
        self._messages = self._discovery.create_messages()
        self._labels: dict[tuple[str | None, int | None], str] = {}
        """The label of each (zone, track) that is present. The zone None is the whole view."""
        self._counts: Counter[CountKey] = Counter()
        self._is_receiving: bool | None = None
        self._snapshot_time = -_SNAPSHOT_INTERVAL_S
        publisher.connection.subscribe(self._discovery.config_filter, self._remove_obsolete_entity)

    def write(self, result: Result) -> None:
        if not self._is_receiving:
            self._set_receiving(True)
        self.write_final_events(result)

    def handle_idle(self) -> None:
        if self._is_receiving is not False and not self._publisher.is_receiving:
            self._set_receiving(False)

    def write_final_events(self, result: Result) -> None:
        payloads: dict[str, Payload] = {}
        for event in result.events:
            if event.event == "cross":
                payloads |= self._add_count(CountKey(event.label, event.rule, event.direction), 1)
            elif event.event != "loiter":
                label = event.label if event.event in ("start", "enter") else None
                payloads |= self._set_label(event.rule, event.track, label)
        for target in result.targets:
            # A track's label can change as evidence accumulates.
            if self._labels.get((None, target.track), target.label) != target.label:
                for rule in [rule for rule, track in self._labels if track == target.track]:
                    payloads |= self._set_label(rule, target.track, target.label)
        if result.events and self._is_snapshot_due(result):
            self._snapshot_time = result.frame.time
            payloads[self._discovery.snapshot_topic] = partial(encode_annotated_image, result, self._regions)
        if payloads:
            self._publisher.set_retained(payloads)

    def _is_snapshot_due(self, result: Result) -> bool:
        has_elapsed = result.frame.time - self._snapshot_time >= _SNAPSHOT_INTERVAL_S
        event_types = ("enter", "loiter", "cross", "start") if has_elapsed else ("enter", "loiter", "cross")
        return any(event.event in event_types for event in result.events)

    def _set_receiving(self, is_receiving: bool) -> None:
        payloads: dict[str, Payload] = {}
        if self._is_receiving is None:
            payloads |= self._messages
            for key in self._discovery.count_topics:
                payloads |= self._add_count(key, 0)
        self._is_receiving = is_receiving
        payloads[self._discovery.receiving_topic] = "online" if is_receiving else "offline"
        self._publisher.set_retained(payloads)

    def _set_label(self, rule: str | None, track: int | None, label: str | None) -> dict[str, str]:
        """Record that a track is in a zone under `label`, or has left it. Return the changed states."""
        states: dict[str, str] = {}
        if (previous_label := self._labels.pop((rule, track), None)) is not None:
            states |= self._add_count(CountKey(previous_label, rule), -1)
        if label is not None:
            self._labels[rule, track] = label
            states |= self._add_count(CountKey(label, rule), 1)
        return states

    def _add_count(self, key: CountKey, change: int) -> dict[str, str]:
        self._counts[key] += change
        is_announced = key in self._discovery.count_topics
        return self._discovery.create_states(key, self._counts[key]) if is_announced else {}

    def _remove_obsolete_entity(self, topic: str, payload: bytes) -> None:
        """Delete the retained discovery message of a zone or class that is no longer configured."""
        if payload and topic not in self._messages:
            self._publisher.connection.client.publish(topic, b"", retain=True)
