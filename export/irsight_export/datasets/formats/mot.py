"""MOTChallenge: one text file for each clip, which is a video or a directory of images."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS
from irsight.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from irsight.sources.video import VideoReader
from irsight.utils.directories import find_files
from irsight_export.datasets.discovery import (
    filter_by_suffix,
    find_entries,
    get_pairing_key,
    group_by_pairing_key,
    list_ancestors,
)
from irsight_export.datasets.labelled import LabelledFrame, MotRows
from irsight_export.datasets.split_selection import assign_splits, get_location, select_split
from irsight_export.datasets.text_files import (
    ClassList,
    read_bytes,
    read_lines,
    read_numbered_lines,
    split_fields,
)
from irsight_export.datasets.validation import ImageLabels, LabelValidator, RawLabel

# The benchmark's classes, for files without labels.txt.
_BENCHMARK_CLASSES = dict(enumerate((
    "pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non motorized vehicle", "static person",
    "distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd",
), 1))  # fmt: skip
_DISTRACTOR_CLASSES = frozenset({"person on vehicle", "static person", "distractor", "reflection"})
_ROW = re.compile(rb"\s*(-?[\d.]+, ?){5}")
_MAX_ID = 2**31

FrameInfo = tuple[Path, tuple[int, int] | None, float]
"""A frame's file, its (width, height) if it is usable, and its time in seconds."""


def read_mot(
    root: Path, files: list[Path], split: str, validator: LabelValidator
) -> list[LabelledFrame] | None:
    """Return the frames of `split`, or None if `files` has no `gt.txt` and no text file beside a video."""
    videos = group_by_pairing_key(filter_by_suffix(files, VIDEO_SUFFIXES))
    text_files = filter_by_suffix(files, {".txt"})
    clips: dict[Path, list[Path]] = {}
    for file in text_files:
        if videos and (key := get_pairing_key(file)) in videos:
            clips[file] = videos[key]
        elif file.name.lower() == "gt.txt":
            clips[file] = _find_clip(_get_sequence_directory(file))
    if not clips:
        return None
    directories = {file.parent for file in clips}
    for file in text_files:
        if file.parent in directories and file not in clips and _ROW.match(read_bytes(file)):
            clips[file] = []
    read_class_list = cache(_read_class_list)
    frames = []
    for file in select_split(list(clips), assign_splits([get_location(f, root) for f in clips]), split, root):
        if not clips[file]:
            validator.report_problem(f"{file}:1", "its video or img1 directory is missing; skipped")
        elif clip := validator.get_single_file(clips[file]):
            class_list = next(filter(None, map(read_class_list, list_ancestors(file.parent))), None)
            frames += _read_clip(file, clip, class_list, validator)
    return frames


def _read_class_list(directory: Path) -> ClassList | None:
    return next((ClassList(path, 1) for path in find_entries(directory, "labels.txt")), None)


def _get_sequence_directory(file: Path) -> Path:
    return file.parent.parent if file.parent.name.lower() == "gt" else file.parent


def _find_clip(directory: Path) -> list[Path]:
    """Return the image directory or the videos of a sequence's directory."""
    return (
        find_entries(directory, "img1", "images")[:1]
        or find_files(directory, VIDEO_SUFFIXES, recursive=False)
        or ([directory] if find_files(directory, IMAGE_SUFFIXES, recursive=False) else [])
    )


def _list_frames(clip: Path, sequence_directory: Path, validator: LabelValidator) -> dict[int, FrameInfo]:
    """Return a clip's frames by number, from 1."""
    if not clip.is_dir():
        # A container only estimates its frame count, so the video is decoded.
        frames = enumerate(VideoReader(clip, allow_colour=True), 1)
        return {number: (clip, frame.image.shape[::-1], frame.time) for number, frame in frames}
    fps = _read_frame_rate(sequence_directory)
    return {
        number: (path, validator.read_size(ImageLabels(path)), (number - 1) / fps)
        for number, path in _number_images(clip).items()
    }


def _read_clip(
    file: Path, clip: Path, class_list: ClassList | None, validator: LabelValidator
) -> list[LabelledFrame]:
    labels, incomplete_frames = _read_rows(file, class_list, validator)
    try:
        frame_infos = _list_frames(clip, _get_sequence_directory(file), validator)
    except InputError as error:
        validator.problems.append(str(error))
        return []
    if 0 in labels:
        message = "frame numbers start at 1, not 0; the clip is skipped until 1 is added to each"
        validator.report_problem(labels[0][0].location, message)
        return []
    for number in sorted(labels.keys() - frame_infos.keys()):
        validator.report_problem(
            labels[number][0].location, f"frame {number} is missing from {clip.name}; skipped"
        )
    frames, in_video = [], not clip.is_dir()
    for number, (path, size, time) in frame_infos.items():
        if size:
            rows = labels.get(number, [])
            # A row flagged 0 is an ignored region for every class.
            raw_labels = [replace(row, class_name=None) if row.ignore else row for row in rows]
            image = ImageLabels(path, raw_labels, complete=bool(rows) and number not in incomplete_frames)
            frame = validator.create_frame(image, size, str(clip), number - 1, time=time, in_video=in_video)
            frames.append(replace(frame, mot_rows=_create_mot_rows(rows, validator)))
    return frames


def _create_mot_rows(rows: list[RawLabel], validator: LabelValidator) -> MotRows:
    tracks, is_distractor = [], []
    for row in rows:
        name = (row.class_name or "").lower().replace("_", " ")
        is_distractor.append(
            name in _DISTRACTOR_CLASSES or (not row.ignore and validator.resolve_class(row.class_name)[1])
        )
        tracks.append(-1 if row.ignore or is_distractor[-1] or row.track is None else row.track)
    boxes = np.nan_to_num(np.array([row.box for row in rows], np.float64).reshape(-1, 4), posinf=0, neginf=0)
    return MotRows(boxes, np.array(tracks, np.int64), np.array(is_distractor, bool))


def _number_images(directory: Path) -> dict[int, Path]:
    """Number images by their names where possible, so that a missing file does not shift the labels."""
    paths = find_files(directory, IMAGE_SUFFIXES, recursive=False)
    numbers = [int(match[1]) for path in paths if (match := re.fullmatch(r"(?:frame_)?(\d+)", path.stem))]
    # The benchmark starts at 000001 and CVAT at frame_000000. Other names only give an order.
    if len(set(numbers)) == len(paths) > 0 and numbers[0] <= 2 and numbers[-1] < 1.5 * len(paths) + 1:
        offset = 1 if numbers[0] == 0 else 0
        return {number + offset: path for number, path in zip(numbers, paths, strict=True)}
    return dict(enumerate(paths, 1))


def _read_frame_rate(directory: Path) -> float:
    for file in find_entries(directory, "seqinfo.ini"):
        if match := re.search(r"framerate\s*=\s*(\d+\.?\d*)", "\n".join(read_lines(file)), re.IGNORECASE):
            return float(match[1]) or DEFAULT_FPS
    return DEFAULT_FPS


def _read_rows(
    file: Path, class_list: ClassList | None, validator: LabelValidator
) -> tuple[dict[int, list[RawLabel]], set[int]]:
    """Return the labels by frame number, and the numbers of the frames that have an invalid row."""
    get_name = class_list.get_name if class_list else _BENCHMARK_CLASSES.get
    default_name = "target"
    if class_list:
        validator.add_classes(class_list.names.values())
        default_name = class_list.names[1] if len(class_list.names) == 1 else ""
    labels, incomplete_frames = defaultdict(list), set()
    for line_number, line in read_numbered_lines(file):
        location = f"{file}:{line_number}"
        if not (fields := split_fields(line)):
            continue
        try:
            frame_number, track, x, y, width, height, *rest = map(float, fields)
            # Ten columns are the 2015 layout, which has world coordinates in place of the class.
            class_number = int(rest[1]) if len(rest) > 1 and (class_list or len(rest) < 4) else -1
            number, track_id = int(frame_number), int(track)
        except (ValueError, OverflowError):
            message = "expected 'frame,id,x,y,width,height,flag,class,visibility'; skipped"
            validator.report_problem(location, message)
            incomplete_frames |= {int(fields[0])} if fields[0].isdecimal() else set()
            continue
        name = default_name if class_number == -1 else get_name(class_number)
        if not name:
            validator.report_problem(location, f"unknown class {class_number}; its box is ignored")
        box = x - 1, y - 1, width, height  # The top left pixel is (1, 1).
        valid_id = track_id if 0 <= track_id < _MAX_ID else None
        labels[number].append(RawLabel(location, name, box, rest[:1] == [0], valid_id, may_overhang=True))
    return dict(labels), incomplete_frames
