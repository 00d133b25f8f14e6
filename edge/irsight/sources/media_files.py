"""Which files of a directory are read, and which are skipped."""

import mmap
import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from irsight.media.formats import IMAGE_SUFFIXES, RADIOMETRIC_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from irsight.media.jpeg import read_jpeg_size
from irsight.recording.format import is_recording
from irsight.utils.directories import walk_directory

_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | RADIOMETRIC_SUFFIXES
_DJI_LENS = re.compile(r"DJI_[\d_]+_(?:(T|R|THRM)|V|W|Z|S|WIDE|ZOOM|SCRN)(?![a-z])", re.IGNORECASE)
"""DJI names each file after its lens. The group matches the thermal one."""
_MAX_THERMAL_WIDTH = 1280


@dataclass(slots=True)
class MediaSelection:
    """The entries below a directory, by what happens to them."""

    selected: list[Path] = field(default_factory=list)
    """Files and recordings, in reading order."""
    visible_twins: list[Path] = field(default_factory=list)
    """The visible-light images and videos that a drone saves beside the thermal ones."""
    skipped: list[Path] = field(default_factory=list)
    unreadable_directories: list[Path] = field(default_factory=list)


def select_media_files(root: Path, is_raw: bool) -> MediaSelection:
    """Select a directory's own media files or, if it has none, those of its subdirectories.

    With `is_raw`, the media files are those with a raw format's extension.
    """
    selection, excluded = MediaSelection(), set()
    for directory, subdirectories, files in walk_directory(root):
        unreadable = {path for path in subdirectories if not os.access(path, os.R_OK | os.X_OK)}
        selection.unreadable_directories += sorted(unreadable)
        subdirectories[:] = [path for path in subdirectories if path not in unreadable]
        if directory not in excluded and not is_raw and is_recording(directory):
            selection.selected.append(directory)
            subdirectories.clear()
            continue
        media = [] if directory in excluded else _select_own_files(files, is_raw)
        if media or directory in excluded:
            excluded.update(subdirectories)
        twins = _find_visible_twins(media)
        selection.selected += [path for path in media if path not in twins]
        selection.visible_twins += sorted(twins)
        used = {*media}
        stems = {path.stem for path in media}
        selection.skipped += [
            path
            for path in files
            if path not in used and not (path.suffix.lower() == ".srt" and path.stem in stems)
        ]
    return selection


def _select_own_files(files: list[Path], is_raw: bool) -> list[Path]:
    suffixes = RAW_SUFFIXES if is_raw else _MEDIA_SUFFIXES
    media = [path for path in files if path.suffix.lower() in suffixes]
    if media or is_raw:
        return media
    # Beside other media, a CSV file is a copy of it, a log or a table of results.
    tables = [path for path in files if path.suffix.lower() == ".csv" and path.is_file()]
    if not tables:
        return []
    from irsight.media.temperature_csv import is_temperature_csv

    return [path for path in tables if is_temperature_csv(str(path))]


def _find_visible_twins(media: list[Path]) -> set[Path]:
    dji_files = [path for path in media if path.name[:4].upper() == "DJI_"]
    lenses = {path: _DJI_LENS.match(path.name) for path in dji_files}
    twins = {path for path, lens in lenses.items() if (not lens[1] if lens else _is_wide_jpeg(path))}
    return twins if len(twins) < len(dji_files) else set()


def _is_wide_jpeg(path: Path) -> bool:
    """Older models number both images alike, but only the visible one is wider than any thermal rendering."""
    if path.suffix.lower() in (".jpg", ".jpeg") and path.is_file():
        with (
            suppress(OSError, ValueError, struct.error),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return read_jpeg_size(data)[0] > _MAX_THERMAL_WIDTH  # type: ignore[arg-type]
    return False
