"""The wheels and the Python archive."""

import struct
import tarfile
import zipfile

import pytest
from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

from irsight.boards.profile import System, load_board
from irsight.core.errors import InputError
from irsight_export.bundle.dependencies import check_alignment, list_requirements
from irsight_export.bundle.interpreter import pack_python
from irsight_export.bundle.runtime_wheel import write_runtime_wheel

ELF_MACHINE_AARCH64 = 183


def test_runtime_wheel_has_both_arm_libraries_and_no_training_code(tmp_path):
    path = write_runtime_wheel(tmp_path)
    check_alignment(path, 65536)
    with WheelFile(path) as wheel:
        contents = {name: wheel.read(name) for name in wheel.namelist()}  # verifies each hash in RECORD
    assert [data[18] for name, data in contents.items() if name.endswith(".so")] == [ELF_MACHINE_AARCH64] * 2
    assert all(name.startswith(("irsight/", "irsight-")) for name in contents)
    assert not any(b"irsight_export" in data for name, data in contents.items() if name.endswith(".txt"))
    assert {"irsight/files/profiles/pi4.toml", "irsight/outputs/preview/static/page.js"} < set(contents)


def test_library_aligned_to_4k_is_rejected_for_a_pi_5(tmp_path):
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQI6H", 3, 183, 1, 0, 64, 0, 0, 64, 56, 1, 64, 0, 0
    )
    with zipfile.ZipFile(tmp_path / "old.whl", "w") as wheel:
        wheel.writestr("lib/old.so.1", header + struct.pack("<I44xQ", 1, 4096))
    check_alignment(tmp_path / "old.whl", load_board("pi4").page_size)
    with pytest.raises(InputError, match=r"lib/old\.so\.1 cannot load with 16K pages"):
        check_alignment(tmp_path / "old.whl", load_board("pi5").page_size)


def test_requirements_follow_the_boards_python_and_the_extras():
    def get_requirements(python, *extras):
        return {
            each.name: each
            for each in map(Requirement, list_requirements(System("", python, "2.35"), extras))
        }

    base = get_requirements("3.13")
    assert {"numpy", "onnxruntime", "av"} < set(base) and not {"numba", "torch", "scikit-learn"} & set(base)
    assert set(get_requirements("3.10", "mqtt", "terrain")) - set(base) == {"tomli", "paho-mqtt", "rasterio"}
    assert not list(base["onnxruntime"].specifier.filter(["1.21.0", "1.22.0"]))


def test_carried_python_uses_the_systems_certificate_store(tmp_path):
    for name in ("ssl/cacert.pem", "ssl/cert.pem", "ssl/certs/a.pem", "include/Python.h", "bin/python3.11"):
        (tmp_path / "python" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "python" / name).touch()
    pack_python(tmp_path / "python", tmp_path / "python.tar.gz")
    with tarfile.open(tmp_path / "python.tar.gz") as archive:
        assert {member.name: member.linkname for member in archive if not member.isdir()} == {
            "python/bin/python3.11": "",
            "python/ssl/cert.pem": "/etc/ssl/certs/ca-certificates.crt",
            "python/ssl/certs": "/etc/ssl/certs",
        }
