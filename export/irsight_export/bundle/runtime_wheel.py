"""Repacking of the installed runtime, without the training package, as a wheel for aarch64."""

from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

import irsight
from irsight.core.errors import InputError
from irsight.native.loader import resolve_library
from irsight.utils import resources
from irsight_export.compiler import ARM_TARGETS

WHEEL_TAG = "py3-none-manylinux_2_17_aarch64"
_EXCLUDED_SUFFIXES = (".pyc", ".so")


def get_distribution() -> Distribution:
    """Return the metadata of the installed irsight."""
    try:
        return distribution("irsight")
    except PackageNotFoundError:
        raise InputError("irsight is not installed; in its source directory, run: pip install .") from None


def write_runtime_wheel(directory: Path) -> Path:
    """Write the wheel into `directory`, and return its path."""
    # The package directory is traversed, because an editable install's metadata lists no source files.
    package = Path(irsight.__file__).parent
    paths = [path for path in package.rglob("*") if path.is_file() and path.suffix not in _EXCLUDED_SUFFIXES]
    paths += map(resolve_library, ARM_TARGETS)
    entries = {str(path.relative_to(package.parent)): path for path in sorted(paths)}
    contents = {name: path.read_bytes() for name, path in (entries | resources.list_wheel_entries()).items()}

    metadata = get_distribution()
    entry_points = (metadata.read_text("entry_points.txt") or "").splitlines(keepends=True)
    stem = f"irsight-{metadata.version}"
    for name, text in {
        "METADATA": metadata.read_text("METADATA") or "",
        "entry_points.txt": "".join(line for line in entry_points if "irsight_export" not in line),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: irsight\nRoot-Is-Purelib: false\nTag: {WHEEL_TAG}\n",
    }.items():
        contents[f"{stem}.dist-info/{name}"] = text.encode()

    wheel_path = directory / f"{stem}-{WHEEL_TAG}.whl"
    with WheelFile(wheel_path, "w") as wheel:
        for name, data in contents.items():
            wheel.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return wheel_path
