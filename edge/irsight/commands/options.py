"""The bridge between argparse and the typed configuration of `irsight.app.config`."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from irsight.app.config.cameras import build_camera_configs
from irsight.app.config.file import ConfigFile, read_config_file
from irsight.app.config.option import Config, Option, format_flag, list_groups
from irsight.app.config.parsers import parse_path
from irsight.core.errors import InputError
from irsight.utils.text import suggest_name

# The prefix keeps options apart from a command's plain arguments of the same name.
_PREFIX = "option:"


def add_options(
    parser: ArgumentParser,
    *config_types: type,
    only: Collection[str] | None = None,
    exclude: Collection[str] = (),
    short_flags: Mapping[str, str] | None = None,
) -> None:
    """Add the flags of `config_types`. `only`, `exclude` and the keys of `short_flags` are field names."""
    for config_type in config_types:
        for group_type, options in list_groups(config_type):
            names = [name for name in options if name not in exclude and (only is None or name in only)]
            if names:
                group = parser.add_argument_group((group_type.__doc__ or "").partition("\n")[0].rstrip("."))
            for name in names:
                short_flag = (short_flags or {}).get(name, options[name].short_flag)
                _add_option(group, name, replace(options[name], short_flag=short_flag))


def add_config_argument(parser: ArgumentParser) -> None:
    """Add `--config FILE.toml` and `--camera NAME`, as `arguments.config` and `arguments.camera`."""
    parser.add_argument(
        "--config",
        type=parse_path,
        metavar="FILE.toml",
        help="read options from a file, under their long names; the command line takes precedence",
    )
    parser.add_argument("--camera", metavar="NAME", help="use only this [[camera]] table of the file")


def load_configs(config_type: type[Config], arguments: Namespace) -> list[Config]:
    """Return one configuration per selected camera, from the `--config` file and the flags."""
    flags = {
        name.removeprefix(_PREFIX): value
        for name, value in vars(arguments).items()
        if name.startswith(_PREFIX) and value is not None
    }
    path, camera = getattr(arguments, "config", None), getattr(arguments, "camera", None)
    file = read_config_file(path, config_type) if path else ConfigFile({}, {})
    if camera is not None and camera not in file.cameras:
        hint = suggest_name(camera, file.cameras, "give --config a file with a [[camera]] table of that name")
        raise InputError(f"--camera {camera}: no such camera; {hint}")
    if camera is None and len(file.cameras) > 1 and "source" in flags:
        raise InputError(f"{path}: each camera has its own source; omit SOURCE, or add --camera NAME")
    configs = build_camera_configs(config_type, file, flags)
    return configs if camera is None else [configs[list(file.cameras).index(camera)]]


def load_config(config_type: type[Config], arguments: Namespace) -> Config:
    """Like `load_configs`, for commands that read one source."""
    config, *other_configs = load_configs(config_type, arguments)
    if other_configs:
        raise InputError(f"{arguments.config}: has several cameras; select one with --camera NAME")
    return config


def _add_option(group: Any, name: str, option: Option) -> None:
    settings: dict[str, Any] = {"help": option.help.replace("%", "%%")}
    if option.metavar is None:
        settings["action"] = BooleanOptionalAction if option.negatable else "store_true"
    else:
        settings |= {"metavar": option.metavar, "type": option.parse}
    if option.positional:
        group.add_argument(_PREFIX + name, nargs="?", **settings)
        return
    if option.repeated:
        settings["action"] = "append"
    if option.implicit_value:
        settings |= {"nargs": "?", "const": option.implicit_value}
    flags = filter(None, (option.short_flag, format_flag(name)))
    group.add_argument(*flags, dest=_PREFIX + name, default=SUPPRESS, **settings)
