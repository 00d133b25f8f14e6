"""Resolution of the image paths in a COCO file, which often come from another machine."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from irsight.core.errors import InputError
from irsight_export.datasets.split_selection import PathParts, assign_splits, get_location


def _get_key(path: Path) -> PathParts:
    return tuple(str(path).lower().split("/"))


class ImageIndex:
    """Finds images by the end of their path, in a time that does not depend on their number."""

    def __init__(self, images: Iterable[Path], root: Path) -> None:
        paths = list(images)
        self._splits = dict(
            zip(paths, assign_splits([get_location(path, root) for path in paths]), strict=True)
        )
        self._present_splits = set(self._splits.values()) - {None}
        self._entries = sorted(((_get_key(path), path) for path in paths), key=lambda entry: entry[0])
        self._keys = [key for key, _ in self._entries]
        self._directory_names = {key[-2] for key in self._keys}
        self._max_depth = max(map(len, self._keys), default=0)
        self._tables: dict[tuple[PathParts, int], dict[PathParts, list[Path]]] = {}

    def find_image(self, name: str, label_file: Path, split: str | None) -> Path | None:
        """Return the image whose path shares the longest end with `name`, nearest to `label_file`, or None.

        Splits and clips often reuse file names, so an image of another split or clip is never substituted.
        """
        parts = tuple(name.replace("\\", "/").lower().split("/"))[-self._max_depth :]
        min_length = 2 if len(parts) > 1 and parts[-2] in self._directory_names else 1
        suffixes = [parts[-length:] for length in range(len(parts), min_length - 1, -1)]
        if len(parts) == 1:
            suffixes.insert(0, (label_file.stem.lower(), parts[0]))
        if "%" in name:
            suffixes += [tuple(map(unquote, suffix)) for suffix in suffixes]
        directory = _get_key(label_file)[:-1]
        # `val.json` may list images of `images/train` if that directory was split afterwards.
        is_split_binding = split in self._present_splits
        for suffix in suffixes:
            for scope in (directory, directory[:-1], ()):
                matches = self._get_table(scope, len(suffix)).get(suffix, [])
                if len(matches) > 1:
                    matches = [path for path in matches if self._splits[path] == split] or matches
                if is_split_binding:
                    matches = [path for path in matches if self._splits[path] in (split, None)]
                if len(matches) > 1:
                    raise InputError(
                        f"{label_file}: {name} could be {matches[0]} or {matches[1]}; remove one of them"
                    )
                if matches:
                    return matches[0]
        return None

    def _get_table(self, scope: PathParts, length: int) -> dict[PathParts, list[Path]]:
        """Return the images below the directory `scope`, by their last `length` path parts."""
        if (scope, length) not in self._tables:
            table = self._tables[scope, length] = defaultdict(list)
            start, end = bisect_left(self._keys, scope), bisect_left(self._keys, (*scope, "\U0010ffff"))
            for key, path in self._entries[start:end]:
                table[key[-length:]].append(path)
        return self._tables[scope, length]
