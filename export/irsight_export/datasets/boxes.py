"""Detection of a data set's label format, and reading of one split."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from irsight.core.errors import InputError
from irsight.labelling.provenance import read_provenance
from irsight.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from irsight.utils.directories import find_files, list_directory
from irsight.utils.text import escape_unprintable
from irsight_export.datasets.discovery import find_dataset_files, find_top_directory
from irsight_export.datasets.formats.coco import read_coco
from irsight_export.datasets.formats.mot import read_mot
from irsight_export.datasets.formats.voc import read_voc
from irsight_export.datasets.formats.yolo import read_yolo
from irsight_export.datasets.formats.yolo_config import YAML_SUFFIXES, read_given_config
from irsight_export.datasets.labelled import BoxDataset, LabelledFrame, load_images
from irsight_export.datasets.split_selection import parse_split_name
from irsight_export.datasets.validation import LabelValidator

__all__ = ["BoxDataset", "LabelledFrame", "NoBoxesError", "load_images", "read_dataset"]

logger = logging.getLogger(__name__)

# A reader returns None for another format. YOLO is last because any text file beside an image resembles it.
_READERS = {"COCO": read_coco, "Pascal VOC": read_voc, "MOTChallenge": read_mot, "YOLO": read_yolo}
_MAX_LOGGED_PROBLEMS = 200


class NoBoxesError(InputError):
    """The directory has no labels in a supported format."""


def read_dataset(
    path: str | os.PathLike[str], *, split: str = "train", allow_colour: bool = False
) -> BoxDataset:
    """Read the labels of a data set's directory, one split's directory, a COCO file, a YAML file or a video.

    `split` (`train`, `val` or `test`) applies only where `path` has several. Invalid labels are skipped,
    logged with their file and line, and listed in `BoxDataset.problems`.
    """
    root, files = _list_files(Path(os.path.abspath(path)))
    for format_name, read_frames in _READERS.items():
        validator = LabelValidator()
        frames = read_frames(root, files, split, validator)
        if frames is None:
            continue
        problems = [escape_unprintable(problem) for problem in validator.problems]
        has_boxes = any(len(frame.boxes) for frame in frames)
        if not has_boxes and (problems or not any(frame.complete for frame in frames)):
            cause = f"the first of {len(problems)} problems is {problems[0]}" if problems else "add some"
            raise InputError(f"{path}: has {format_name} labels but no usable frame with them; {cause}")
        for problem in problems[:_MAX_LOGGED_PROBLEMS]:
            logger.warning("%s", problem)
        if len(problems) > _MAX_LOGGED_PROBLEMS:
            logger.warning("and %d more invalid labels", len(problems) - _MAX_LOGGED_PROBLEMS)
        directory = Path(os.path.commonpath(list({os.path.dirname(frame.path) for frame in frames})))
        if any(map(parse_split_name, directory.parts[len(root.parts) :])):
            logger.info("%s: reading %s", path, directory)
        if allow_colour:
            frames = [replace(frame, allow_colour=True) for frame in frames]
        provenance = read_provenance(root) or read_provenance(find_top_directory(root))
        return BoxDataset(tuple(validator.classes), frames, format_name, tuple(problems), provenance)
    raise NoBoxesError(
        f"{path}: found no images with COCO, YOLO, Pascal VOC or MOTChallenge labels; "
        "export in one of these formats, with the images, and give that directory"
    )


def _list_files(path: Path) -> tuple[Path, list[Path]]:
    """Return the data set's directory and its candidate files. A file given as `path` comes first."""
    if not path.exists():
        raise InputError(f"{path}: no such directory; give the directory of a labelled data set")
    suffix = path.suffix.lower()
    if path.is_dir():
        return path, [file for file in find_dataset_files(path) if file.suffix.lower() not in YAML_SUFFIXES]
    if suffix in YAML_SUFFIXES:
        root, files = _list_files(read_given_config(path).root)
        return root, [path, *files]
    if suffix == ".json":
        root = path.parents[path.parent.name.lower() == "annotations"]
        return root, [path, *find_files(root, IMAGE_SUFFIXES)]
    if suffix in VIDEO_SUFFIXES:
        label_name = f"{path.stem.lower()}.txt"
        return path.parent, [
            path,
            *(f for f in list_directory(path.parent)[1] if f.name.lower() == label_name),
        ]
    remedy = "extract it and give the directory" if suffix == ".zip" else "give the data set's directory"
    raise InputError(f"{path}: is a file; {remedy}")
