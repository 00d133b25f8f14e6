"""The third-party wheels for one system, and the check that their libraries can load there."""

import io
import re
import zipfile
from collections.abc import Collection
from pathlib import Path

from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement

from irsight.boards.profile import System
from irsight.core.errors import InputError
from irsight_export.bundle.fetch import run_download
from irsight_export.bundle.runtime_wheel import get_distribution

_OLDEST_GLIBC_MINOR = 17
_LIBRARY_NAME = re.compile(r"\.so(\.\d+)*$")


def list_requirements(system: System, extras: Collection[str]) -> list[str]:
    """Return irsight's requirements with `extras`. Markers are evaluated here, as pip would use the host's."""
    environment = {
        "python_version": system.python,
        "python_full_version": f"{system.python}.0",
        "platform_machine": "aarch64",
    }
    return [
        f"{requirement.name}{requirement.specifier}"
        for requirement in map(Requirement, get_distribution().requires or [])
        if requirement.marker is None
        or any(requirement.marker.evaluate(environment | {"extra": extra}) for extra in ("", *extras))
    ]


def download_wheels(system: System, extras: Collection[str], directory: Path) -> None:
    """Download the newest compatible wheels into `directory`, and pip, which a stock system may lack."""
    glibc_minors = range(int(system.glibc.split(".")[1]), _OLDEST_GLIBC_MINOR - 1, -1)
    tags = [*(f"manylinux_2_{minor}" for minor in glibc_minors), "manylinux2014"]
    error = run_download(
        *("-m", "pip", "download", "--quiet", "--dest", str(directory), "--only-binary=:all:"),
        *("--implementation", "cp", "--python-version", system.python),
        *(f"--platform={tag}_aarch64" for tag in tags),
        *("pip", *list_requirements(system, extras)),
    )
    if error is not None:
        raise InputError(
            f"no wheels for Python {system.python} and glibc {system.glibc} ({error}); "
            "bundle needs pip and its package index on this machine"
        )


def check_alignment(wheel_path: Path, page_size: int) -> None:
    """Raise `InputError` if a shared library in the wheel has a segment aligned to less than `page_size` bytes."""
    with zipfile.ZipFile(wheel_path) as wheel:
        for name in filter(_LIBRARY_NAME.search, wheel.namelist()):
            library = ELFFile(io.BytesIO(wheel.read(name)))
            if any(segment["p_align"] < page_size for segment in library.iter_segments("PT_LOAD")):
                raise InputError(
                    f"{wheel_path.name}: {name} cannot load with {page_size // 1024}K pages; "
                    "choose another release of it with a PIP_CONSTRAINT file"
                )
