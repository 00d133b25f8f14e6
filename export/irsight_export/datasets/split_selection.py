"""Assignment of a data set's directories and files to the splits `train`, `val` and `test`."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar

from irsight.core.errors import InputError
from irsight.utils.text import format_count

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
PathParts = tuple[str, ...]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+")
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_GENERIC_WORDS = frozenset({
    "annotation", "annotations", "coco", "data", "dataset", "det", "dev", "frames", "image", "images", "img",
    "imgs", "infrared", "instances", "ir", "label", "labels", "obj", "set", "split", "thermal", "video",
    "videos",
})  # fmt: skip


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a file name, without digits and separators."""
    return [word.lower() for word in _WORD.findall(name)]


def parse_split_name(name: str) -> str | None:
    """Return the split that a word of `name` denotes (`valid`, `val2017`, `train_station`), or None."""
    return next((_SPLIT_WORDS[word] for word in split_words(name) if word in _SPLIT_WORDS), None)


def is_split_name(name: str) -> bool:
    """Return whether `name` can only be a split, as `obj_Train_data` can and `train_station` cannot."""
    words = [word for word in split_words(name) if word not in _GENERIC_WORDS]
    return len(words) == 1 and words[0] in _SPLIT_WORDS


def _assign_siblings(names: Collection[str]) -> dict[str, str]:
    """Return the split of each name that has one, for the entries of one directory."""
    splits = {name: split for name in names if (split := parse_split_name(name))}
    splits_by_qualifier = defaultdict(set)
    for name, split in splits.items():
        splits_by_qualifier[tuple(word for word in split_words(name) if word not in _SPLIT_WORDS)].add(split)
    if not (
        any(map(is_split_name, splits))
        or any(len(group) > 1 for group in splits_by_qualifier.values())
        or {"train", "val"} <= set(splits.values())
    ):
        if len(set(splits.values())) > 1:
            logger.warning(
                "%s are not read as splits; if they are splits, name them train and test",
                " and ".join(sorted(splits)[:4]),
            )
        return {}
    # Beside `train`, names such as `train_old` and `train2` are not training data.
    training_names = [name for name, split in splits.items() if split == "train"]
    selected_names = (
        [name for name in training_names if name.lower() in _SPLIT_WORDS]
        or [name for name in training_names if is_split_name(name)]
        or training_names
    )
    return {name: split for name, split in splits.items() if split != "train" or name in selected_names}


def assign_splits(locations: Sequence[PathParts]) -> list[str | None]:
    """Return the split of each location (a path's parts below the root), from its first part that has one."""
    distinct_locations = set(locations)
    children = defaultdict(set)
    for parts in distinct_locations:
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)
    child_splits = {parent: _assign_siblings(names) for parent, names in children.items()}

    def find_split(parts: PathParts) -> str | None:
        for depth, name in enumerate(parts):
            siblings = child_splits[parts[:depth]]
            if name in siblings or "train" in siblings.values():
                return siblings.get(name)
        return None

    splits = {parts: find_split(parts) for parts in distinct_locations}
    return [splits[parts] for parts in locations]


def get_location(file: Path, root: Path) -> PathParts:
    """Return the names of the directories between `root` and `file`; none for a file outside `root`."""
    depth = len(root.parts)
    return file.parts[depth:-1] if file.parts[:depth] == root.parts else ()


def select_split(
    items: Sequence[Item], splits: Sequence[str | None], requested: str, root: Path
) -> list[Item]:
    """Return the items whose entry in `splits` is `requested`, or all items if the entries are all equal.

    `val` falls back to `test`. Items without a split are held-out data beside `train`, and otherwise
    training data.
    """
    present = set(splits)
    if len(present) < 2:
        return list(items)
    preferences: list[str | None] = ["val", "test"] if requested == "val" else [requested]
    if requested == "train" or "train" in present:
        preferences.append(None)
    available = [split for split in preferences if split in present]
    if not available:
        names = " and ".join(sorted(filter(None, present)))
        raise InputError(f"{root}: has the splits {names} but no {requested}; give one split's directory")
    if None in present and available[0] is not None:
        skipped = format_count(splits.count(None), "file")
        logger.warning("%s: skipped %s outside the splits train, val and test", root, skipped)
    return [item for item, split in zip(items, splits, strict=True) if split == available[0]]
