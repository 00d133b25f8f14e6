"""Validation of labels against their images, shared by all formats."""

import math
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from irsight.core.boxes import Box
from irsight.core.errors import InputError
from irsight.core.frame import MAX_SIDE, MIN_SIDE
from irsight.media.formats import detect_image_format
from irsight.media.headers import read_declared_size
from irsight.sources.images import read_image
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame

Location = str | Path | Callable[[], str]
"""A file and line, or a function that finds them where that is expensive."""

_IGNORE_CLASSES = {"dontcare", "ignore", "ignored", "ignoreregion", "ignoredregion", "ignoredregions"}
_IGNORE_PREFIX = re.compile(r"ignore[ _-](.+)", re.IGNORECASE)
_BACKGROUND_CLASS = -2
# Tools round their coordinates, and disagree by one pixel about the frame's edge.
_MAX_OVERHANG_PIXELS = 1.5


@dataclass(frozen=True, slots=True)
class RawLabel:
    """One box as its file states it."""

    location: Location
    class_name: str | None
    """None for an unknown class, whose box becomes an ignored region."""
    box: Sequence[float]
    ignore: bool = False
    track: int | None = None
    may_overhang: bool = False
    """The box is clipped without a report: it follows a track, or bounds a rotated box."""


@dataclass(slots=True)
class ImageLabels:
    """One image's labels before validation."""

    path: Path
    labels: list[RawLabel] = field(default_factory=list)
    complete: bool = True
    normalised: bool = False
    """Boxes are fractions of the image's size."""
    stated_size: tuple[float, float] | None = None
    date: str = ""


def _read_image_size(path: Path) -> tuple[int, int]:
    """Return (width, height), from the header of a complete PNG or JPEG and otherwise by decoding."""
    with suppress(OSError, struct.error), path.open("rb") as file:
        image_format = detect_image_format(file.peek(32))
        data = file.read() if image_format in ("png", "jpeg") else b""
        # A radiometric JPEG embeds a frame of another size, and Exif may rotate the image.
        has_metadata = any(marker in data for marker in (b"FLIR\0", b"Exif\0", b"eXIf"))
        if image_format and not has_metadata and (image_format == "jpeg" or b"IEND" in data[-12:]):
            return read_declared_size(image_format, data)
    height, width = read_image(path, allow_colour=True).shape
    return width, height


class LabelValidator:
    """Collects a data set's classes and problems, and converts raw labels to frames."""

    def __init__(self) -> None:
        self.classes: list[str] = []
        self.problems: list[str] = []
        self._indices: dict[str, int] = {}
        self._resolved: dict[str | None, tuple[int, bool]] = {}

    def report_problem(self, location: Location, message: str) -> None:
        """Record `message` after its file and line."""
        self.problems.append(f"{location() if callable(location) else location}: {message}")

    def get_single_file(self, files: Sequence[Path]) -> Path | None:
        """Return the only file of a pairing group. For a group of several, report them and return None."""
        if len(files) == 1:
            return files[0]
        others = " and ".join(map(str, files[1:4]))
        self.report_problem(
            files[0],
            f"has the same stem as {others}, so the labels are ambiguous; skipped until one is removed",
        )
        return None

    def add_classes(self, names: Iterable[str]) -> None:
        """Register `names` in order, so that classes without boxes keep their indices."""
        for name in sorted(names, key=lambda name: bool(_IGNORE_PREFIX.match(name))):
            self.resolve_class(name)

    def resolve_class(self, name: str | None) -> tuple[int, bool]:
        """Return a name's class index, and whether it marks an ignored region (`ignore`, `ignore_person`).

        Names that differ only in case or spacing are one class. A new name is registered.
        """
        if name not in self._resolved:
            printable_name = "".join(filter(str.isprintable, " ".join((name or "").split())))
            key = printable_name.casefold()
            letters = "".join(filter(str.isalnum, key))
            prefixed = _IGNORE_PREFIX.match(key)
            if not key or letters in _IGNORE_CLASSES:
                self._resolved[name] = ANY_CLASS, True
            elif letters == "background":
                self._resolved[name] = _BACKGROUND_CLASS, False
            elif prefixed and prefixed[1] in self._indices:
                self._resolved[name] = self._indices[prefixed[1]], True
            else:
                if self._indices.setdefault(key, len(self.classes)) == len(self.classes):
                    self.classes.append(printable_name)
                self._resolved[name] = self._indices[key], False
        return self._resolved[name]

    def read_size(self, image: ImageLabels) -> tuple[int, int] | None:
        """Return the image's (width, height), or report why it is unusable and return None."""
        try:
            width, height = _read_image_size(image.path)
        except (InputError, OSError) as error:
            self.problems.append(str(error))
            return None
        if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
            message = f"is {width}x{height}, but each side must be {MIN_SIDE} to {MAX_SIDE} pixels; skipped"
            self.report_problem(image.path, message)
            return None
        stated_size = image.stated_size
        if image.labels and stated_size and all(stated_size) and stated_size != (width, height):
            self.report_problem(
                image.labels[0].location,
                f"labelled at {stated_size[0]:g}x{stated_size[1]:g} but {image.path.name} is {width}x{height}; "
                "skipped until the labels are exported for this image",
            )
            return None
        return width, height

    def create_frame(
        self,
        image: ImageLabels,
        size: tuple[int, int],
        sequence: str,
        index: int,
        *,
        time: float | None = None,
        in_video: bool = False,
    ) -> LabelledFrame:
        """Clip the labels of `image` to `size` (width, height), and separate targets from ignored regions."""
        boxes, labels, tracks, ignore, ignore_labels = [], [], [], [], []
        is_complete, has_invalid_box = image.complete, False
        for label in image.labels:
            box = self._clip_box(label, size, image.normalised)
            class_index, is_ignore_class = self.resolve_class(label.class_name)
            if box is None:
                has_invalid_box = True
                is_complete &= math.isfinite(sum(label.box))
            if box is None or class_index == _BACKGROUND_CLASS:
                continue
            if label.ignore or is_ignore_class:
                ignore.append(box)
                ignore_labels.append(class_index)
            else:
                boxes.append(box)
                labels.append(class_index)
                tracks.append(label.track)
        has_tracks = time is not None and None not in tracks and len(set(tracks)) == len(tracks)
        return LabelledFrame(
            name=f"{image.path}:{index + 1}" if in_video else str(image.path),
            sequence=sequence,
            index=index,
            boxes=np.array(boxes, np.float32).reshape(-1, 4),
            labels=np.array(labels, np.int64),
            tracks=np.array(tracks, np.int64) if has_tracks else None,
            ignore=np.array(ignore, np.float32).reshape(-1, 4),
            # A frame whose boxes are all invalid must not become a negative sample.
            complete=is_complete and bool(boxes or ignore or not has_invalid_box),
            ignore_labels=np.array(ignore_labels, np.int64),
            path=image.path,
            size=size,
            time=time,
            in_video=in_video,
        )

    def _clip_box(self, label: RawLabel, size: tuple[int, int], normalised: bool) -> Box | None:
        frame_width, frame_height = size
        x, y, width, height = label.box
        if normalised:
            x, y, width, height = (
                x * frame_width,
                y * frame_height,
                width * frame_width,
                height * frame_height,
            )
        if x >= 0 and y >= 0 and x < x + width <= frame_width and y < y + height <= frame_height:
            return x, y, width, height
        left, top = max(x, 0), max(y, 0)
        right, bottom = min(x + width, frame_width), min(y + height, frame_height)
        frame_text = f"the {frame_width}x{frame_height} frame"
        if not math.isfinite(x + y + width + height):
            message = "box has a value that is not finite"
        elif width <= 0 or height <= 0:
            message = f"box of {width:g}x{height:g} pixels has no area"
        elif right <= left or bottom <= top:
            message = (
                f"box is outside {frame_text}" + " (coordinates must be fractions from 0 to 1)" * normalised
            )
        else:
            overhang = max(-x, -y, x + width - frame_width, y + height - frame_height)
            if overhang > _MAX_OVERHANG_PIXELS and not label.may_overhang:
                self.report_problem(label.location, f"box extends outside {frame_text}; clipped")
            return left, top, right - left, bottom - top
        self.report_problem(label.location, f"{message}; skipped")
        return None
