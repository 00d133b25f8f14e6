"""The real installer, on a minimal fake bundle, with this machine's Python."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from irsight.utils import resources
from irsight.utils.toml_file import read_toml
from irsight_export.bundle.assemble import write_checksums

PYTHON = os.path.realpath(sys.executable)
VERSION = "{}.{}".format(*sys.version_info)
UNZIPPING_PIP = """
import sys, sysconfig, zipfile
for wheel in (name for name in sys.argv if name.endswith(".whl")):
    zipfile.ZipFile(wheel).extractall(sysconfig.get_path("purelib"))
open(sys.prefix + "/bin/irsight", "w").close()
"""


def write_fake_bundle(directory, model, self_test_code=0, **overrides):
    (directory / "wheels").mkdir(parents=True)
    (directory / "selftest").mkdir()
    for name in ("install.sh", "irsight.service", "70-irsight.rules", "irsight.toml"):
        shutil.copy(resources.ROOT / "deploy" / name, directory)
    (directory / "model.irs").write_text(model)
    with zipfile.ZipFile(directory / "wheels/pip-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pip/__main__.py", UNZIPPING_PIP)
    with zipfile.ZipFile(directory / "wheels/irsight-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("irsight/__main__.py", f"raise SystemExit({self_test_code})")
    manifest = {
        "target": "A Board",
        "machine": platform.machine(),
        "python": VERSION,
        "glibc": "2.27",
    } | overrides
    (directory / "bundle.txt").write_text("".join(f"{key}={value}\n" for key, value in manifest.items()))
    write_checksums(directory)
    return directory


class Machine:
    def __init__(self, directory):
        self.directory, self.root, self.bin = directory, directory / 'my "root" & $x', directory / "bin"
        self.home = self.root / "opt/irsight"
        self.config = self.root / "etc/irsight/irsight.toml"
        self.bin.mkdir()
        self.prefix, self.options = [], ["--python", PYTHON, "--root", self.root]

    def add_program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def create_bundle(self, model, **settings):
        return write_fake_bundle(self.directory / f"bundle {model}", model, **settings)

    def install(self, bundle, *options, code=0):
        command = [*self.prefix, "sh", bundle / "install.sh", *self.options, *options]
        environment = os.environ | {"PATH": f"{self.bin}:{os.environ['PATH']}"}
        process = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert process.returncode == code, process.stderr
        return process.stdout + process.stderr

    def list_models(self):
        """Return the models of the current and the previous release, and assert that no other release exists."""
        links = [self.home / name for name in ("current", "previous") if (self.home / name).is_symlink()]
        assert len(list(self.home.glob("releases/*"))) == len(links)
        return [(link / "model.irs").read_text() for link in links]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.add_program("sync", "")
    return machine


def test_upgrade_repeat_roll_back_and_uninstall_keep_the_configuration(machine):
    one, two, three = map(machine.create_bundle, ("one", "two", "three"))
    machine.install(one)
    assert read_toml(machine.config, "", "")["model"] == f"{machine.home}/current/model.irs"
    assert machine.config.stat().st_mode & 0o777 == 0o600
    assert "no earlier release" in machine.install(one, "--rollback", code=2)
    machine.config.write_text("mine")

    machine.install(two)
    (machine.home / "current/model.irs").write_text("damaged")
    machine.install(two)
    assert machine.list_models() == ["two", "one"]
    machine.install(machine.home / "current", "--rollback")
    assert machine.list_models() == ["one", "two"]
    machine.install(three)
    assert machine.list_models() == ["three", "one"]

    for _ in range(2):
        machine.install(one, "--uninstall")
    assert [path for path in machine.root.rglob("*") if not path.is_dir()] == [machine.config]
    assert machine.config.read_text() == "mine"


def test_custom_configuration_replaces_the_installed_one_and_follows_rollback(machine):
    machine.install(machine.create_bundle("one"))
    machine.config.write_text("edited")
    custom = machine.create_bundle("two", config="custom")
    (custom / "irsight.toml").write_text("events = '/var/log/irsight/e.jsonl'")
    write_checksums(custom)
    assert "Replaced" in machine.install(custom)
    expected = {"events": f"{machine.root}/var/log/irsight/e.jsonl"}
    assert read_toml(machine.config, "", "") == expected
    assert "Keeping" in machine.install(custom)
    machine.install(custom, "--rollback")
    assert machine.config.read_text() == "edited"
    machine.install(custom, "--rollback")
    assert read_toml(machine.config, "", "") == expected

    machine.install(machine.create_bundle("three", config="custom"))
    assert "edited" in [path.read_text() for path in machine.config.parent.iterdir()]
    assert {path.stat().st_mode & 0o777 for path in machine.config.parent.iterdir()} == {0o600}
    assert not list(machine.home.glob("releases/*/irsight.toml"))


def test_a_failed_self_test_changes_nothing(machine):
    machine.install(machine.create_bundle("good"))
    assert "self-test failed" in machine.install(machine.create_bundle("bad", self_test_code=1), code=2)
    assert machine.list_models() == ["good"]


@pytest.mark.parametrize("corrupt", [Path.unlink, lambda path: path.write_text("truncated")])
def test_a_damaged_bundle_is_refused(machine, corrupt):
    bundle = machine.create_bundle("one")
    corrupt(bundle / "model.irs")
    message = machine.install(bundle, code=2)
    assert "damaged" in message and "model.irs" in message and message.count("\n") == 1
    assert not machine.root.exists()


def test_a_wheel_without_a_checksum_is_not_installed(machine):
    bundle = machine.create_bundle("one")
    (bundle / "wheels/stray-1-py3-none-any.whl").write_text("not a zip")
    machine.install(bundle)
    assert machine.list_models() == ["one"]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"python": "3.99"}, f"is Python {VERSION}, and this bundle needs 3.99"),
        ({"glibc": "2.99"}, "this bundle needs 2.99"),
        ({"machine": "other"}, "run the installer on the A Board"),
    ],
)
def test_the_wrong_system_is_named(machine, overrides, expected):
    assert expected in machine.install(machine.create_bundle("one", **overrides), code=2)
    assert not machine.home.exists()


def test_a_32_bit_system_is_named(machine):
    machine.add_program("getconf", "echo 32")
    assert "32-bit" in machine.install(machine.create_bundle("one"), code=2)


@pytest.fixture
def system(machine, unshare_prefix):
    """A system-wide install, into directorys mounted over the real ones in a namespace of the test's own."""
    directories = ("etc", "opt", "run", "usr/local/bin")
    if any(path.startswith(f"/{name}/") for name in directories for path in (PYTHON, str(machine.root))):
        pytest.skip("the test would hide its own Python")
    for name in (*directories, "run/systemd/system", "opt/python"):
        (machine.root / name).mkdir(parents=True)
    mounts = "".join(f'mount --bind "$0/{name}" /{name} && ' for name in directories)
    mounts += 'mount --rbind "$1" /opt/python && shift && exec "$@"'
    machine.prefix = [*unshare_prefix, "sh", "-c", mounts, machine.root, sys.base_prefix]
    machine.options = ["--python", f"/opt/python/bin/python{VERSION}"]
    for name in ("useradd", "chgrp", "udevadm"):
        machine.add_program(name, f'echo {name} "$@" >>/run/calls')
    machine.add_program(
        "systemctl",
        """echo systemctl "$@" >>/run/calls
        case $1 in
        is-active) test -e /run/active ;;
        start | restart) ! grep -q crashing /opt/irsight/current/model.irs && touch /run/active ;;
        esac""",
    )
    return machine


def test_the_service_is_started_and_a_release_that_does_not_start_is_rolled_back(system):
    calls = system.root / "run/calls"
    assert "The service is running" in system.install(system.create_bundle("one"))
    assert "useradd --system" in calls.read_text() and "systemctl enable" in calls.read_text()
    assert system.config.read_text() == (resources.ROOT / "deploy/irsight.toml").read_text()
    system.install(system.create_bundle("two"))
    assert system.config.stat().st_mode & 0o777 == 0o640
    system.config.write_text("edited")
    assert "was restored" in system.install(system.create_bundle("crashing", config="custom"), code=2)
    assert system.config.read_text() == "edited"
    assert system.list_models() == ["two", "one"]
    assert calls.read_text().count("systemctl enable") == 1
    system.install(system.home / "current", "--uninstall")
    assert "systemctl disable --quiet --now irsight" in calls.read_text()
    assert not system.home.exists()
