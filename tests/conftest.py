import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from irsight.media.opencv import import_cv2
from irsight.native import kernels
from irsight.native.abi import CHECKED
from irsight.native.loader import get_host_target
from irsight_export.compiler import ARM_TARGETS, build, build_all

CHECKOUT = Path(__file__).parents[1]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import_cv2()  # FFmpeg reads its log level once, and some tests write videos before irsight opens any.

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--checked-kernels", action="store_true", help="check every index inside the kernels")


def pytest_configure(config):
    kernels.target = CHECKED if config.getoption("--checked-kernels") else get_host_target()
    build(kernels.target)  # A kernel that does not compile stops the run here, once.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Some tests log file names that are not UTF-8, which pytest-xdist cannot serialise."""
    report = yield
    report.sections = [(name, text.encode(errors="replace").decode()) for name, text in report.sections]
    return report


@pytest.fixture(scope="session")
def data_directory():
    if not os.environ.get("IRSIGHT_DATA"):
        pytest.skip("set IRSIGHT_DATA to a directory of the public data sets (docs/benchmarks.md)")
    return Path(os.environ["IRSIGHT_DATA"])


@pytest.fixture(scope="session")
def emulated_board():
    """The directory that deploy/emulated-board.sh sets up. Its `python` runs under QEMU."""
    directory = CHECKOUT / "build/board"
    stamp = directory / ".emulated-board"
    if not (stamp.exists() and stamp.read_text() and shutil.which("qemu-aarch64")):
        pytest.skip("no emulated board; install qemu-user and run deploy/emulated-board.sh")
    build_all(ARM_TARGETS)
    return directory


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, driven by Playwright."""
    from playwright.sync_api import expect, sync_playwright

    executable = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("install chromium")
    )
    expect.set_options(timeout=60_000)
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=flags) as app,
    ):
        yield app
