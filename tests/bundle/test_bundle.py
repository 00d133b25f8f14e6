"""`irsight bundle`, without downloads. tests/deploy installs complete bundles."""

import filecmp
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from irsight import cli
from irsight.core.errors import InputError
from irsight.health.self_test import run_self_test
from irsight.model import Model
from irsight.utils.toml_file import read_toml
from irsight_export.bundle import assemble
from tests.finders.test_yolo import create_graph, save_graph

RELEASE = "/opt/irsight/current"
TWO_CAMERAS = """# The yard
mqtt = "mqtt://localhost/irsight?password=secret"
record = "/media/usb/recording"

[[camera]]
name = "gate"
source = "/dev/video0"
Model = "site.irs"

[[camera.line]]
name = "model"
points = [[10, 10], [10, 50]]

[[camera]]
name = "quay"
source = "rtsp://quay/stream"

[[camera]]
name = "pier"
source = "/dev/video2"
model = "site.irs"
"""


@pytest.fixture
def downloaded_extras(monkeypatch, tmp_path):
    """Replaces the download, and collects the extras that it is asked for."""
    extras = set()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(assemble, "download_wheels", lambda _system, names, _directory: extras.update(names))
    return extras


def run_bundle(*options, board="pi4"):
    return cli.main(["bundle", "--board", board, "-o", "bundle", *options])


def read_bundle_config():
    return read_toml(Path("bundle/irsight.toml"), "", "")


def test_checksums_cover_every_file_and_the_self_test_detects_a_change(downloaded_extras):
    source, bundle = 'rtsp://camera/é "a"\\\nmodel = "other"', Path("bundle")
    assert run_bundle("--source", source, "--model", "sea") == 0
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)
    files = [path for path in bundle.rglob("*") if path.is_file()]
    assert len((bundle / "SHA256SUMS").read_text().splitlines()) == len(files) - 1
    assert read_bundle_config()["source"] == source
    assert (bundle / "irsight.toml").stat().st_mode & 0o777 == 0o600
    assert "python=3.13\n" in (bundle / "bundle.txt").read_text() and downloaded_extras == {"mqtt"}

    assert re.match(r"1 model, 5 frames and [1-9]\d* candidates", run_self_test(bundle))
    expected = json.loads((bundle / "selftest/expected.json").read_text())
    expected["model.irs"]["untracked"][2][0]["score"] -= 0.01
    (bundle / "selftest/expected.json").write_text(json.dumps(expected))
    with pytest.raises(InputError, match=r"untracked\[2\]\[0\] score"):
        run_self_test(bundle)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_each_cameras_model_is_included_once(downloaded_extras, caplog, encoding, newline):
    Model.load("sea").save("site.irs")
    Path("yard.toml").write_text(TWO_CAMERAS, encoding, newline=newline)
    assert run_bundle("--config", "yard.toml") == 0
    config = read_bundle_config()
    gate, quay, pier = config["camera"]
    assert gate["Model"] == pier["model"] == f"{RELEASE}/model-2.irs" and "model" not in quay
    assert config["model"] == f"{RELEASE}/model.irs" and config["events"] == "/var/log/irsight/events.jsonl"
    assert Model.load("bundle/model-2.irs").classes == Model.load("sea").classes
    assert Model.load("bundle/model.irs").classes == ("hotspot",)
    assert run_self_test(Path("bundle")).startswith("2 models")
    assert "# The yard" in Path("bundle/irsight.toml").read_text()
    assert "config=custom" in Path("bundle/bundle.txt").read_text()
    assert "cannot write record = /media/usb/recording" in caplog.text


def test_onnx_model_is_bundled_as_a_model_file(downloaded_extras):
    assert run_bundle("--model", str(save_graph(Path(), create_graph()))) == 0
    assert Model.load("bundle/model.irs").classes == ("person", "deer")
    expected = json.loads(Path("bundle/selftest/expected.json").read_text())
    assert expected == {"model.irs": {"top_scores": [pytest.approx(0.9)] * 5}}
    assert run_self_test(Path("bundle")).startswith("1 model")


def test_flags_override_the_file_and_the_source_defaults_to_the_camera(downloaded_extras):
    Path("a.toml").write_text('model = "absent.irs"\nout = "lines.jsonl"')
    assert run_bundle("--config", "a.toml", "--model", "hotspot") == 0
    assert read_bundle_config() == {
        "model": f"{RELEASE}/model.irs",
        "out": "lines.jsonl",
        "source": "/dev/irsight-camera",
    }


def test_geolocation_inputs_bring_their_extras_files_and_device(downloaded_extras):
    rasterio = pytest.importorskip("rasterio")
    transform = rasterio.Affine(0.001, 0, 10, 0, -0.001, 50)
    with rasterio.open("hills.tif", "w", "GTiff", 4, 4, 1, "EPSG:4326", transform, "float32") as terrain:
        terrain.write(np.full((1, 4, 4), 100, np.float32))
    Path("drone.toml").write_text('terrain = "hills.tif"\npose = "/dev/ttyACM0,115200"\nfov = 40')
    assert run_bundle("--config", "drone.toml") == 0
    assert downloaded_extras == {"mavlink", "mqtt", "terrain"}
    assert filecmp.cmp(read_bundle_config()["terrain"].replace(RELEASE, "bundle"), "hills.tif", shallow=False)
    assert "DeviceAllow=/dev/ttyACM0 rw" in Path("bundle/irsight.service").read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('model = "absent.irs"', "no such model"),
        ("modle = 1", "unknown key"),
        ('classes = "cow"', "not among"),
    ],
)
def test_configuration_that_the_service_would_reject_is_rejected(downloaded_extras, capsys, text, expected):
    Path("a.toml").write_text(text)
    assert run_bundle("--config", "a.toml") == 2
    assert expected in capsys.readouterr().err and os.listdir() == ["a.toml"]


def test_existing_directory_is_not_modified(downloaded_extras, capsys):
    Path("bundle").mkdir()
    Path("bundle/mine").write_text("keep")
    assert run_bundle("--model", "hotspot") == 2
    assert "already exists" in capsys.readouterr().err and os.listdir("bundle") == ["mine"]


def test_no_python_names_the_version_to_install(downloaded_extras, capsys):
    assert run_bundle("--model", "hotspot", "--no-python", board="jetson-nano") == 0
    assert "--python python3.11" in capsys.readouterr().out


def test_sigterm_stops_pip_and_leaves_no_file(tmp_path):
    for name in ("output", "temporary"):
        (tmp_path / name).mkdir()
    pid_path = tmp_path / "pid"
    (tmp_path / "pip.py").write_text(
        "import os, pathlib, tempfile, time\ntempfile.mkdtemp()\n"
        "pathlib.Path('new').write_text(str(os.getpid()))\nos.rename('new', 'pid')\ntime.sleep(600)"
    )
    command = [
        sys.executable,
        "-m",
        "irsight",
        "bundle",
        "--board",
        "pi4",
        "--model",
        "hotspot",
        "-o",
        "output/b",
    ]
    # `python -m pip` finds the fake in the working directory first.
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    ) as process:
        while not pid_path.exists() and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == 130
    assert not Path("/proc", pid_path.read_text()).exists()
    assert not [*(tmp_path / "output").iterdir(), *(tmp_path / "temporary").iterdir()]
