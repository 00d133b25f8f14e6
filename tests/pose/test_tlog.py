import math

import pytest

from irsight.core.errors import InputError
from tests.fakes.drone_files import Autopilot, write_tlog

START = 1_779_000_000
AUTOPILOT = Autopilot()


@pytest.fixture
def write_flight(tmp_path):
    """Return a function that logs 10 s of northward flight, heading east, with more packets per second."""

    def write(get_packets=lambda second: [], autopilot=AUTOPILOT):
        packets = [
            (START + second, packet)
            for second in range(10)
            for packet in (
                *get_packets(second),
                autopilot.encode_position(46.5 + second * 1e-4, 8),
                autopilot.encode_attitude(90, -10),
            )
        ]
        return write_tlog(tmp_path / "flight.tlog", packets)

    return write


@pytest.mark.parametrize("version", [1, 2])
def test_airframe_attitude_is_composed_with_the_mount(write_flight, read_poses, version):
    (pose,) = read_poses(
        write_flight(autopilot=Autopilot(version=version)), [2], mount=(0, -90, 0), pose_offset=0.5
    )
    assert (pose.lat, pose.lon, pose.height_m, pose.utc) == pytest.approx(
        (46.50025, 8, 60, START + 2.5), abs=1e-7
    )
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((90, -100, 0), abs=1e-4)


def test_without_gimbal_or_mount_the_camera_pitch_is_unknown(write_flight, read_poses):
    (pose,) = read_poses(write_flight())
    assert (round(pose.yaw), pose.pitch) == (90, None)


def create_quaternion(yaw, pitch):
    cy, sy, cp, sp = (f(math.radians(angle) / 2) for angle in (yaw, pitch) for f in (math.cos, math.sin))
    return [cy * cp, -sy * sp, cy * sp, sy * cp]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (("mount_status", 0, 0, -6000, 0, 2000), (110, -60)),
        (("mount_orientation", 0, 0, -60, 20), (110, -60)),
        (
            ("gimbal_device_attitude_status", 0, 0, 0, 32 | 16, create_quaternion(20, -60), 0, 0, 0, 0),
            (110, -60),
        ),
        (("gimbal_device_attitude_status", 0, 0, 0, 16, create_quaternion(20, -60), 0, 0, 0, 0), (20, -60)),
        (("gimbal_device_attitude_status", 0, 0, 0, 64, create_quaternion(20, -90), 0, 0, 0, 0), (20, -90)),
    ],
)
def test_gimbal_replaces_the_mount(write_flight, read_poses, message, expected):
    (pose,) = read_poses(write_flight(lambda second: [AUTOPILOT.encode(*message)]), [3], mount=(0, 0, 0))
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((*expected, 0), abs=1e-3)


def test_stale_gimbal_gives_no_attitude(write_flight, read_poses):
    path = write_flight(lambda second: [AUTOPILOT.encode("mount_status", 0, 0, -6000, 0, 0)] * (second < 3))
    assert [pose.pitch for pose in read_poses(path, [1, 6], mount=(0, -90, 0))] == [-60, None]


def test_loss_of_fix_gives_no_pose(write_flight, read_poses):
    path = write_flight(
        lambda second: [AUTOPILOT.encode("gps_raw_int", 0, 1 if second in (4, 5) else 3, *[0] * 8)]
    )
    assert [pose is not None for pose in read_poses(path, [3, 4, 5.5, 6])] == [True, False, False, True]


def test_other_systems_and_corrupt_packets_are_skipped(write_flight, read_poses, caplog):
    corrupt = bytearray(AUTOPILOT.encode_position(1, 2))
    corrupt[15] ^= 1
    path = write_flight(
        lambda second: [corrupt, b"\xfe\xff\xfd", Autopilot(2).encode_position(3, 4)] * (second > 0)
    )
    path.write_bytes(path.read_bytes()[:-5])
    assert [pose.lat for pose in read_poses(path, range(10))] == pytest.approx(
        [46.5 + i * 1e-4 for i in range(10)]
    )
    assert "truncated" in caplog.text


def test_log_without_a_fix_is_reported(tmp_path, read_poses, caplog):
    assert read_poses(write_tlog(tmp_path / "bench.tlog", [(START, AUTOPILOT.encode_position(0, 0))])) == [
        None
    ]
    assert "no GPS fix" in caplog.text


@pytest.mark.parametrize("content", [b"", b"not a log" * 9])
def test_other_content_is_rejected(tmp_path, read_poses, content):
    (tmp_path / "flight.tlog").write_bytes(content)
    with pytest.raises(InputError, match="no MAVLink telemetry"):
        read_poses(tmp_path / "flight.tlog")
