import re
import shutil
import subprocess

import pytest

from irsight.app.config import RunConfig
from irsight.app.config.cameras import build_camera_configs
from irsight.app.config.file import read_config_file
from irsight.utils import resources

DEPLOY = resources.ROOT / "deploy"
THERMAL_CAMERA_IDS = ["09cb:4007", "1e4e:0100", "0bda:5830"]
WEBCAM_ID = "046d:0825"


def find_program(name):
    return shutil.which(name) or pytest.skip(f"install {name}")


def test_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "irsight.service"
    # systemd requires the program to exist.
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/irsight/current/bin/irsight", "/bin/sh"))
    verified = subprocess.run(
        [find_program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture
def run_udev(unshare_prefix, tmp_path):
    """Applies the rules to a fake camera's USB device, or with `index` to its video node, and returns the log."""

    def run(usb_id, index=None):
        vendor, product = usb_id.split(":")
        usb_device = tmp_path / "devices/usb1/1-1"
        node = usb_device / "1-1:1.0/video4linux/video0"
        usb_files = {"uevent": "DEVTYPE=usb_device", "idVendor": vendor, "idProduct": product}
        for directory, subsystem, files in (
            (usb_device, "bus/usb", usb_files | {"power/autosuspend_delay_ms": 2000}),
            (node, "class/video4linux", {"uevent": "MAJOR=81\nMINOR=0\nDEVNAME=video0", "index": index}),
        ):
            (directory / "power").mkdir(parents=True)
            (directory / "subsystem").symlink_to(f"/sys/{subsystem}")
            for name, text in files.items():
                (directory / name).write_text(f"{text}\n")
        # udev gets the fake /sys, and a private /dev and /run.
        script = """mount --rbind "$0" /sys && mount -t tmpfs none /dev && mount -t tmpfs none /run &&
            mkdir -p /run/udev/rules.d && cp "$1" /run/udev/rules.d &&
            SYSTEMD_DEVICE_VERIFY_SYSFS=0 "$2" test "$3" 2>&1"""
        device = f"/sys/{(usb_device if index is None else node).relative_to(tmp_path)}"
        arguments = [tmp_path, DEPLOY / "70-irsight.rules", find_program("udevadm"), device]
        log = subprocess.check_output([*unshare_prefix, "sh", "-c", script, *arguments], text=True)
        assert not re.search(r"(?i)irsight\.rules.*(invalid|ignoring)", log)
        return log

    return run


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("usb_id", [*THERMAL_CAMERA_IDS, WEBCAM_ID])
def test_udev_links_only_a_thermal_cameras_capture_node(run_udev, usb_id, index):
    is_linked = bool(re.search(r"DEVLINKS=.*/dev/irsight-camera", run_udev(usb_id, index)))
    assert is_linked == (usb_id != WEBCAM_ID and index == 0)


@pytest.mark.parametrize("usb_id", [*THERMAL_CAMERA_IDS, WEBCAM_ID])
def test_udev_gives_a_thermal_camera_a_negative_autosuspend_delay(run_udev, usb_id):
    is_set = bool(re.search(r"irsight\.rules.*autosuspend_delay_ms.*-1", run_udev(usb_id)))
    assert is_set == (usb_id != WEBCAM_ID)


def test_scripts_pass_shellcheck():
    scripts = [*DEPLOY.glob("*.sh"), *resources.ROOT.glob(".ci/*")]
    subprocess.run([find_program("shellcheck"), *scripts], check=True)


def test_template_is_valid_with_its_examples_uncommented(tmp_path):
    path = tmp_path / "irsight.toml"
    path.write_text(re.sub(r"(?m)^# (?=[\w-]+ = )", "", (DEPLOY / path.name).read_text()))
    (config,) = build_camera_configs(RunConfig, read_config_file(path, RunConfig))
    assert config.pipeline.budget_ms == 40
    assert config.outputs.events.name == "events.jsonl" and config.outputs.out is None
    assert (
        f'SYMLINK+="{config.source.source.removeprefix("/dev/")}"'
        in (DEPLOY / "70-irsight.rules").read_text()
    )
