"""Board profiles: the TOML files in `profiles/`, or a user's own."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from irsight.core.errors import InputError
from irsight.utils import resources
from irsight.utils.toml_file import read_toml

_Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+\Z")]
_Positive = Annotated[float, Meta(gt=0, le=1e6)]

# Replaces msgspec's message for the keys that are validated by a regular expression.
_EXPECTED_VALUES = {
    "title": "one line of text in quotes",
    "python": 'a version from "3.10" to "3.14", in quotes',
    "glibc": 'a version from "2.27" up, in quotes',
    "emulated_core": 'a QEMU core, such as "cortex-a53"',
}


class System(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An operating system release, which determines the wheels in a bundle."""

    title: _Line
    python: Annotated[str, Meta(pattern=r"^3\.1[0-4]\Z")]
    glibc: Annotated[str, Meta(pattern=r"^2\.(2[7-9]|[3-9]\d)\Z")]
    carry_python: bool = False
    """The system's own Python is too old, so the bundle includes version `python`."""


class Board(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A target device and its supported systems."""

    title: _Line
    systems: Annotated[dict[_Line, System], Meta(min_length=1)]
    """The first entry is the default."""
    emulated_core: Annotated[str, Meta(pattern=r"^[\w-]+\Z")] = "cortex-a53"
    page_size: Literal[4096, 16384, 65536] = 4096
    dot_product: bool = False
    """The cores implement ARMv8.2 with the dot product extension."""
    clock_mhz: _Positive | None = None
    instructions_per_cycle: _Positive | None = None
    slowdown: Annotated[list[_Positive], Meta(min_length=1)] | None = None
    """Single-core times as multiples of a Zen 5 core's; an alternative to the two keys above."""

    def resolve_system_name(self, requested: str | None) -> str:
        """Return the key in `systems` for `requested` (`JetPack 6` is `jetpack6`), or the default for None."""
        for name in self.systems:
            if requested is None or _normalise_name(name) == _normalise_name(requested):
                return name
        raise InputError(f"{self.title} has no system {requested!r}; choose one of {', '.join(self.systems)}")


def list_board_names() -> list[str]:
    """Return the names of the built-in boards, sorted."""
    return sorted(path.stem for path in (resources.ROOT / "profiles").glob("*.toml"))


def load_board(name_or_path: str) -> Board:
    """Load a built-in board by name, ignoring case and separators, or a TOML file by path."""
    names = list_board_names()
    built_in = {_normalise_name(name): resources.ROOT / "profiles" / f"{name}.toml" for name in names}
    path = built_in.get(_normalise_name(name_or_path), Path(name_or_path))
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise InputError(
            f"unknown board {name_or_path!r}; choose one of {', '.join(names)}, or give a TOML file"
        )
    try:
        return msgspec.convert(read_toml(path, "board profile", 'title = "My board"'), Board)
    except msgspec.ValidationError as error:
        key = str(error).rstrip("`").rpartition(".")[2]
        if key in _EXPECTED_VALUES:
            raise InputError(f"{path}: {key} is invalid; give {_EXPECTED_VALUES[key]}") from None
        raise InputError(f"{path}: {error}; docs/boards.md lists the keys") from None


def _normalise_name(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
