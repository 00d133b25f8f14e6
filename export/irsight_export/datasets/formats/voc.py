"""Pascal VOC: one XML file for each image."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from irsight.core.boxes import Box
from irsight.media.formats import IMAGE_SUFFIXES
from irsight_export.datasets.discovery import filter_by_suffix, get_pairing_key, group_by_pairing_key
from irsight_export.datasets.formats.bounds import bound_polygon, bound_rotated_box, rotate_box
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.datasets.ordering import create_still_frames
from irsight_export.datasets.split_selection import (
    assign_splits,
    get_location,
    parse_split_name,
    select_split,
)
from irsight_export.datasets.text_files import read_bytes, read_numbered_lines
from irsight_export.datasets.validation import ImageLabels, LabelValidator, RawLabel


def read_voc(
    root: Path, files: list[Path], split: str, validator: LabelValidator
) -> list[LabelledFrame] | None:
    """Return the frames of `split`, or None if `files` has no Pascal VOC file."""
    label_files = filter_by_suffix(files, {".xml"})
    # The first test also recognises a data set whose files are all invalid, so that they are reported.
    has_root_tag = any(b"<annotation>" in read_bytes(file) for file in label_files)
    if not has_root_tag and not any(_parse_files(label_files, LabelValidator())):
        return None
    image_files = filter_by_suffix(files, IMAGE_SUFFIXES)
    images_by_key, images_by_stem = group_by_pairing_key(image_files), defaultdict(list)
    for image_file in image_files:
        images_by_stem[image_file.stem.lower()].append(image_file)
    # Some data sets keep the labels of all splits in one directory, apart from the images.
    is_parallel = any(get_pairing_key(file) in images_by_key for file in label_files)
    paired_files = {
        file: images_by_key.get(get_pairing_key(file), [])
        if is_parallel
        else images_by_stem[file.stem.lower()]
        for file in label_files
    }
    listed_splits = _read_image_sets(files)
    locations = [get_location([*paired_files[file], file][0], root) for file in label_files]
    splits = [
        directory_split or listed_splits.get(file.stem.lower())
        for file, directory_split in zip(label_files, assign_splits(locations), strict=True)
    ]
    images = []
    for file, annotation in _parse_files(select_split(label_files, splits, split, root), validator):
        stated_path = Path(_get_text(annotation, "filename").replace("\\", "/"))
        stated_key = (*get_pairing_key(file)[:-1], stated_path.stem.lower())
        candidates = paired_files[file] or images_by_key.get(stated_key)
        if not candidates:
            line_number = next((element.sourceline for element in annotation.iter("filename")), 1)
            message = f"image {stated_path.name or file.stem} is missing; skipped"
            validator.report_problem(f"{file}:{line_number}", message)
            continue
        exact_matches = [path for path in candidates if path.name == stated_path.name]
        if selected_file := validator.get_single_file(exact_matches or candidates):
            images.append(_read_labels(file, annotation, selected_file, validator))
    # VOC has no class list, so sorting gives every split the same order.
    validator.add_classes(sorted({label.class_name or "" for image in images for label in image.labels}))
    return create_still_frames(images, validator)


def _parse_files(files: list[Path], validator: LabelValidator) -> Iterator[tuple[Path, Element]]:
    """Yield each file whose root element is `annotation`, with lower-case tags."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    for file in files:
        try:
            annotation = etree.fromstring(read_bytes(file), parser)
        except etree.XMLSyntaxError as error:
            validator.report_problem(f"{file}:{error.lineno}", f"invalid XML ({error.msg}); skipped")
            continue
        for element in annotation.iter(etree.Element):
            if not element.tag.islower():
                element.tag = etree.QName(element).localname.lower()
        if annotation.tag == "annotation":
            yield file, annotation


def _read_image_sets(files: list[Path]) -> dict[str, str]:
    """Return the split of each image stem that `ImageSets/Main` lists."""
    splits: dict[str, str] = {}
    for file in filter_by_suffix(files, {".txt"}):
        # A name such as `person_val.txt` is a list for one class.
        if (
            file.parent.name.lower() == "main"
            and file.stem.isalpha()
            and (split := parse_split_name(file.stem))
        ):
            splits |= {Path(line).name.lower(): split for _, line in read_numbered_lines(file)}
    return splits


def _get_text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _get_corner_offsets(annotation: Element) -> tuple[int, int]:
    """Return the values to subtract from the minimum and maximum corners to obtain zero-based edges.

    VOC numbers pixels from 1 and includes both ends. Three tools differ, and identify themselves in the file.
    """
    if "roboflow" in _get_text(annotation, "source/database").lower():
        return 1, 1
    is_label_studio = _get_text(annotation, "owner/name") == "Label Studio"
    is_cvat = _get_text(annotation, "source/annotation") == _get_text(annotation, "source/image") == "Unknown"
    return (0, 0) if is_label_studio or is_cvat else (1, 0)


def _read_box(item: Element, offsets: tuple[int, int]) -> tuple[Box, bool]:
    """Return an object's axis-aligned box, and whether it bounds a rotated box. Raise `ValueError` if invalid."""
    for tag in ("bndbox", "robndbox", "polygon"):
        values = {child.tag: float(child.text or "") for child in item.iterfind(f"{tag}/*")}
        with suppress(KeyError):
            left, top = values["xmin"] - offsets[0], values["ymin"] - offsets[0]
            box = left, top, values["xmax"] - offsets[1] - left, values["ymax"] - offsets[1] - top
            degrees = float(item.findtext("attributes/attribute[name='rotation']/value") or 0)
            return rotate_box(box, degrees) if degrees else box, bool(degrees)
        with suppress(KeyError):
            return bound_rotated_box(*(values[key] for key in ("cx", "cy", "w", "h", "angle"))), True
        xs, ys = ([value for key, value in values.items() if key[0] == axis] for axis in "xy")
        if len(xs) == len(ys) >= 3:
            return bound_polygon(xs, ys), True
    raise ValueError("the object has no box")


def _read_labels(file: Path, annotation: Element, image_file: Path, validator: LabelValidator) -> ImageLabels:
    image = ImageLabels(image_file)
    width, height = _get_text(annotation, "size/width"), _get_text(annotation, "size/height")
    if width.isdecimal() and height.isdecimal():
        image.stated_size = float(width), float(height)
    offsets = _get_corner_offsets(annotation)
    for item in annotation.iterfind("object"):
        location = f"{file}:{item.sourceline}"
        try:
            box, is_rotated = _read_box(item, offsets)
        except ValueError:
            validator.report_problem(location, "bndbox needs the numbers xmin, ymin, xmax and ymax; skipped")
            image.complete = False
            continue
        name = _get_text(item, "name") or None
        if name is None:
            validator.report_problem(location, "unknown class: the object has no name; its box is ignored")
        ignore = _get_text(item, "difficult").lower() in ("1", "true")
        image.labels.append(RawLabel(location, name, box, ignore, may_overhang=is_rotated))
    return image
