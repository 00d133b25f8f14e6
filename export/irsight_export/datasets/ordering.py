"""Grouping of independent images into sequences, in capture order."""

import re
from collections import defaultdict
from pathlib import Path

from irsight.utils.directories import get_natural_sort_key
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.datasets.validation import ImageLabels, LabelValidator

# Label Studio prefixes a hash to each name. Roboflow and FLIR Conservator append one.
_LEADING_HASH = re.compile(r"^[0-9a-f]{8}(?:-|__)")
_TRAILING_HASH = re.compile(r"(?:_[a-zA-Z]{3,4})?\.rf\.\w+$|(?<=-frame-\d{6})-\w{17}$")


def _strip_hashes(paths: list[Path]) -> list[str]:
    """Return the stems of `paths` without the hashes that labelling tools add."""
    stems = [path.stem for path in paths]
    # Eight decimal digits may be a date, so they count as a hash only among hexadecimal prefixes.
    if any(_LEADING_HASH.match(stem) and not stem[:8].isdigit() for stem in stems):
        stems = [_LEADING_HASH.sub("", stem) for stem in stems]
    return [_TRAILING_HASH.sub("", stem) for stem in stems]


def create_still_frames(images: list[ImageLabels], validator: LabelValidator) -> list[LabelledFrame]:
    """Validate `images`, and group them by capture date if dates differ, else by directory and name prefix."""
    use_dates = all(image.date for image in images) and len({image.date for image in images}) > 1
    use_directories = len({image.path.parts[:-1] for image in images}) > 1
    groups: dict[str, list[tuple[str, str, ImageLabels]]] = defaultdict(list)
    for image, stem in zip(images, _strip_hashes([image.path for image in images]), strict=True):
        stem_without_counter = stem.rstrip("0123456789")
        counter = stem[len(stem_without_counter) :]
        prefix = stem_without_counter.rstrip(" _.-") if counter else ""
        directory = f"{image.path.parent}/" if use_directories else ""
        groups[image.date if use_dates else directory + prefix].append((counter, stem, image))
    frames = []
    for sequence in sorted(groups, key=get_natural_sort_key):
        group = groups[sequence]
        # Unique counters give the capture order even where the prefixes differ.
        has_unique_counters = len({counter for counter, _, _ in group}) == len(group)
        group.sort(key=lambda entry: get_natural_sort_key(entry[0] if has_unique_counters else entry[1]))
        usable = [(image, size) for _, _, image in group if (size := validator.read_size(image))]
        frames += [
            validator.create_frame(image, size, sequence, index) for index, (image, size) in enumerate(usable)
        ]
    return frames
