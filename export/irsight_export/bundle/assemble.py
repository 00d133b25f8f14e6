"""Assembly of a bundle's directory."""

import hashlib
import logging
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from irsight.boards.profile import Board
from irsight.core.errors import InputError
from irsight.health.self_test import write_self_test
from irsight.utils import resources
from irsight.utils.file_io import replace_atomically, write_atomically
from irsight_export.bundle.dependencies import check_alignment, download_wheels
from irsight_export.bundle.interpreter import write_python_archive
from irsight_export.bundle.runtime_wheel import write_runtime_wheel
from irsight_export.bundle.service_config import ServiceConfig

log = logging.getLogger(__name__)

_PRIVATE_MODE = 0o600


def write_bundle(
    output_directory: Path,
    board: Board,
    system_name: str,
    service: ServiceConfig,
    test_images: Sequence[np.ndarray],
    *,
    include_python: bool = True,
) -> None:
    """Write a bundle to a new or empty `output_directory`. Any exception leaves no file behind.

    Args:
        system_name: A key of `board.systems`.
        test_images: The self-test's consecutive frames.
        include_python: Whether to include an interpreter where the system's own is too old.
    """
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise InputError(f"{output_directory}: already exists; remove it, or name a new directory")
    system = board.systems[system_name]
    with replace_atomically(output_directory, directory=True) as directory:
        _write_service_files(directory, service)
        write_self_test(directory, test_images)
        manifest = {
            "target": f"{board.title} ({system.title})",
            "machine": "aarch64",
            "python": system.python,
            "glibc": system.glibc,
            "systems": ", ".join(f"{name}: Python {each.python}" for name, each in board.systems.items()),
            "config": "custom" if service.is_custom else "template",
        }
        lines = (f"{key}={value}\n" for key, value in manifest.items())
        (directory / "bundle.txt").write_text("".join(lines), encoding="utf-8")

        if system.carry_python and include_python:
            log.info("fetching Python %s, because the system's own is too old", system.python)
            write_python_archive(system, directory / "python.tar.gz")
        log.info("fetching wheels for Python %s and glibc %s", system.python, system.glibc)
        (directory / "wheels").mkdir()
        write_runtime_wheel(directory / "wheels")
        download_wheels(system, service.extras, directory / "wheels")
        # No library is aligned to less than the smallest page size.
        if board.page_size > 4096:
            for wheel_path in (directory / "wheels").iterdir():
                check_alignment(wheel_path, board.page_size)
        write_checksums(directory)


def _write_service_files(directory: Path, service: ServiceConfig) -> None:
    for name, model in service.models.items():
        model.save(directory / name)
    for name, path in service.files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(path, directory / name)
    for name in ("install.sh", "70-irsight.rules"):
        shutil.copyfile(resources.ROOT / "deploy" / name, directory / name)
    (directory / "install.sh").chmod(0o755)
    (directory / "irsight.service").write_text(_format_unit(service.serial_devices))
    write_atomically(directory / "irsight.toml", service.text.encode(), mode=_PRIVATE_MODE)


def _format_unit(serial_devices: Collection[str]) -> str:
    """Return the systemd unit, with access to `serial_devices`."""
    unit = (resources.ROOT / "deploy/irsight.service").read_text()
    for device in sorted(serial_devices):
        if not re.fullmatch(r"[\w/.:+-]+", device, re.ASCII):
            raise InputError(f"{device!r}: a systemd unit cannot name this device; use its /dev/tty* path")
        unit = unit.replace(
            "\n\n[Install]", f"\nSupplementaryGroups=dialout\nDeviceAllow={device} rw\n\n[Install]"
        )
    return unit


def write_checksums(directory: Path) -> None:
    """Write `SHA256SUMS` for `sha256sum --check`. It is private, as a password could be guessed from it."""
    checksums_path = directory / "SHA256SUMS"
    paths = [path for path in sorted(directory.rglob("*")) if path.is_file() and path != checksums_path]
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(directory)}\n" for path in paths
    ]
    write_atomically(checksums_path, "".join(lines).encode(), mode=_PRIVATE_MODE)
