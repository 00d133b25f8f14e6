"""Live MAVLink against mocks on loopback and on a pseudo-terminal, with a fake clock."""

import os
import select
import socket
from contextlib import closing

import pytest
from pymavlink.dialects.v20 import ardupilotmega

from irsight.core.errors import InputError
from irsight.pose import PoseOptions, PoseProvider
from irsight.pose.mavlink_transport import Address, parse_address
from tests.fakes.drone_files import Autopilot
from tests.pose.conftest import FRAME
from tests.support.runs import wait_until

AUTOPILOT = Autopilot()


class LiveSource:
    def __init__(self, address):
        self.time = 100.0
        self._provider = PoseProvider(PoseOptions(address, mount=(0, -90, 0)), lambda: self.time)
        self.close = self._provider.close

    def get_pose(self):
        return next(self._provider.attach(iter([FRAME]))).pose

    def wait_for_pose(self):
        return wait_until(lambda: (pose := self.get_pose()) and pose.pitch is not None and pose)


def encode_telemetry(lat, north_speed=0):
    return AUTOPILOT.encode_attitude(30) + AUTOPILOT.encode_position(lat, 8, north_speed=north_speed)


def create_socket(kind):
    channel = socket.socket(type=kind)
    channel.bind(("127.0.0.1", 0))
    channel.settimeout(60)
    return channel


def test_udp_link_is_lost_and_returns(caplog):
    with create_socket(socket.SOCK_DGRAM) as probe:
        address = probe.getsockname()
    with (
        closing(LiveSource(f"udp:127.0.0.1:{address[1]}")) as source,
        create_socket(socket.SOCK_DGRAM) as mock,
    ):
        assert source.get_pose() is None
        mock.sendto(b"\xfd\x40noise" + encode_telemetry(46.5, north_speed=10), address)
        pose = source.wait_for_pose()
        assert (pose.lat, pose.yaw, pose.pitch) == pytest.approx((46.5, 30, -90))
        source.time += 0.5
        assert source.get_pose().lat == pytest.approx(46.5 + 5 / 111_160, abs=1e-7)
        source.time += 5
        assert source.get_pose() is None and "the link is down" in caplog.text
        mock.sendto(encode_telemetry(46.6), address)
        assert source.wait_for_pose().lat == 46.6
        assert not select.select([mock], [], [], 0)[0], "a listening link must not send"


def test_tcp_link_reconnects():
    with create_socket(socket.SOCK_STREAM) as server:
        server.listen()
        with closing(LiveSource(f"tcp:127.0.0.1:{server.getsockname()[1]}")) as source:
            for lat in (46.5, 46.6):
                source.time += 10
                with server.accept()[0] as connection:
                    connection.sendall(encode_telemetry(lat))
                    assert source.wait_for_pose().lat == lat


def test_outgoing_udp_link_announces_itself_and_requests_streams():
    parser = ardupilotmega.MAVLink(None)
    with (
        create_socket(socket.SOCK_DGRAM) as mock,
        closing(LiveSource(f"udpout:127.0.0.1:{mock.getsockname()[1]}")) as source,
    ):
        packet, peer = mock.recvfrom(300)
        assert parser.decode(bytearray(packet)).get_type() == "HEARTBEAT"
        mock.sendto(AUTOPILOT.encode("heartbeat", 2, 3, 0, 0, 0), peer)
        requested_ids = set()
        while not {30, 33} <= requested_ids:
            source.time += 2
            requested_ids.add(getattr(parser.decode(bytearray(mock.recv(300))), "param1", None))
        mock.sendto(encode_telemetry(46.5), peer)
        assert source.wait_for_pose().lat == 46.5


def test_serial_link_reassembles_packets_and_reopens_the_device(tmp_path):
    device, source = tmp_path / "ttyACM0", None
    try:
        for lat in (46.5, 46.6):
            master, slave = os.openpty()
            device.unlink(missing_ok=True)
            device.symlink_to(os.ttyname(slave))
            source = source or LiveSource(f"{device},115200")
            source.time += 10
            assert select.select([master], [], [], 60)[0], "expected a heartbeat"
            for byte in encode_telemetry(lat):
                os.write(master, bytes([byte]))
            assert source.wait_for_pose().lat == lat
            os.close(master)
            os.close(slave)
    finally:
        source.close()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("udp:14550", Address("udpin", "127.0.0.1", 14550)),
        ("udpin://localhost:14550", Address("udpin", "localhost", 14550)),
        ("/dev/serial0", Address("serial", "/dev/serial0", 57600)),
        ("serial:/dev/ttyUSB0:921600", Address("serial", "/dev/ttyUSB0", 921600)),
    ],
)
def test_address_forms(text, expected):
    assert parse_address(text) == expected


def test_unusable_sources_are_rejected(tmp_path):
    for address in (
        "udp:127.0.0.1:99999",
        "flight",
        str(tmp_path / "missing.tlog"),
        str(tmp_path / "ttyUSB9"),
    ):
        with pytest.raises(InputError, match=address):
            PoseProvider(PoseOptions(address))
