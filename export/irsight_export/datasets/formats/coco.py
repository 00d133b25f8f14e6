"""COCO: one JSON file for each split."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from irsight.core.errors import InputError
from irsight.media.formats import IMAGE_SUFFIXES
from irsight_export.datasets.discovery import filter_by_suffix, find_entries
from irsight_export.datasets.formats.bounds import bound_rotated_box, get_radians_per_unit, rotate_box
from irsight_export.datasets.formats.coco_images import ImageIndex
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.datasets.ordering import create_still_frames
from irsight_export.datasets.split_selection import (
    assign_splits,
    get_location,
    parse_split_name,
    select_split,
)
from irsight_export.datasets.text_files import read_bytes
from irsight_export.datasets.validation import ImageLabels, LabelValidator, Location, RawLabel

JsonObject = dict[str, Any]

_DATE = re.compile(r"(\d{4})[-:/]?(\d\d)[-:/]?(\d\d)")
_SIDE = re.compile(r"\d+(\.\d*)?")
_FILE_NAME_KEY = re.compile('"file_?name"')
_BOX_KEY = re.compile('"bbox"')
_OTHER_TASK_PREFIXES = ("captions_", "person_keypoints_", "stuff_", "panoptic_")
_IGNORE_FLAGS = ("iscrowd", "ignore", "difficult")


def read_coco(
    root: Path, files: list[Path], split: str, validator: LabelValidator
) -> list[LabelledFrame] | None:
    """Return the frames of `split`, or None if no COCO file describes `files`."""
    label_files = [file for file in filter_by_suffix(files, {".json"}) if _is_coco(file)]
    label_files = label_files or _find_external_files(root)
    if not label_files:
        return None
    splits = assign_splits([(*get_location(file, root), file.stem) for file in label_files])
    image_index = ImageIndex(filter_by_suffix(files, IMAGE_SUFFIXES), root)
    images: dict[Path, ImageLabels] = {}
    for file, file_split in select_split(list(zip(label_files, splits, strict=True)), splits, split, root):
        try:
            file_images = _CocoFile(file, validator).read_images(image_index, file_split)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"{file}: does not have COCO's structure ({error!r}); export it again") from None
        for image in file_images:
            if images.setdefault(image.path, image) is not image:
                raise InputError(f"{file}: {image.path.name} is listed a second time; keep one set of labels")
    return create_still_frames(list(images.values()), validator)


def _read_text(file: Path) -> str:
    """Decode `file` as `json.loads` would, for searching only."""
    data = read_bytes(file)
    return data.decode(json.detect_encoding(data), "replace")


def _is_coco(file: Path) -> bool:
    if file.name.lower().startswith(_OTHER_TASK_PREFIXES) or not file.is_file():
        return False
    text = _read_text(file)
    return '"images"' in text and _FILE_NAME_KEY.search(text) is not None


def _find_external_files(directory: Path) -> list[Path]:
    """Return the COCO files outside an image directory (`val/images`, `images/val`, `val2017`) that describe it."""
    candidates = find_entries(directory.parent, "*.json")
    for parent in directory.parents[: 2 if directory.parent.name.lower() == "images" else 1]:
        for annotation_directory in find_entries(parent, "annotations"):
            candidates += find_entries(annotation_directory, "*.json")
    if directory.name.lower() not in ("images", "data"):
        split = parse_split_name(directory.name)
        candidates = [
            file
            for file in candidates
            if file.stem.lower().endswith(directory.name.lower())
            or (split and parse_split_name(file.stem) == split)
        ]
    return [file for file in candidates if _is_coco(file)]


def _get_value(item: JsonObject, key: str, variant_key: str) -> Any:
    return item[variant_key] if key not in item and variant_key in item else item[key]


def _parse_side(value: object) -> float:
    """Return a stated width or height, or 0 if there is none."""
    return float(str(value)) if _SIDE.fullmatch(str(value)) else 0


class _CocoFile:
    def __init__(self, file: Path, validator: LabelValidator) -> None:
        self._file, self._validator = file, validator
        self._key_lines: dict[re.Pattern[str], list[int]] = {}

    def read_images(self, image_index: ImageIndex, split: str | None) -> list[ImageLabels]:
        try:
            content = json.loads(read_bytes(self._file))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self._file}:{error.lineno}: invalid JSON ({error.msg}); export it again"
            ) from None
        except UnicodeDecodeError:
            raise InputError(f"{self._file}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
        if "images" not in content:  # An index file, with that key at a lower level.
            return []
        annotations = _get_value(content, "annotations", "annotation") or []
        class_names = self._read_class_names(content.get("categories") or [], annotations)
        images = self._find_images(content["images"], image_index, split)
        radians_per_unit = get_radians_per_unit(
            float(box[4])
            for item in annotations
            if isinstance(box := item.get("bbox"), list) and len(box) == 5
        )
        box_count = 0
        for annotation in annotations:
            location = partial(self._locate, _BOX_KEY, box_count, "annotation", annotation.get("id"))
            box_count += "bbox" in annotation
            image_id = str(annotation.get("image_id"))
            if image_id not in images:
                self._validator.report_problem(
                    location, f"image {image_id} is not in the image list; skipped"
                )
            elif image := images[image_id]:
                self._add_label(image, annotation, location, class_names, radians_per_unit)
        return [image for image in images.values() if image]

    def _locate(self, key: re.Pattern[str], occurrence: int, kind: str, item_id: object) -> str:
        """Return the file and line of a key's occurrence. Lines are counted only after an invalid label."""
        if key not in self._key_lines:
            lines = enumerate(_read_text(self._file).split("\n"), 1)
            self._key_lines[key] = [number for number, line in lines for _ in key.findall(line)]
        (line_number,) = self._key_lines[key][occurrence : occurrence + 1] or [1]
        return f"{self._file}:{line_number}: {kind} {item_id}"

    def _read_class_names(
        self, categories: list[JsonObject], annotations: list[JsonObject]
    ) -> dict[str, str]:
        used_ids = {str(annotation.get("category_id")) for annotation in annotations}
        parents = {
            item.get("supercategory") for item in categories if item.get("supercategory") != item["name"]
        }
        # Roboflow lists the project as a first category, which is the parent of the real ones.
        names = {
            str(item["id"]): str(item["name"])
            for item in categories
            if item["name"] is not None and (str(item["id"]) in used_ids or item["name"] not in parents)
        }
        names = {category_id: name for category_id, name in names.items() if name.strip()}
        self._validator.add_classes(names.values())
        return names

    def _find_images(
        self, items: list[JsonObject], image_index: ImageIndex, split: str | None
    ) -> dict[str, ImageLabels | None]:
        """Return the images by id, with None for a missing file."""
        images: dict[str, ImageLabels | None] = {}
        for index, item in enumerate(items):
            image_id, name = str(item["id"]), _get_value(item, "file_name", "filename")
            location = partial(self._locate, _FILE_NAME_KEY, index, "image", image_id)
            if image_id in images:
                raise InputError(f"{location()}: two images have this id; give each a unique id")
            images[image_id] = None
            if path := image_index.find_image(name, self._file, split):
                date = _DATE.match(str(item.get("date_captured") or item.get("date")))
                size = _parse_side(item.get("width")), _parse_side(item.get("height"))
                images[image_id] = ImageLabels(
                    path, stated_size=size, date="-".join(date.groups()) if date else ""
                )
            else:
                self._validator.report_problem(location, f"image {name} is missing; skipped")
        return images

    def _add_label(
        self,
        image: ImageLabels,
        annotation: JsonObject,
        location: Location,
        class_names: dict[str, str],
        radians_per_unit: float,
    ) -> None:
        attributes = annotation.get("attributes")
        try:
            x, y, width, height, *angle = map(float, annotation["bbox"])
            box = x, y, width, height
            degrees = float(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
            if angle:
                (rotation,) = angle
                box = bound_rotated_box(x, y, width, height, rotation * radians_per_unit)
            elif degrees:
                box = rotate_box(box, degrees)
        except (KeyError, TypeError, ValueError):
            self._validator.report_problem(location, "bbox is not four numbers, or five if rotated; skipped")
            image.complete = False
            return
        class_name = class_names.get(str(annotation.get("category_id")))
        if class_name is None:
            message = f"unknown class {annotation.get('category_id')}; its box is ignored"
            self._validator.report_problem(location, message)
        ignore = any(annotation.get(flag) in (1, "1") for flag in _IGNORE_FLAGS)
        image.labels.append(RawLabel(location, class_name, box, ignore, may_overhang=bool(angle or degrees)))
