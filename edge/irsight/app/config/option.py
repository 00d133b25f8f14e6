"""The declaration of options, and the construction of a configuration from their values.

A configuration is a frozen dataclass. A field made by `option` is an option: `min_size` is the flag
`--min-size` and the TOML key `min-size`. A field whose type is another such dataclass is a group of options.
The first line of a group's docstring is its heading in the help text.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeVar

from irsight.core.errors import InputError

Config = TypeVar("Config")


@dataclass(frozen=True, slots=True)
class Option:
    """How one option is written and parsed."""

    help: str
    metavar: str | None = None
    """The value's placeholder in the help text. None declares a boolean switch."""
    parse: Callable[[str], Any] = str
    """Converts the text of a value. Raises `ArgumentTypeError` or `ValueError`."""
    parse_table: Callable[[dict[str, Any]], Any] | None = None
    """Converts a TOML table, for options that accept one."""
    short_flag: str | None = None
    positional: bool = False
    negatable: bool = False
    """The switch has three states: true, false (`--no-NAME`) and None."""
    implicit_value: str | None = None
    """The value of the flag when it is given without one."""
    repeated: bool = False
    """The value is a tuple. Items from the file and from the command line are concatenated."""
    requires: str | None = None
    """The field name of an option without which this one has no effect."""
    per_camera: Callable[[Any, str, int], Any] | None = None
    """Derives a camera's own value from one that all cameras share, its name and its index."""


def option(help: str, metavar: str | None = None, parse: Callable[[str], Any] = str, **settings: Any) -> Any:
    """Declare a dataclass field as an option. `settings` are `default` and the other fields of `Option`.

    The default is False for a switch, an empty tuple for a repeated option, and None otherwise.
    """
    is_switch = metavar is None and not settings.get("negatable")
    default = settings.pop("default", False if is_switch else () if settings.get("repeated") else None)
    if isinstance(default, int | float) and not is_switch:
        help += f" (default: {default:g})"
    return field(default=default, metadata={"option": Option(help, metavar, parse, **settings)})


def format_flag(name: str) -> str:
    """Return the flag of a field name: `--min-size` for `min_size`."""
    return "--" + name.replace("_", "-")


def map_items(function: Callable[..., Any], value: Any, *arguments: Any) -> Any:
    """Apply `function(item, *arguments)` to an option's value, or to each item if the option is repeated."""
    if isinstance(value, tuple):
        return tuple(function(item, *arguments) for item in value)
    return function(value, *arguments)


def list_groups(config_type: Any) -> list[tuple[type, dict[str, Option]]]:
    """Return `config_type` and each group nested in it, each with its own options by field name."""
    options = {each.name: each.metadata["option"] for each in fields(config_type) if each.metadata}
    nested_types = [
        each.type for each in fields(config_type) if not each.metadata and is_dataclass(each.type)
    ]
    return [(config_type, options), *(group for each in nested_types for group in list_groups(each))]


def list_options(config_type: type) -> dict[str, Option]:
    """Return all options of `config_type`, those of nested groups included, by field name."""
    return {name: each for _, options in list_groups(config_type) for name, each in options.items()}


def build_config(config_type: type[Config], layers: Sequence[Mapping[str, Any]], **extras: Any) -> Config:
    """Build a configuration from mappings of field name to parsed value. Later layers take precedence.

    `extras` fill the fields that are not options, where `config_type` has them.
    """
    options = list_options(config_type)
    values: dict[str, Any] = {}
    for layer in layers:
        for name in layer.keys() & options.keys():
            values[name] = (*values.get(name, ()), *layer[name]) if options[name].repeated else layer[name]
    for name, each in options.items():
        if each.requires and values.get(name) and not values.get(each.requires):
            raise InputError(
                f"{format_flag(name)} has no effect without {format_flag(each.requires)}; add it"
            )
    return _instantiate_group(config_type, values | extras)


def _instantiate_group(config_type: Any, values: Mapping[str, Any]) -> Any:
    arguments = {}
    for each in fields(config_type):
        if not each.metadata and is_dataclass(each.type):
            arguments[each.name] = _instantiate_group(each.type, values)
        elif values.get(each.name) is not None:
            arguments[each.name] = values[each.name]
    return config_type(**arguments)
