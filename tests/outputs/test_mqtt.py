import json
import re
import select
import socket
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress

import pytest

from irsight.core.errors import InputError
from irsight.outputs.event_output import EventDelivery
from irsight.outputs.mqtt.broker import Broker
from irsight.outputs.mqtt.publisher import MqttPublisher
from tests.outputs.servers import find_free_port, reserve_closed_port, run_mosquitto, subscribe_to_all
from tests.support.runs import create_event, create_result, run_cli, run_lines, wait_until, write_raw_clip

pytest.importorskip("paho.mqtt.client")


@pytest.fixture
def port():
    return find_free_port()


def create_publisher(port):
    return MqttPublisher(Broker("127.0.0.1", port, "yard"), EventDelivery(live=True))


@contextmanager
def run_relay(broker_port):
    """Yield a port that relays to the broker, and the (client, broker) sockets of each connection.

    When a client's socket ends, the broker's stays open: the broker does not notice the loss of the link.
    """
    connections = []

    def forward(pair):
        with suppress(OSError, ValueError):
            while data := (source := select.select(pair, [], [])[0][0]).recv(4096):
                pair[1 - pair.index(source)].sendall(data)

    def accept_connections(server):
        with suppress(OSError):
            while True:
                connections.append((server.accept()[0], socket.create_connection(("127.0.0.1", broker_port))))
                threading.Thread(target=forward, args=connections[-1:], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept_connections, args=(server,), daemon=True).start()
        try:
            yield server.getsockname()[1], connections
        finally:
            server.shutdown(socket.SHUT_RDWR)
            for pair in connections:
                for each in pair:
                    each.close()


def test_urls_are_parsed():
    assert Broker.from_url("MQTTS://me:p%40ss@Hub/a/b/") == Broker("hub", 8883, "a/b", True, "me", "p@ss")
    assert Broker.from_url("hub:1884", "gate") == Broker("hub", 1884, f"irsight/{socket.gethostname()}/gate")


@pytest.mark.parametrize(
    "url",
    [
        "http://u:secret@h:80",
        "mqtt://u:secret@h:x",
        "mqtt://u:secret/x@h",
        "mqtt://u:12/secret@h",
        "u:secret@h/+",
    ],
)
def test_an_invalid_url_is_rejected_without_its_password(url):
    with pytest.raises(InputError) as error:
        Broker.from_url(url)
    assert "secret" not in str(error.value)


def test_the_client_id_is_portable_stable_and_unique_to_a_camera():
    ids = [Broker("hub", 1883, topic).create_client_id(source) for topic, source in ("a0", "a0", "a1", "b0")]
    assert ids[0] == ids[1] and len(set(ids)) == 3 and re.fullmatch("[0-9a-zA-Z]{1,23}", ids[0])


def test_a_run_publishes_every_event_of_its_lines(tmp_path, port, caplog):
    with run_mosquitto(tmp_path, port), subscribe_to_all(port) as messages:
        url = f"mqtt://me:secret@127.0.0.1:{port}/yard"
        lines = run_lines(tmp_path, *write_raw_clip(tmp_path), "--mqtt", url, "--line", "gate=30,0,30,60")
        wait_until(lambda: messages["yard/status"] == [b"online", b"offline"])
    expected = [
        each | {key: line[key] for key in ("frame", "source", "time")}
        for line in lines
        for each in line["events"]
    ]
    assert list(map(json.loads, messages["yard/events"])) == expected and len(expected) == 5
    assert "frames" in json.loads(messages["yard/heartbeat"][0]) and "secret" not in caplog.text


def test_events_survive_a_broker_restart(tmp_path, port, caplog):
    messages = defaultdict(list)
    with run_mosquitto(tmp_path, port), subscribe_to_all(port, messages):
        publisher = create_publisher(port)
        publisher.write(create_result(0, events=[create_event(1)]))
        wait_until(lambda: publisher.delivered_count and messages["yard/events"])
    wait_until(lambda: "has disconnected" in caplog.text)
    publisher.write(create_result(1, events=[create_event(2), create_event(3)]))
    with run_mosquitto(tmp_path, port), subscribe_to_all(port, messages):
        wait_until(lambda: {json.loads(each)["track"] for each in messages["yard/events"]} == {1, 2, 3})
        publisher.close()
    assert publisher.delivered_count == 3 and not publisher.failed


def test_the_last_will_of_a_lost_link_does_not_overwrite_online(tmp_path, port):
    with run_mosquitto(tmp_path, port), subscribe_to_all(port) as messages, run_relay(port) as relay:
        relay_port, connections = relay
        publisher = create_publisher(relay_port)
        publisher.write(create_result())
        wait_until(lambda: messages["yard/heartbeat"])
        connections[0][0].shutdown(socket.SHUT_RDWR)
        wait_until(lambda: messages["yard/status"].count(b"online") == 2)
        # This is what the expiry of the keep-alive does. The broker must have closed the connection already.
        with suppress(OSError):
            connections[0][1].shutdown(socket.SHUT_RDWR)
        publisher.write(create_result(1, events=[create_event()]))
        wait_until(lambda: messages["yard/events"])
        assert messages["yard/status"][-1] == b"online"
        connections[1][1].shutdown(socket.SHUT_RDWR)
        wait_until(lambda: messages["yard/status"][-1] == b"offline")
        publisher.close()


def test_a_refused_connection_is_explained(tmp_path, port, caplog):
    with run_mosquitto(tmp_path, port, allow_anonymous=False):
        publisher = create_publisher(port)
        publisher.write(create_result(0, events=[create_event()]))
        wait_until(lambda: "check the user and password" in caplog.text)
        publisher.close()
    assert publisher.failed and "lost 1 event" in caplog.text


def test_lost_events_give_exit_code_2(tmp_path, caplog):
    with reserve_closed_port() as port:
        assert run_cli("run", *write_raw_clip(tmp_path, 5), "--mqtt", f"127.0.0.1:{port}") == 2
    assert "lost 4 events" in caplog.text


def test_the_missing_extra_is_named(tmp_path, port, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    assert run_cli("run", *write_raw_clip(tmp_path, 2), "--mqtt", f"127.0.0.1:{port}") == 2
    assert "pip install" in capsys.readouterr().err
