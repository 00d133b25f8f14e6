"""The files that name a YOLO data set's classes and splits: Ultralytics' YAML, and plain class lists."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from irsight.core.errors import InputError
from irsight_export.datasets.discovery import (
    PairingKey,
    find_entries,
    find_top_directory,
    get_pairing_key,
    list_ancestors,
)
from irsight_export.datasets.text_files import ClassList, read_bytes, read_numbered_lines

logger = logging.getLogger(__name__)

YAML_SUFFIXES = (".yaml", ".yml")
_STANDARD_STEMS = ("data", "dataset")
_CLASS_LIST_PATTERNS = ("classes.txt", "*.names", "_darknet.labels")


@dataclass(frozen=True, eq=False)
class YoloConfig:
    """An Ultralytics data set file."""

    path: Path
    content: dict[str, Any]
    """With lower-case keys, and every scalar as a string."""
    names: dict[int, str]

    def get_name(self, number: int) -> str | None:
        """Return the name of class `number`, or None."""
        return self.names.get(number)

    @cached_property
    def root(self) -> Path:
        """The directory given by the key `path` if it exists here, and otherwise the file's own."""
        stated_root = self.path.parent / str(self.content.get("path", "")).replace("\\", "/")
        return Path(os.path.normpath(stated_root)) if os.path.isdir(stated_root) else self.path.parent

    @cached_property
    def splits(self) -> dict[PairingKey, str]:
        """The split of each listed directory or image, by pairing key."""
        splits = {}
        # Before a data set is split, one directory is often listed for every split. It counts as `train`.
        for split in ("test", "val", "train"):
            entries = self.content.get(split) or []
            for entry in entries if isinstance(entries, list) else [entries]:
                if not isinstance(entry, str):
                    raise InputError(f"{self.path}: {split!r} is not a path or a list of paths; correct it")
                path = Path(os.path.normpath(self.root / entry.replace("\\", "/").removeprefix("../")))
                if os.path.isdir(path):
                    splits[get_pairing_key(path / "_")[:-1]] = split
                elif os.path.isfile(path):
                    for _, line in read_numbered_lines(path):
                        splits[get_pairing_key(path.parent / line.replace("\\", "/"))] = split
        return splits

    def get_split(self, key: PairingKey) -> str | None:
        """Return the split under which the file lists an image or its nearest directory."""
        prefixes = (key[:length] for length in range(len(key), 0, -1))
        return next((self.splits[prefix] for prefix in prefixes if prefix in self.splits), None)


def _read_config(path: Path) -> YoloConfig | None:
    """Return None for a YAML file without the key `names`."""
    data = read_bytes(path)
    try:
        # `BaseLoader` keeps scalars as text, so that a class named `no` or `on` is not a boolean.
        content = yaml.load(data, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if path.stem.lower() not in _STANDARD_STEMS and b"names" not in data.lower():
            return None
        if isinstance(error, yaml.reader.ReaderError):
            raise InputError(f"{path}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
        line_number = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise InputError(f"{path}:{line_number}: invalid YAML; correct that line") from None
    if content is None and path.stem.lower() in _STANDARD_STEMS:
        raise InputError(f"{path}: is empty; list the classes as names: [person, car]")
    content = {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    if "names" not in content:
        return None
    names = content["names"]
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and isinstance(names[key], str) for key in names
    ):
        raise InputError(f"{path}: 'names' is not a list of classes; write it as names: [person, car]")
    seen_names = set()
    for name in names.values():
        if name in seen_names and f"{name} #".encode() in data:
            raise InputError(
                f"{path}: two classes are named {name!r}, since ' #' starts a comment; put the names in quotes"
            )
        seen_names.add(name)
    return YoloConfig(path, content, {int(key): names[key] for key in sorted(names, key=int)})


def read_given_config(path: Path) -> YoloConfig:
    """Read a YAML file that the user gave as the data set."""
    if config := _read_config(path):
        return config
    raise InputError(f"{path}: has no key 'names'; list the classes as names: [person, car]")


class ClassSourceFinder:
    """Finds the nearest file that names the classes of a label file, reading each directory once."""

    def __init__(self, root: Path) -> None:
        self._top = find_top_directory(root)
        self._get_sources: Callable[[Path], list[YoloConfig | ClassList]] = cache(self._read_sources)
        self._has_warned = False

    def find_source(self, label_file: Path) -> YoloConfig | ClassList | None:
        """Return the class names for `label_file`. Above the data set, only a YAML file that lists it counts."""
        key = get_pairing_key(label_file)
        for directory in self._list_directories(label_file.parent):
            sources = self._get_sources(directory)
            listing = [
                source for source in sources if isinstance(source, YoloConfig) and source.get_split(key)
            ]
            if sources and directory.is_relative_to(self._top):
                return _select_source(listing or sources)
            if listing:
                return _select_source(listing)
            if sources and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "%s is outside the data set, so classes keep their numbers; if it names them, copy it to %s",
                    sources[0].path,
                    self._top,
                )
        return None

    def _list_directories(self, directory: Path) -> Iterator[Path]:
        yield from (path for path in (directory, *directory.parents) if path.is_relative_to(self._top))
        yield from list_ancestors(self._top)[1:]

    def _read_sources(self, directory: Path) -> list[YoloConfig | ClassList]:
        sources: list[YoloConfig | ClassList] = []
        for path in find_entries(directory, "*.yaml", "*.yml", *_CLASS_LIST_PATTERNS):
            try:
                source = _read_config(path) if path.suffix.lower() in YAML_SUFFIXES else ClassList(path, 0)
            except (InputError, OSError):
                if directory.is_relative_to(self._top):
                    raise
                continue
            sources += [source] if source else []
        return sources


def _select_source(sources: list[Any]) -> YoloConfig | ClassList:
    """Choose among the files of one directory: `data.yaml`, then a class list, then any other YAML file."""
    standard = [source for source in sources if source.path.stem.lower() in _STANDARD_STEMS]
    first, *others = standard or [source for source in sources if isinstance(source, ClassList)] or sources
    for other in others:
        if other.names != first.names:
            raise InputError(f"{first.path} and {other.path} name different classes; remove one of them")
    return first
