"""irsight as users install it: outside the checkout, without constraints, and on the oldest supported Python."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from irsight.utils import resources
from irsight.utils.toml_file import read_toml
from tests.fakes import scenes
from tests.support import parity

pytestmark = pytest.mark.slow

IMPORT_ALL_MODULES = """
import irsight, pkgutil
for module in pkgutil.walk_packages(irsight.__path__, "irsight."):
    try:
        module.name.endswith("__main__") or __import__(module.name)
    except ModuleNotFoundError as error:
        assert error.name in ("pymavlink", "rasterio", "serial"), error
"""


def find_python(version):
    """Return an installed interpreter, from pyenv or the search path."""
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    python = next(pyenv_root.glob(f"versions/{version}.*/bin/python"), None) or shutil.which(
        f"python{version}"
    )
    return python or pytest.skip(f"install Python {version}")


def list_oldest_requirements():
    project = read_toml(resources.ROOT / "pyproject.toml", "", "")["project"]
    requirements = map(Requirement, project["dependencies"] + project["optional-dependencies"]["mqtt"])
    bounds = {
        each.name: Version(bound.version)
        for each in requirements
        for bound in each.specifier
        if bound.operator == ">="
    }
    return [f"{name}=={bound.major}.{bound.minor}.*" for name, bound in bounds.items()]


@pytest.fixture(scope="module")
def uv():
    search_path = f"{os.environ['PATH']}:{resources.ROOT / '.tools/uv/bin'}"
    return shutil.which("uv", path=search_path) or pytest.skip("run make setup, which installs uv")


@pytest.fixture(scope="module")
def wheel(uv, tmp_path_factory, clean_environment):
    directory = tmp_path_factory.mktemp("wheel")
    command = [uv, "build", "--quiet", "--wheel", "--python", sys.executable, "-o", directory, resources.ROOT]
    subprocess.run(command, env=clean_environment, check=True)
    return next(directory.glob("irsight-*.whl"))


@pytest.fixture
def install(uv, tmp_path, clean_environment):
    """Installs packages into a new environment, and returns a function that runs its `irsight`."""

    def run(*command):
        process = subprocess.run(
            command, env=clean_environment, cwd=tmp_path, stdout=subprocess.PIPE, text=True
        )
        assert process.returncode == 0, process.stdout
        return process.stdout

    def install(python, *packages):
        run(uv, "venv", "--quiet", "--python", python, "venv")
        run(uv, "pip", "install", "--quiet", "--python", "venv", *packages)
        return lambda *arguments: run("venv/bin/irsight", *arguments)

    return install


def test_wheel_trains_and_runs(install, wheel, tmp_path):
    irsight = install(sys.executable, f"{wheel}[train]")
    checks = {
        check["name"]: check["status"]
        for check in json.loads(irsight("doctor", "--software", "--json"))["checks"]
    }
    assert checks["self-test"] == checks["train"] == "ok"
    (tmp_path / "data").mkdir()
    scenes.write_yolo(tmp_path / "data", 20)
    irsight("train", "detector", "data", "--effort", "0.01", "-o", "model.irs")
    results = list(
        map(
            json.loads,
            irsight("run", "data/images", "--model", "model.irs").splitlines(),
        )
    )
    assert len(results) == 20 and any(result["targets"] for result in results)
    profile = json.loads(
        irsight("profile", "data/images", "--model", "model.irs", "--board", "pi4", "--json")
    )
    assert profile["estimate"]["board"] == "Raspberry Pi 4"


@pytest.mark.parametrize(("version", "pins"), [("3.10", list_oldest_requirements()), ("3.13", [])])
def test_runtime_works_on_an_older_python(
    version, pins, install, wheel, feature_case, model_cases, clean_environment, tmp_path
):
    irsight, python = install(find_python(version), f"{wheel}[mqtt]", *pins), tmp_path / "venv/bin/python"
    parity.assert_same_results(python, [feature_case, *model_cases], clean_environment)
    subprocess.run([python, "-c", IMPORT_ALL_MODULES], env=clean_environment, check=True)

    irsight("doctor", "--software")
    (tmp_path / "run.toml").write_text(
        'frames = 20\nrecord = "recording"\nvideo = "clip.mp4"\nsnapshots = "snapshots"\nbudget-ms = "none"'
    )
    last_line = irsight("run", "--config", "run.toml", "--picture", "best.png").splitlines()[-1]
    assert json.loads(last_line)["targets"]
    assert irsight("run", "recording", "--model", "sea").count("\n") > 1
    irsight("dataset", "recording", "-o", "frames")
    assert irsight("run", "frames/images")
    assert irsight("classify", "frames/images", "--model", "sea")
    profile = irsight("profile", "recording", "--board", "pi4", "--json", "--report", "profile.html")
    assert json.loads(profile)["estimate"]["board"] == "Raspberry Pi 4"
    assert "hotspot" in irsight("info")
