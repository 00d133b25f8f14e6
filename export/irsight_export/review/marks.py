"""The marks on disk: a group's chips are in the directory of the class that the user gave it."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from irsight.classification.chip_files import UNREVIEWED_DIRECTORY, parse_chip_name
from irsight.core.errors import InputError
from irsight.model.score_fusion import BACKGROUND
from irsight.utils.file_io import write_atomically
from irsight_export.review.groups import Group

MAX_CLASS_NAME_LENGTH = 60
MAX_UNREVIEWED_CHIPS = 300


def normalise_class_name(name: str) -> str:
    """Return `name` as one visible path component, or an empty string if nothing is left of it."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    name = "".join(
        character if character.isprintable() and character not in "/\\" else "_" for character in name
    )
    return name.lstrip(". ")[:MAX_CLASS_NAME_LENGTH].rstrip()


class MarkStore:
    """Reads and writes the marks of `groups` below `directory`. The files are the only state.

    Files that belong to none of the groups, such as the chips of an earlier review, are never modified.
    """

    def __init__(self, directory: Path, groups: Sequence[Group], model_classes: Sequence[str]) -> None:
        self.directory = directory
        self.marks: dict[str, str] = {}
        """The class of each marked group, by group id."""
        self.chip_counts: Counter[str] = Counter()
        self._paths: dict[str, list[Path]] = {group.id: [] for group in groups}
        for path in sorted(directory.glob("*/*.png")):
            if parsed := parse_chip_name(path.name):
                self._index_file(parsed[0].rpartition("_")[0], path)
        labels = [*model_classes, *(group.first_target.label for group in groups)]
        names = dict.fromkeys([*map(normalise_class_name, labels), *self.chip_counts])
        self.classes = [name for name in names if name not in ("", BACKGROUND, UNREVIEWED_DIRECTORY)]
        """The classes to offer, without `background`."""

        # `--head mk-tradaboost` uses unmarked chips, with the model's own labels, as its auxiliary set.
        auxiliary_groups = groups[:: -(-len(groups) // MAX_UNREVIEWED_CHIPS)]
        self._auxiliary_ids = {group.id for group in auxiliary_groups}
        for group in auxiliary_groups:
            if not self._paths[group.id]:
                self.set_mark(group, None)

    def set_mark(self, group: Group, class_name: str | None) -> None:
        """Save the group's chips under `class_name`, which may be new. None removes the mark."""
        if class_name is None:
            directory_name, chips = UNREVIEWED_DIRECTORY, group.chips[: int(group.id in self._auxiliary_ids)]
        else:
            directory_name, chips = self._resolve_class(class_name), group.chips
        new_paths = [self.directory / directory_name / name for name, _ in chips]
        # The new files are written before the old ones are removed, so a failed write loses no mark.
        for path, (_, png) in zip(new_paths, chips, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            if class_name is None:
                path.write_bytes(png)
            else:
                write_atomically(path, png)
        for path in self._paths[group.id]:
            self.chip_counts[path.parent.name] -= 1
            if path not in new_paths:
                path.unlink(missing_ok=True)
                if path.parent.is_dir() and not any(path.parent.iterdir()):
                    path.parent.rmdir()
        self._paths[group.id] = []
        self.marks.pop(group.id, None)
        for path in new_paths:
            self._index_file(group.id, path)

    def _resolve_class(self, class_name: str) -> str:
        """Return the existing class that differs at most in letter case, or else add the class."""
        name = normalise_class_name(class_name)
        if not name:
            raise InputError(f"{class_name!r} is not a class name; use at least one letter or digit")
        existing = {each.casefold(): each for each in (*self.classes, BACKGROUND)}
        if name.casefold() not in existing:
            self.classes.append(name)
        return name if name in self.classes else existing[name.casefold()]

    def _index_file(self, group_id: str, path: Path) -> None:
        self.chip_counts[path.parent.name] += 1
        if group_id in self._paths:
            self._paths[group_id].append(path)
            if path.parent.name != UNREVIEWED_DIRECTORY:
                self.marks[group_id] = path.parent.name
