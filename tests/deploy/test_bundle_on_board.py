"""Complete bundles, installed without a network on the emulated board."""

import json
import re
import shutil
import subprocess
import zipfile
from importlib.metadata import PathDistribution, distributions

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from irsight import cli
from irsight.boards.profile import list_board_names, load_board
from irsight.simulator.ground_camera import GroundCamera, Walker
from irsight.utils import resources
from irsight_export.bundle.dependencies import download_wheels
from tests.outputs.servers import find_free_port, run_mosquitto, subscribe_to_all
from tests.support.runs import wait_until

pytestmark = pytest.mark.skipif(not any(distributions(name="irsight")), reason="irsight is not installed")

SYSTEMS = {name: system for board in list_board_names() for name, system in load_board(board).systems.items()}
# Makes this namespace's kernel run aarch64 programs through QEMU.
REGISTER_QEMU = r"""mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
printf %s ":arm:M:18:\xb7\x00::$(command -v qemu-aarch64):" >/proc/sys/fs/binfmt_misc/register && exec "$@"
"""
YARD_CONFIG = """
source = "/dev/video0"
model = "ground"
mqtt = "mqtt://127.0.0.1:{port}/yard"
home-assistant = true
snapshots = "/var/lib/irsight/snapshots"
# An emulated frame takes arbitrarily long.
budget-ms = "none"
stall-seconds = 600

[[line]]
name = "gate"
points = [[80, 0], [80, 120]]
classes = ["person"]
"""


def test_camera_to_home_assistant(emulated_board, unshare_prefix, clean_environment, tmp_path):
    python = next(emulated_board.glob("usr/bin/python3.*[0-9]")).name.removeprefix("python")
    systems = [name for name, system in load_board("pi4").systems.items() if system.python == python]
    port, bundle, root = find_free_port(), tmp_path / "bundle", tmp_path / "root"
    (tmp_path / "yard.toml").write_text(YARD_CONFIG.format(port=port))
    options = [
        "--os",
        (systems or pytest.skip("no such Raspberry Pi OS"))[0],
        "--config",
        tmp_path / "yard.toml",
    ]
    assert cli.main(["bundle", "--board", "pi4", *map(str, options), "-o", str(bundle)]) == 0

    environment = clean_environment | {"QEMU_CPU": "cortex-a72"}
    install = ["sh", bundle / "install.sh", "--root", root, "--python", emulated_board / "usr/bin/python3"]
    output = subprocess.check_output([*unshare_prefix, *install], env=environment, text=True)
    assert re.search(r"ok +self-test +1 model", output)
    shutil.rmtree(bundle)
    (packages,) = root.glob("opt/irsight/current/lib/*/site-packages")
    assert any(packages.glob("numpy/__pycache__/matlib.*.pyc")) and not (packages / "irsight_export").exists()

    camera = GroundCamera(0, [Walker(((0, 35, 100), (30, 125, 100)), height_px=48)], size=(160, 120))
    np.save(tmp_path / "frames.npy", [frame.image for frame in camera.generate_frames(30)])
    service = [
        root / "opt/irsight/current/bin/python",
        "-m",
        "tests.support.emulated_camera",
        tmp_path / "frames.npy",
    ]
    service += ["run", "--config", root / "etc/irsight/irsight.toml"]
    with run_mosquitto(tmp_path, port), subscribe_to_all(port) as messages:
        subprocess.run(service, cwd=resources.ROOT, env=environment, check=True, timeout=600)
        wait_until(lambda: messages["yard/status"][-1:] == [b"offline"])

    entities = [
        json.loads(messages[topic][-1]) for topic in messages if re.match("homeassistant/.*/config", topic)
    ]
    assert any("gate" in entity["name"].lower() for entity in entities)
    event = next(event for event in map(json.loads, messages["yard/events"]) if event["event"] == "cross")
    assert (event["rule"], event["direction"], event["label"]) == ("gate", "right", "person")
    assert (
        event["snapshot"].startswith(f"{root}/var/lib/irsight/snapshots/")
        and cv2.imread(event["snapshot"]).any()
    )
    (image_topic,) = (entity["image_topic"] for entity in entities if "image_topic" in entity)
    assert cv2.imdecode(np.frombuffer(messages[image_topic][-1], np.uint8), cv2.IMREAD_COLOR).any()
    assert '"cross"' in (root / "var/log/irsight/events.jsonl").read_text()


@pytest.mark.slow
def test_nano_bundle_runs_on_its_own_python(emulated_board, unshare_prefix, clean_environment, tmp_path):
    prefix, release = (
        [*unshare_prefix, "sh", "-c", REGISTER_QEMU, "sh"],
        tmp_path / "root/opt/irsight/current",
    )
    if subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("needs Linux 6.7 or later")
    assert (
        cli.main(["bundle", "--board", "jetson-nano", "--model", "sea", "-o", str(tmp_path / "bundle")]) == 0
    )
    environment = clean_environment | {"QEMU_LD_PREFIX": str(emulated_board), "QEMU_CPU": "cortex-a57"}
    subprocess.run(
        [*prefix, "sh", tmp_path / "bundle/install.sh", "--root", tmp_path / "root"],
        env=environment,
        check=True,
    )
    assert str((release / "python/ssl/cert.pem").readlink()) == "/etc/ssl/certs/ca-certificates.crt"

    # The emulated board's glibc is newer than the Nano's, so the libraries' required versions are checked.
    command = ["readelf", "--version-info", *release.rglob("*.so*")]
    versions = re.findall(
        r"Name: GLIBC_2\.(\d+)", subprocess.run(command, capture_output=True, text=True).stdout
    )
    assert 17 <= max(map(int, versions)) <= 27


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_each_system_gets_a_complete_set_of_wheels(name, tmp_path):
    download_wheels(SYSTEMS[name], ["mavlink", "mqtt"], tmp_path)
    wheels = {parse_wheel_filename(path.name)[0]: path for path in tmp_path.iterdir()}
    markers = {"python_version": SYSTEMS[name].python, "platform_machine": "aarch64", "extra": ""}
    assert "onnxruntime" in wheels
    for path in wheels.values():
        with zipfile.ZipFile(path) as wheel:
            (metadata,) = (item for item in zipfile.Path(wheel).iterdir() if item.name.endswith(".dist-info"))
            requirements = list(map(Requirement, PathDistribution(metadata).requires or []))
        for each in requirements:
            if each.marker is None or each.marker.evaluate(markers):
                assert parse_wheel_filename(wheels[canonicalize_name(each.name)].name)[1] in each.specifier
