"""YOLO: one text file for each image, with boxes as fractions of its size."""

from pathlib import Path

from irsight.core.boxes import Box
from irsight.media.formats import IMAGE_SUFFIXES
from irsight_export.datasets.discovery import PairingKey, filter_by_suffix, group_by_pairing_key
from irsight_export.datasets.formats.bounds import bound_polygon
from irsight_export.datasets.formats.yolo_config import (
    YAML_SUFFIXES,
    ClassSourceFinder,
    YoloConfig,
    read_given_config,
)
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.datasets.ordering import create_still_frames
from irsight_export.datasets.split_selection import assign_splits, get_location, select_split
from irsight_export.datasets.text_files import ClassList, read_numbered_lines, split_fields
from irsight_export.datasets.validation import ImageLabels, LabelValidator, RawLabel

ClassSource = YoloConfig | ClassList | None

_NON_LABEL_PREFIXES = ("classes", "labels", "readme", "license", "notes", "train", "val", "test", "autosplit")


def read_yolo(
    root: Path, files: list[Path], split: str, validator: LabelValidator
) -> list[LabelledFrame] | None:
    """Return the frames of `split`, or None if no image has a text file. A given YAML file leads `files`."""
    image_files = group_by_pairing_key(filter_by_suffix(files, IMAGE_SUFFIXES))
    label_files = {
        key: group
        for key, group in group_by_pairing_key(filter_by_suffix(files, {".txt"})).items()
        if key in image_files or not key[-1].startswith(_NON_LABEL_PREFIXES)
    }
    # An image without a label file is an empty frame, but a directory without any was never labelled.
    labelled_directories = {key[:-1]: group[0] for key, group in label_files.items() if key in image_files}
    if not labelled_directories:
        return None
    given_config = read_given_config(files[0]) if files[0].suffix.lower() in YAML_SUFFIXES else None
    finder = ClassSourceFinder(root)
    sources = {
        directory: given_config or finder.find_source(file)
        for directory, file in labelled_directories.items()
    }
    groups = {key: group for key, group in (label_files | image_files).items() if key[:-1] in sources}
    splits = assign_splits([get_location(group[0], root) for group in groups.values()])
    configs = {
        directory: source
        for directory, source in sources.items()
        if isinstance(source, YoloConfig) and (given_config or source.path.is_relative_to(root))
    }
    keys = select_split(list(groups), _apply_listed_splits(list(groups), splits, configs), split, root)

    for source in dict.fromkeys(sources[key[:-1]] for key in keys):
        validator.add_classes(source.names.values() if source else ())
    images = []
    for key in keys:
        if key not in image_files:
            label_file = label_files[key][0]
            validator.report_problem(f"{label_file}:1", f"image {label_file.stem} is missing; skipped")
        elif image_file := validator.get_single_file(image_files[key]):
            image = ImageLabels(image_file, normalised=True)
            if key not in label_files:
                images.append(image)
            elif single_file := validator.get_single_file(label_files[key]):
                _read_labels(single_file, image, sources[key[:-1]], validator)
                images.append(image)
    names = {label.class_name or "" for image in images for label in image.labels}
    validator.add_classes(sorted(filter(str.isdecimal, names), key=int))
    return create_still_frames(images, validator)


def _apply_listed_splits(
    keys: list[PairingKey], directory_splits: list[str | None], configs: dict[PairingKey, YoloConfig]
) -> list[str | None]:
    """Override the splits from directory names by those in YAML files, whose `train` is the only training data."""
    listed_splits = [config.get_split(key) if (config := configs.get(key[:-1])) else None for key in keys]
    exclusive_configs = {
        configs[key[:-1]] for key, split in zip(keys, listed_splits, strict=True) if split == "train"
    }
    return [
        listed or (None if split == "train" and configs.get(key[:-1]) in exclusive_configs else split)
        for key, listed, split in zip(keys, listed_splits, directory_splits, strict=True)
    ]


def _read_labels(file: Path, image: ImageLabels, source: ClassSource, validator: LabelValidator) -> None:
    has_keypoints = isinstance(source, YoloConfig) and "kpt_shape" in source.content
    for line_number, line in read_numbered_lines(file):
        location = f"{file}:{line_number}"
        if not (fields := split_fields(line)):
            continue
        try:
            class_number, *values = map(float, fields)
            box = _parse_box(values[:4] if has_keypoints else values)
        except ValueError:
            validator.report_problem(location, "expected the numbers 'class x y width height'; skipped")
            image.complete = False
            continue
        name = None
        if class_number.is_integer() and class_number >= 0:
            name = source.get_name(int(class_number)) if source else str(int(class_number))
        if not name:
            validator.report_problem(location, f"unknown class {class_number:g}; its box is ignored")
        image.labels.append(RawLabel(location, name, box, may_overhang=len(values) == 8))


def _parse_box(values: list[float]) -> Box:
    """Convert a centre and size (optionally followed by a score or track id), or a polygon's vertices."""
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        return x - width / 2, y - height / 2, width, height
    if len(values) < 6 or len(values) % 2:
        raise ValueError(f"{len(values)} values are neither a box nor a polygon")
    return bound_polygon(values[::2], values[1::2])
