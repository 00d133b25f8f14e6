"""The TOML configuration file: its keys are the long flags, and `[[camera]]` tables describe cameras."""

import re
from argparse import ArgumentTypeError
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

from irsight.app.config.option import Option, list_options
from irsight.core.errors import InputError
from irsight.utils.text import suggest_name
from irsight.utils.toml_file import read_toml

MAX_CAMERAS = 32
# A camera's name becomes part of file names, MQTT topics and Home Assistant identifiers.
_CAMERA_NAME = re.compile(r"\w[\w -]{0,39}")


@dataclass(frozen=True)
class ConfigFile:
    """Parsed option values, by field name."""

    shared: dict[str, Any]
    cameras: dict[str, dict[str, Any]]
    """The values of each `[[camera]]` table, by the camera's name."""


def read_config_file(path: Path, config_type: type) -> ConfigFile:
    """Read the options of `config_type` from `path`. Raises `InputError` with the key at fault."""
    table = read_toml(path, "configuration", 'model = "sky" and min-size = 4')
    options = list_options(config_type)
    try:
        camera_key = next((key for key in table if key.lower() == "camera"), "camera")
        cameras = _parse_cameras(table.pop(camera_key, []), options)
        return ConfigFile(_parse_options(table, options), cameras)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def normalise_keys(table: Mapping[str, Any], field_names: Collection[str], hint: str) -> dict[str, Any]:
    """Key `table` by field name, so that `min-size` and `Min_Size` are `min_size`.

    Raises `ValueError` for a repeated or unknown key. `hint` is the advice if no known key is similar.
    """
    keys: dict[str, str] = {}
    for key in table:
        name = key.lower().replace("-", "_")
        if name not in field_names:
            known_keys = [each.replace("_", "-") for each in field_names]
            raise ValueError(f"unknown key {key!r}; {suggest_name(key.lower(), known_keys, hint)}")
        if keys.setdefault(name, key) != key:
            raise ValueError(f"{keys[name]!r} and {key!r} are the same option; remove one")
    return {name: table[key] for name, key in keys.items()}


def _list_items(value: Any) -> list[Any]:
    """Return the items of a repeated key: `[[key]]` tables, `[key.NAME]` tables, an array, or one item."""
    if isinstance(value, dict) and value and all(isinstance(each, dict) for each in value.values()):
        return [{"name": name, **table} for name, table in value.items()]
    is_single = not isinstance(value, list) or (value and isinstance(value[0], int | float))
    return [value] if is_single else value


def _parse_cameras(value: Any, options: dict[str, Option]) -> dict[str, dict[str, Any]]:
    cameras: dict[str, dict[str, Any]] = {}
    for table in _list_items(value):
        name = table.pop("name", None) if isinstance(table, dict) else None
        if not isinstance(name, str) or not _CAMERA_NAME.fullmatch(name):
            raise ValueError(
                "each [[camera]] table needs a name of at most 40 letters, digits, spaces, '-' and '_', "
                f'such as name = "gate"; got {name!r}'
            )
        if name.casefold() in map(str.casefold, cameras):
            raise ValueError(f"two cameras are named {name!r}; rename one")
        try:
            cameras[name] = _parse_options(table, options)
        except ValueError as error:
            raise ValueError(f"camera {name!r}: {error}") from None
    if len(cameras) > MAX_CAMERAS:
        raise ValueError(f"has {len(cameras)} cameras, and the limit is {MAX_CAMERAS}; split the file")
    return cameras


def _parse_options(table: dict[str, Any], options: dict[str, Option]) -> dict[str, Any]:
    negations = {f"no_{name}": name for name, each in options.items() if each.negatable}
    if any(isinstance(value, dict) for value in table.values()):
        hint = "options go at the top of the file, with no [section] above them"
    else:
        hint = "the keys are the long options that --help lists"
    values = {}
    for name, value in normalise_keys(table, [*options, *negations, "camera"], hint).items():
        try:
            if name == "camera":
                raise ValueError("cameras cannot be nested")
            if name not in negations:
                values[name] = _parse_value(options[name], value)
            elif _parse_switch(value):
                values[negations[name]] = False
        except (ArgumentTypeError, ValueError) as error:
            raise ValueError(f"{name.replace('_', '-')}: {error}") from None
    return values


def _parse_switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false, without quotes")
    return value


def _parse_value(option: Option, value: Any) -> Any:
    if option.metavar is None:
        return _parse_switch(value)
    if option.repeated:
        return tuple(_parse_item(option, item) for item in _list_items(value))
    if value is False and not option.positional:
        return None  # It lets one camera turn off a shared option.
    return _parse_item(option, option.implicit_value if value is True else value)


def _parse_item(option: Option, value: Any) -> Any:
    if isinstance(value, dict) and option.parse_table:
        return option.parse_table(value)
    parts = value if isinstance(value, list) and "," in (option.metavar or "") else [value]
    if any(isinstance(part, bool) or not isinstance(part, str | int | float) for part in parts):
        raise ValueError(f"expected {option.metavar}, written as on the command line")
    text = ",".join(map(str, parts))
    return option.parse(expanduser(text) if text.startswith("~/") else text)
