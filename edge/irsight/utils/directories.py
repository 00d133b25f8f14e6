"""Directory traversal, with one sort order and one set of ignore rules for every reader."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from irsight.core.errors import InputError

_IGNORED_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
_DIGITS = re.compile(r"(\d+)")


def get_natural_sort_key(name: str) -> tuple[list[int | str], str]:
    """Return a key that sorts `frame2` before `Frame10`."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def convert_os_error(path: str | os.PathLike[str], error: OSError) -> InputError:
    """Return the `InputError` that reports a failure to read `path`."""
    remedy = "check its permissions" if isinstance(error, PermissionError) else "check the path"
    return InputError(f"{os.fspath(path)}: {(error.strerror or str(error)).lower()}; {remedy}")


def list_directory(directory: str | os.PathLike[str]) -> tuple[list[Path], list[Path]]:
    """Return the subdirectories and the files of `directory`, each in natural order.

    Hidden entries and file manager metadata are omitted. An unreadable directory raises `InputError`.
    """
    try:
        with os.scandir(directory) as scan:
            entries = [e for e in scan if not e.name.startswith(".") and e.name.lower() not in _IGNORED_NAMES]
    except OSError as error:
        raise convert_os_error(directory, error) from None
    subdirectories: list[Path] = []
    files: list[Path] = []
    for entry in sorted(entries, key=lambda entry: get_natural_sort_key(entry.name)):
        # `DirEntry.is_dir` raises on a link that cannot be resolved.
        is_directory = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
        (subdirectories if is_directory else files).append(Path(directory, entry.name))
    return subdirectories, files


def walk_directory(root: str | os.PathLike[str]) -> Iterator[tuple[Path, list[Path], list[Path]]]:
    """Yield (directory, subdirectories, files) from `root` down, as `list_directory` lists them.

    As with `os.walk`, the caller may remove subdirectories to skip them. Links are followed, and each real
    directory is visited once.
    """
    pending, visited = [Path(root)], set()
    while pending:
        directory = pending.pop()
        if (real_path := os.path.realpath(directory)) not in visited:
            visited.add(real_path)
            subdirectories, files = list_directory(directory)
            yield directory, subdirectories, files
            pending += reversed(subdirectories)


def find_files(
    root: str | os.PathLike[str], suffixes: Collection[str] | None = None, *, recursive: bool = True
) -> list[Path]:
    """Return the files below `root` whose lower-case extension is in `suffixes` (None matches all).

    A directory's own files precede those of its subdirectories, which `recursive=False` omits.
    """
    groups = (files for _, _, files in walk_directory(root)) if recursive else [list_directory(root)[1]]
    return [path for files in groups for path in files if suffixes is None or path.suffix.lower() in suffixes]
