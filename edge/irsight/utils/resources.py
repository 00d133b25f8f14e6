"""Package data from `deploy/` and `profiles/`, located in a wheel or in a checkout."""

from pathlib import Path

_PATTERNS = ("deploy/install.sh", "deploy/*irsight.*", "profiles/*.toml")
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_WHEEL_ROOT = _PACKAGE_DIRECTORY / "files"

ROOT = _WHEEL_ROOT if _WHEEL_ROOT.is_dir() else _PACKAGE_DIRECTORY.parents[1]
"""The directory that contains `deploy/` and `profiles/`."""


def list_wheel_entries() -> dict[str, Path]:
    """Map each data file's name in a wheel to its current path."""
    paths = (path for pattern in _PATTERNS for path in sorted(ROOT.glob(pattern)))
    return {f"{_PACKAGE_DIRECTORY.name}/{_WHEEL_ROOT.name}/{path.relative_to(ROOT)}": path for path in paths}
