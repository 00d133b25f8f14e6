"""The configuration of each camera in a file that has `[[camera]]` tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irsight.app.config.file import ConfigFile
from irsight.app.config.option import Config, Option, build_config, list_options, map_items
from irsight.core.errors import InputError


def build_camera_configs(
    config_type: type[Config], file: ConfigFile, flags: Mapping[str, Any] | None = None
) -> list[Config]:
    """Return a configuration per `[[camera]]` table, or one configuration if the file has none.

    A camera's keys override the file's top-level keys, and `flags` override both.
    """
    flags = flags or {}
    if not file.cameras:
        return [build_config(config_type, [file.shared, flags])]
    configs, options = [], list_options(config_type)
    for index, (name, values) in enumerate(file.cameras.items()):
        shared, overrides = (_specialise_values(each, options, name, index) for each in (file.shared, flags))
        try:
            configs.append(build_config(config_type, [shared, values, overrides], camera=name))
        except InputError as error:
            raise InputError(f"camera {name!r}: {error}") from None
    return configs


def get_camera_file(path: Path, camera: str, _index: int) -> Path:
    """Return `video-gate.mp4` for `video.mp4`. Standard output and devices stay shared."""
    is_shared = str(path) == "-" or path.is_char_device()
    return path if is_shared else path.parent / f"{path.stem}-{camera}{path.suffix}"


def get_camera_directory(path: Path, camera: str, _index: int) -> Path:
    """Return a subdirectory named after the camera."""
    return path / camera


def get_camera_port(address: str, _camera: str, index: int) -> str:
    """Add `index` to the port of `[HOST:]PORT`. Port 0, which selects any free port, is unchanged."""
    host, separator, port = address.strip().rpartition(":")
    return f"{host}{separator}{int(port) + index}" if port.isdecimal() and int(port) else address


def _specialise_values(
    shared: Mapping[str, Any], options: Mapping[str, Option], camera: str, index: int
) -> dict[str, Any]:
    values = dict(shared)
    for name in shared.keys() & options.keys():
        if shared[name] and (derive := options[name].per_camera):
            values[name] = map_items(derive, shared[name], camera, index)
    return values
