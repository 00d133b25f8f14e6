"""Locate a compiled library. Its file name holds a hash of the sources that it was built from."""

import os
import sys
from pathlib import Path

from irsight.core.errors import InputError

_DIRECTORY = Path(__file__).parent
_SOURCE_ROOTS = [_DIRECTORY.parents[2] / name for name in ("edge", "export")]
_HOST_PACKAGE = _SOURCE_ROOTS[1] / "irsight_export"


def get_library_path(target: str) -> Path:
    """Return the path of the library for `target`, which may not exist yet.

    A checkout hashes its sources, so it never finds a stale library. An installed package reads no sources: it
    has the one library per target that was built into its wheel.
    """
    if not _is_checkout():
        return min(_DIRECTORY.glob(f"{target}.*.so"), default=_DIRECTORY / f"{target}.so")
    import hashlib  # here, because it costs an installed package 3 ms and 4 MB

    sources = [
        *(_HOST_PACKAGE / "kernels").rglob("*.py"),
        *(_HOST_PACKAGE / "compiler").glob("*.py"),
        *_DIRECTORY.glob("*abi.py"),
    ]
    digest = hashlib.sha1(b"".join(path.read_bytes() for path in sorted(sources, key=str)))
    return _DIRECTORY / f"{target}.{digest.hexdigest()[:16]}.so"


def resolve_library(target: str) -> Path:
    """Return the path of the library for `target`. A checkout first compiles it if it is missing."""
    path = get_library_path(target)
    if path.exists():
        return path
    if not _is_checkout():
        raise InputError(f"{path}: the compiled library is missing; install irsight again")
    import subprocess

    compiler = subprocess.run(
        [sys.executable, "-m", f"{_HOST_PACKAGE.name}.compiler", "--target", target],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*_SOURCE_ROOTS, *sys.path]))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )
    if compiler.returncode:
        raise InputError(f"{path}: the kernels did not compile; fix the error above, or run 'make setup'")
    return path


def _is_checkout() -> bool:
    return _DIRECTORY.parents[1] == _SOURCE_ROOTS[0] and (_HOST_PACKAGE / "kernels").is_dir()
