"""Location of a data set's files, and pairing of images with label files."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from irsight.core.errors import InputError
from irsight.utils.directories import list_directory, walk_directory
from irsight_export.datasets.split_selection import is_split_name, split_words

logger = logging.getLogger(__name__)

PairingKey = tuple[str, ...]

_ROLE_DIRECTORIES = frozenset({"annotations", "images", "jpegimages", "labels"})
_MAX_ANCESTOR_COUNT = 3
_THERMAL_WORDS = frozenset({"infrared", "ir", "lwir", "mwir", "thermal", "tir"})
_VISIBLE_WORDS = frozenset({"color", "colour", "rgb", "vi", "vis", "visible"})


def find_dataset_files(root: Path) -> list[Path]:
    """Return the files below `root` and its parallel directories, without a thermal set's visible twin."""
    dataset_files = []
    for top in (root, *_find_parallel_directories(root)):
        for _, subdirectories, files in walk_directory(top):
            visible = _find_visible_sets([*subdirectories, *filter_by_suffix(files, {".json"})])
            subdirectories[:] = [path for path in subdirectories if path not in visible]
            dataset_files += [path for path in files if path not in visible] if visible else files
    return dataset_files


def _find_visible_sets(siblings: Sequence[Path]) -> set[Path]:
    """Return the entries whose name says visible light, if another entry's name says thermal."""
    bands = {}
    for path in siblings:
        words = split_words(path.stem)
        bands[path] = not _THERMAL_WORDS.isdisjoint(words), not _VISIBLE_WORDS.isdisjoint(words)
    visible = {path for path, band in bands.items() if band == (False, True)}
    if not visible or (True, False) not in bands.values():
        return set()
    names = ", ".join(sorted(path.name for path in visible)[:4])
    logger.info("%s: reading the thermal data, and skipping %s", siblings[0].parent, names)
    return visible


def _find_parallel_directories(directory: Path) -> list[Path]:
    """Return `root/labels/val` for `root/images/val`, and the reverse."""
    for ancestor in list_ancestors(directory):
        if ancestor.name.lower() in _ROLE_DIRECTORIES:
            others = [
                path for path in find_entries(ancestor.parent, *sorted(_ROLE_DIRECTORIES)) if path != ancestor
            ]
            return [path for other in others if (path := other / directory.relative_to(ancestor)).is_dir()]
    return []


def list_ancestors(directory: Path) -> list[Path]:
    """Return `directory` and the three directories above it, nearest first."""
    return [directory, *directory.parents[:_MAX_ANCESTOR_COUNT]]


def find_top_directory(directory: Path) -> Path:
    """Return the top of the data set that `directory` is part of: `root` for `root/val` or `root/images/site`."""
    top, has_role_directories = directory, bool(find_entries(directory, *_ROLE_DIRECTORIES))
    for ancestor in list_ancestors(directory)[:-1]:
        is_role = ancestor.name.lower() in _ROLE_DIRECTORIES and not has_role_directories
        is_split = ancestor == top and (is_split_name(ancestor.name) or (ancestor.parent / "train").is_dir())
        if is_role or is_split:
            top = ancestor.parent
    return top


def filter_by_suffix(files: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Return the files whose lower-case extension is in `suffixes`."""
    return [file for file in files if file.suffix.lower() in suffixes]


def find_entries(directory: Path, *patterns: str) -> list[Path]:
    """Return the entries of `directory` whose lower-case name matches a glob pattern, in pattern order."""
    with suppress(InputError):  # A directory above the data set may be unreadable.
        entries = [entry for group in list_directory(directory) for entry in group]
        return [
            entry for pattern in patterns for entry in entries if fnmatchcase(entry.name.lower(), pattern)
        ]
    return []


def get_pairing_key(file: Path) -> PairingKey:
    """Return a key that an image and its label file share, in one directory or in parallel directories."""
    return (*(part for part in file.parts[:-1] if part.lower() not in _ROLE_DIRECTORIES), file.stem.lower())


def group_by_pairing_key(files: Iterable[Path]) -> dict[PairingKey, list[Path]]:
    """Group `files` by `get_pairing_key`. A group of several files makes its pairing ambiguous."""
    groups = defaultdict(list)
    for file in files:
        groups[get_pairing_key(file)].append(file)
    return dict(groups)
