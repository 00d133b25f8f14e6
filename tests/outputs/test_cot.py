import socket
from xml.etree import ElementTree

import pytest

from irsight.core.errors import InputError
from irsight.outputs import cot
from irsight.outputs.cot import CotSender
from tests.outputs.test_maps import PRINTABLE_LABEL, create_results, write_results
from tests.support.runs import wait_until


def create_receiver(kind):
    receiver = socket.socket(type=kind)
    receiver.bind(("127.0.0.1", 0))
    receiver.settimeout(60)
    return receiver


def test_udp_events_keep_one_uid_per_target():
    with create_receiver(socket.SOCK_DGRAM) as receiver:
        assert not write_results(
            CotSender(f"udp://127.0.0.1:{receiver.getsockname()[1]}"), create_results()
        ).failed
        first, update, car = (ElementTree.fromstring(receiver.recv(9999)) for _ in range(3))
    assert first.get("uid") == update.get("uid") != car.get("uid")
    assert (first.get("version"), first.get("type"), car.get("type")) == ("2.0", "a-u-G", "a-u-G-E-V")
    assert first.get("time") == first.get("start") < first.get("stale")
    assert [float(first.find("point").get(name)) for name in ("lat", "lon", "ce")] == [46.5001, 8.0002, 8]
    assert first.find("detail/contact").get("callsign") == f"{PRINTABLE_LABEL} 1"


def test_tcp_sends_pending_targets_when_the_server_returns(monkeypatch, caplog):
    monkeypatch.setattr(cot, "SEND_INTERVAL_S", 0)
    with create_receiver(socket.SOCK_STREAM) as server:
        sender, results = CotSender(f"tcp://127.0.0.1:{server.getsockname()[1]}"), create_results()
        sender.write(results[0])
        wait_until(lambda: "retrying" in caplog.text)
        server.listen()
        with server.accept()[0] as connection:
            assert b"46.5001" in connection.recv(9999)
        assert not write_results(sender, results[2:]).failed
        with server.accept()[0] as connection:
            assert b'callsign="car 2"' in connection.recv(9999)


def test_undelivered_targets_fail_the_output():
    with create_receiver(socket.SOCK_STREAM) as closed:
        assert write_results(CotSender(f"tcp://127.0.0.1:{closed.getsockname()[1]}"), create_results()).failed


@pytest.mark.parametrize(
    "url", ["127.0.0.1:6969", "udp://127.0.0.1", "tls://127.0.0.1:8089", "tcp://127.0.0.1:x"]
)
def test_invalid_addresses_are_rejected(url):
    with pytest.raises(InputError, match="udp://HOST:PORT"):
        CotSender(url)
