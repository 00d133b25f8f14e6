import json
import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from irsight import cli
from irsight_export.datasets.class_directories import ClassDirectories
from tests.support.runs import write_raw_clip


@pytest.fixture
def recorded_run(tmp_path, monkeypatch):
    """A recording and the snapshots of a room with a radiator and a walker."""
    monkeypatch.chdir(tmp_path)
    assert (
        cli.main(["run", *write_raw_clip(tmp_path), "--record", "recording", "--snapshots", "snapshots"]) == 0
    )


@pytest.mark.parametrize("source", ["recording", "snapshots"])
def test_marks_form_a_training_directory(recorded_run, tmp_path, source):
    command, opener = (
        [sys.executable, "-m", "irsight", "review", source, "--port", "0"],
        build_opener(ProxyHandler({})),
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                match[0] for line in process.stderr if (match := re.search(r"http://127.0.0.1:\d+/", line))
            )
            with opener.open(f"{url}groups") as response:
                groups = json.load(response)
            for group, mark in zip(groups, ("hotspot", "background"), strict=False):
                opener.open(f"{url}marks", json.dumps({"id": group["id"], "mark": mark}).encode()).close()
        finally:
            process.terminate()
        assert f"irsight train recogniser {source}-review --base hotspot" in process.stderr.read()
    assert process.returncode == 0 and 2 <= len(groups) <= 6
    assert ClassDirectories.find(tmp_path / f"{source}-review").classes == ("background", "hotspot")


def test_source_without_detections_is_reported(recorded_run, tmp_path, capsys):
    assert cli.main(["review", "recording", "--min-score", "1"]) == 2
    assert "detected nothing" in capsys.readouterr().err and not (tmp_path / "recording-review").exists()


def test_model_without_one_finder_is_rejected(recorded_run, capsys):
    assert cli.main(["review", "recording", "--model", "auto"]) == 2
    assert "needs one detector" in capsys.readouterr().err


def test_missing_model_of_the_snapshots_is_reported(recorded_run, tmp_path, capsys):
    for path in tmp_path.glob("snapshots/frames/*.json"):
        path.write_text(path.read_text().replace('"model": "hotspot"', '"model": "/opt/absent.irs"'))
    assert cli.main(["review", "snapshots"]) == 2
    assert "give --model" in capsys.readouterr().err
