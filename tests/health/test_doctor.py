import json
from importlib.metadata import EntryPoint

import pytest

from irsight import cli
from irsight.health import software
from irsight.health.self_test import find_differences
from irsight.utils import resources
from irsight.utils.toml_file import read_toml

TRAINING_PROBE = "irsight_export.commands.doctor:probe_training"


@pytest.fixture
def shadow_module(tmp_path, monkeypatch):
    """Replaces a module for the probes' child processes."""
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name, code: (tmp_path / f"{name}.py").write_text(code)


def run_doctor(capsys, expected_code):
    exit_code, checks = (
        cli.main(["doctor", "--software", "--json"]),
        json.loads(capsys.readouterr().out)["checks"],
    )
    assert exit_code == expected_code, [check for check in checks if check["status"] != "ok"]
    return {check["name"]: check for check in checks}


def test_every_probe_passes_on_this_install(capsys, monkeypatch):
    project = read_toml(resources.ROOT / "pyproject.toml", "", "")["project"]
    probes = project["entry-points"][software.PROBE_ENTRY_POINT_GROUP]
    assert set(probes) <= set(project["optional-dependencies"])
    monkeypatch.setattr(
        software, "entry_points", lambda group: [EntryPoint(*item, group) for item in probes.items()]
    )
    checks = run_doctor(capsys, 0)
    assert {check["status"] for check in checks.values()} == {"ok"} and set(checks) > set(probes)


def test_crash_on_import_is_reported(shadow_module, capsys):
    crash = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.kill(os.getpid(), 4)"
    shadow_module("onnxruntime", crash)
    checks = run_doctor(capsys, 1)
    assert {name: check["status"] for name, check in checks.items() if check["status"] != "ok"} == {
        "onnxruntime": "failed",
        "self-test": "unknown",
    }
    assert checks["onnxruntime"]["detail"] == "crashed: Illegal instruction"
    assert "nvpmodel" in checks["onnxruntime"]["remedy"]


@pytest.mark.parametrize(
    ("code", "expected_status"),
    [
        ("from os import removed_name", "failed"),
        ("import os.removed_module", "failed"),
        ("import absent", "unknown"),
    ],
)
def test_broken_extra_fails_and_absent_extra_does_not(shadow_module, code, expected_status):
    shadow_module("sklearn", code)
    assert software.check_extra("train", TRAINING_PROBE).status == expected_status


def test_results_may_differ_only_in_the_last_digits_of_scores():
    expected = {"features": "ab", "frames": [[{"label": "boat", "score": 0.5}]]}

    def compare(features="ab", **target):
        actual = {"features": features, "frames": [[{"label": "boat", "score": 0.5} | target]]}
        return list(find_differences(expected, actual))

    assert compare(score=0.5001) == []
    assert compare(score=0.51) == ["frames[0][0] score is 0.5100, expected 0.5000"]
    assert compare(score=float("nan")) and compare(label="buoy") and compare("ac")
    assert list(find_differences(expected, expected | {"frames": [[]]})) == [
        "frames[0] has 0 items, expected 1"
    ]
