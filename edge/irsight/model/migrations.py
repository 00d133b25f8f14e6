"""Conversion of stored models to the current format."""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]


def _migrate_format_1(manifest: Manifest) -> None:
    """Format 2 stores the cascade's refiner among the finder's settings."""
    if "refiner" in manifest:
        manifest["finder"]["settings"]["refiner"] = manifest.pop("refiner")


_MIGRATIONS: dict[int, Callable[[Manifest], None]] = {1: _migrate_format_1}
"""Each function converts the format that is its key to the next one, in place."""
CURRENT_FORMAT = max(_MIGRATIONS) + 1


def migrate_manifest(manifest: Manifest) -> Manifest:
    """Convert `manifest` in place from any released format to `CURRENT_FORMAT`, and return it."""
    for version in range(manifest["format"], CURRENT_FORMAT):
        _MIGRATIONS[version](manifest)
    return manifest
