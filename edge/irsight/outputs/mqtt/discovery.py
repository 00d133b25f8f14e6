"""Home Assistant's MQTT discovery: the entities of one camera and their configuration messages."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from irsight import __version__
from irsight.outputs.base import Region

DISCOVERY_PREFIX = "homeassistant"


def create_identifier(*names: str) -> str:
    """Join names into a valid topic level and object id. Different names give different identifiers."""
    if all(re.fullmatch("[a-z0-9]+(_[a-z0-9]+)*", name) for name in names):
        return "-".join(names)
    text = "-".join(re.sub("[^a-z0-9]+", "_", name.lower()).strip("_") for name in names)
    return f"{text}_{hashlib.sha256(ascii(names).encode()).hexdigest()[:6]}"


@dataclass(frozen=True)
class CountKey:
    """The targets of one class that are in view, are in a zone, or have crossed a line in one direction."""

    label: str
    rule: str | None = None
    direction: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.rule, self.label, self.direction)))


class Discovery:
    """The topics and discovery messages of the camera that publishes under `topic`."""

    def __init__(self, topic: str, classes: Sequence[str], regions: Sequence[Region]) -> None:
        self.snapshot_topic, self.receiving_topic = f"{topic}/snapshot", f"{topic}/receiving"
        self._topic = topic
        self._node_id = create_identifier(*topic.split("/"))
        keys = [CountKey(label) for label in classes]
        for region in regions:
            directions = getattr(region, "directions", [None])
            labels = [label for label in classes if not region.classes or label.casefold() in region.classes]
            keys += [CountKey(label, region.name, direction) for label in labels for direction in directions]
        self.count_topics = {each: f"{topic}/count/{create_identifier(*each.names)}" for each in keys}

    @property
    def config_filter(self) -> str:
        """The topic filter that matches all of this camera's discovery messages."""
        return f"{DISCOVERY_PREFIX}/+/{self._node_id}/+/config"

    def create_messages(self) -> dict[str, str]:
        """Return the JSON payload of each discovery topic."""
        image = {"name": "Last snapshot", "image_topic": self.snapshot_topic, "content_type": "image/jpeg"}
        messages = [self._create_message("image", "snapshot", image)]
        for key, topic in self.count_topics.items():
            name, identifier = " ".join(key.names), create_identifier(*key.names)
            count = {
                "name": f"{name} {'crossings' if key.direction else 'count'}",
                "state_topic": topic,
                "state_class": "total_increasing" if key.direction else "measurement",
                "icon": "mdi:counter",
            }
            messages.append(self._create_message("sensor", f"{identifier}-count", count))
            if key.direction is None:
                occupancy = {
                    "name": f"{name} occupancy",
                    "state_topic": self._get_occupancy_topic(key),
                    "device_class": "occupancy",
                }
                messages.append(self._create_message("binary_sensor", f"{identifier}-occupancy", occupancy))
        return dict(messages)

    def create_states(self, key: CountKey, count: int) -> dict[str, str]:
        """Return the payload of each state topic of `key`."""
        states = {self.count_topics[key]: str(count)}
        if key.direction is None:
            states[self._get_occupancy_topic(key)] = "ON" if count else "OFF"
        return states

    def _get_occupancy_topic(self, key: CountKey) -> str:
        return f"{self._topic}/occupancy/{create_identifier(*key.names)}"

    def _create_message(self, component: str, object_id: str, config: dict[str, Any]) -> tuple[str, str]:
        common = {
            "unique_id": f"irsight-{self._node_id}-{object_id}",
            "availability": [{"topic": f"{self._topic}/status"}, {"topic": self.receiving_topic}],
            "availability_mode": "all",
            "device": {
                "identifiers": [f"irsight-{self._node_id}"],
                "name": self._topic.rpartition("/")[2],
                "model": "irsight",
                "sw_version": __version__,
            },
            "origin": {"name": "irsight", "sw_version": __version__},
        }
        return f"{DISCOVERY_PREFIX}/{component}/{self._node_id}/{object_id}/config", json.dumps(
            config | common
        )
