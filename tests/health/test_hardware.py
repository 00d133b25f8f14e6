import os

import pytest

from irsight.boards.sensors import SensorReading, Sensors
from irsight.health.hardware import check_cameras, check_processor

CPU = "sys/devices/system/cpu"
THERMAL = "sys/class/thermal"
FIRMWARE = "sys/devices/platform/soc/soc:firmware/get_throttled"
VCGENCMD = "#!/bin/sh\necho throttled="
PI = {
    "proc/device-tree/model": "Raspberry Pi 4 Model B\0",
    f"{CPU}/online": "0-3",
    f"{CPU}/present": "0-3",
    f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpu0/cpufreq/scaling_cur_freq": "1800000",
    f"{THERMAL}/thermal_zone0/type": "cpu-thermal",
    f"{THERMAL}/thermal_zone0/temp": "51500",
    FIRMWARE: "0",
    "bin/vcgencmd": VCGENCMD + "0x0",
}


@pytest.fixture
def create_sensors(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def create(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
            (tmp_path / name).chmod(0o755)
        return Sensors(tmp_path)

    return create


def test_a_healthy_pi(create_sensors):
    sensors = create_sensors(PI)
    assert sensors.get_machine_name() == "Raspberry Pi 4 Model B"
    assert sensors.read() == SensorReading(1800, 51.5, [], [])
    assert {check.status for check in check_processor(sensors)} == {"ok"}


def test_a_machine_without_sensors_is_reported_as_unknown(create_sensors):
    assert {check.status for check in check_processor(create_sensors({}))} == {"unknown"}


@pytest.mark.parametrize(
    ("change", "name", "status", "remedy"),
    [
        ({"bin/vcgencmd": VCGENCMD + "0x50005"}, "throttling", "failed", "power supply"),
        ({"bin/vcgencmd": VCGENCMD + "0x10000"}, "throttling", "warning", "power supply"),
        ({"bin/vcgencmd": VCGENCMD + "0x80008"}, "throttling", "failed", "heat sink"),
        ({f"{THERMAL}/thermal_zone0/temp": "72000"}, "temperature", "warning", "heat sink"),
        ({f"{THERMAL}/thermal_zone0/temp": "83000"}, "temperature", "failed", "heat sink"),
        ({f"{CPU}/online": "0-1"}, "cores", "warning", "nvpmodel"),
        ({f"{CPU}/cpu0/cpufreq/scaling_governor": "ondemand"}, "governor", "warning", "performance"),
    ],
)
def test_each_fault_has_a_remedy(create_sensors, change, name, status, remedy):
    (fault,) = (check for check in check_processor(create_sensors(PI | change)) if check.status != "ok")
    assert (fault.name, fault.status) == (name, status) and remedy in fault.remedy


def test_flags_since_boot_come_only_from_vcgencmd(create_sensors):
    reading = create_sensors({FIRMWARE: "50001"}).read()
    assert (reading.throttling, reading.throttled_since_boot) == (["under-voltage"], None)
    reading = create_sensors({FIRMWARE: "0", "bin/vcgencmd": VCGENCMD + "0x20004"}).read()
    assert (reading.throttling, reading.throttled_since_boot) == (["throttled"], ["frequency capped"])


def test_a_jetson_is_read_by_zone_type_and_inactive_zones_are_not_read(create_sensors, tmp_path):
    zones = [
        ("PMIC-Die", "100000"),
        ("CPU-therm", "44000"),
        ("cpu1-thermal", "-256000"),
        ("cpu2-thermal", ""),
    ]
    files = {
        f"{THERMAL}/thermal_zone{number}/{name}": text
        for number, zone in enumerate(zones)
        for name, text in zip(("type", "temp"), zone, strict=True)
    }
    sensors = create_sensors(
        files
        | {
            f"{THERMAL}/thermal_zone4/type": "cv0-thermal",
            f"{THERMAL}/cooling_device0/type": "cpufreq-cpu0",
            f"{THERMAL}/cooling_device0/cur_state": "2",
            "bin/nvpmodel": "#!/bin/sh\necho 'NV Power Mode: 15W'; echo 0",
        }
    )
    os.mkfifo(tmp_path / THERMAL / "thermal_zone4/temp")  # reading it would hang
    assert sensors.read() == SensorReading(None, 44, ["throttled"], None)
    assert sensors.get_power_mode() == "15W"


def test_camera_permissions(create_sensors, tmp_path, monkeypatch):
    create_sensors({"sys/class/video4linux/video10/name": "bcm2835-codec"})
    assert [check.status for check in check_cameras(tmp_path)] == ["warning"]
    create_sensors({"sys/class/video4linux/video0/device/bInterfaceClass": "0e", "dev/video0": ""})
    assert [check.status for check in check_cameras(tmp_path)] == ["ok"]
    monkeypatch.setattr(os, "access", lambda *_: False)
    (check,) = check_cameras(tmp_path)
    assert check.status == "failed" and "usermod -aG video" in check.remedy
