import json
import re
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from irsight.outputs.mqtt.discovery import Discovery
from irsight.outputs.mqtt.home_assistant import HomeAssistantPublisher
from irsight.rules import Line, Zone
from tests.outputs.servers import find_free_port, run_mosquitto, subscribe_to_all
from tests.support.runs import (
    create_event,
    create_result,
    create_target,
    run_lines,
    wait_until,
    write_raw_clip,
)

TRIANGLE = ((0, 0), (9, 0), (9, 9))
# TOPIC_MATCHER in homeassistant/components/mqtt/discovery.py.
CONFIG_TOPIC = re.compile(r"homeassistant/\w+/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")


class FakePublisher:
    def __init__(self):
        self.broker = SimpleNamespace(topic="yard")
        self.connection = SimpleNamespace(subscribe=lambda *_: None)
        self.retained = {}
        self.is_receiving = True

    def set_retained(self, payloads):
        self.retained |= payloads


def test_any_names_give_valid_and_distinct_topics():
    names = ["a b", "a_b", "A B", "a-b", "a/#+", "门", "窗", "{{ 1 }}"]
    regions = [Zone(name, TRIANGLE) for name in names]
    messages = Discovery("irsight/my pi", ["b", "a_b", "狐"], regions).create_messages()
    assert len(messages) == 1 + 2 * 3 * (len(names) + 1) and all(map(CONFIG_TOPIC.fullmatch, messages))
    configs = [json.loads(each) for each in messages.values()]
    assert len({each["unique_id"] for each in configs}) == len(configs)
    assert len({each.get("state_topic") for each in configs}) == len(configs)


def test_states_follow_events_labels_and_the_camera():
    publisher = FakePublisher()
    regions = [Zone("pen", TRIANGLE), Line("gate", ((5, 0), (5, 9)), classes="fox")]
    output, states = HomeAssistantPublisher(publisher, ["fox", "cat"], regions), publisher.retained
    output.write(create_result(0))
    assert (states["yard/occupancy/pen-fox"], states["yard/count/gate-fox-left"]) == ("OFF", "0")
    assert "yard/count/gate-cat-left" not in states and states["yard/receiving"] == "online"

    events = [create_event(1), create_event(2), create_event(1, "enter", rule="pen")]
    events.append(create_event(2, "cross", rule="gate", direction="left"))
    output.write(create_result(1, [create_target(track=1), create_target(track=2)], events))
    assert [states[f"yard/count/{name}"] for name in ("fox", "pen-fox", "gate-fox-left")] == ["2", "1", "1"]

    output.write(create_result(2, [create_target(track=1, label="cat")]))
    assert (states["yard/occupancy/pen-fox"], states["yard/occupancy/pen-cat"]) == ("OFF", "ON")

    output.write_final_events(
        create_result(2, events=[create_event(1, "exit", rule="pen"), create_event(1, "end")])
    )
    assert [states[f"yard/count/{name}"] for name in ("fox", "cat", "pen-cat")] == ["1", "0", "0"]

    publisher.is_receiving = False
    output.handle_idle()
    assert states["yard/receiving"] == "offline"


def test_a_run_is_discovered_and_obsolete_entities_are_removed(tmp_path):
    pytest.importorskip("paho.mqtt.client")
    port = find_free_port()
    options = *write_raw_clip(tmp_path), "--mqtt", f"127.0.0.1:{port}/yard", "--home-assistant"
    with run_mosquitto(tmp_path, port):
        run_lines(tmp_path, *options, "--line", "gate=30,0,30,60")
        with subscribe_to_all(port) as messages:  # A late subscriber gets everything, as it is retained.
            wait_until(lambda: len(messages) == 5 + 7)
            configs = {topic: json.loads(each[0]) for topic, each in messages.items() if "/config" in topic}
            crossing_topic = "homeassistant/sensor/yard/gate-hotspot-right-count/config"
            assert messages[configs[crossing_topic]["state_topic"]] == [b"1"]
            assert [messages[each["topic"]] for each in configs[crossing_topic]["availability"]] == [
                [b"offline"],
                [b"online"],
            ]
            (jpeg,) = messages[configs["homeassistant/image/yard/snapshot/config"]["image_topic"]]
            assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (502, 640, 3)

            run_lines(tmp_path, *options)
            wait_until(lambda: messages[crossing_topic][-1] == b"")
