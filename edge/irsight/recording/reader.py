"""Playback of a recording, frame for frame."""

import csv
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.recording.format import (
    COLUMNS_BY_FORMAT,
    IndexEntry,
    get_segment_paths,
    list_segment_numbers,
    read_manifest,
)

_log = logging.getLogger(__name__)

_MIN_GAP_S = 1.0
"""The least time between two runs that recorded into one directory."""


class RecordingReader:
    """Iterates over the frames as recorded. Damage is logged, counted in `failures` and skipped."""

    def __init__(self, directory: Path) -> None:
        manifest = read_manifest(directory)
        self.fps = manifest.fps
        self.failures = 0
        self._directory, self._default_columns = directory, COLUMNS_BY_FORMAT[manifest.format]

    def __iter__(self) -> Iterator[Frame]:
        previous: Frame | None = None
        index_shift, time_shift, earlier_failures, name = 0, 0.0, self.failures, str(self._directory)
        for frame, image in self._read_segments():
            if previous is None:
                time_shift = -frame.time
            elif frame.index <= previous.index or frame.time < previous.time:
                # A later run resumed this recording, and counted from zero again.
                gap_s = frame.utc - previous.utc if frame.utc and previous.utc else 0.0
                index_shift += previous.index + 1 - frame.index
                time_shift += previous.time + max(gap_s, _MIN_GAP_S) - frame.time
            yield replace(
                frame,
                image=image,
                index=frame.index + index_shift,
                time=frame.time + time_shift,
                source=name,
                cut=frame.cut or self.failures > earlier_failures,
            )
            previous, earlier_failures = frame, self.failures
        if previous is None:
            cause = (
                "no frame can be read; restore its files" if self.failures else "it is empty; record again"
            )
            raise InputError(f"{self._directory}: {cause}")

    def _read_segments(self) -> Iterator[tuple[Frame, np.ndarray]]:
        for number in list_segment_numbers(self._directory):
            tiff_path, index_path = get_segment_paths(self._directory, number)
            try:
                yield from self._read_segment(tiff_path, index_path)
            except OSError as error:
                # A ring buffer that is still recording may have deleted both files.
                if tiff_path.exists() or index_path.exists():
                    self._report_damage(f"{error.filename or tiff_path}: {error.strerror}; restore the file")

    def _read_segment(self, tiff_path: Path, index_path: Path) -> Iterator[tuple[Frame, np.ndarray]]:
        entries = self._read_index(index_path)
        if not entries:
            return
        with tiff_path.open("rb") as file:
            for entry in entries:
                image = np.empty(entry.shape, entry.dtype)
                file.seek(entry.offset)
                if file.readinto(image.data) < image.nbytes:
                    self._report_damage(f"{tiff_path}: truncated at frame {entry.frame.index}; copy it again")
                    return
                yield entry.frame, image

    def _read_index(self, path: Path) -> list[IndexEntry]:
        # A power cut can leave zeros, or part of a line, at the end.
        lines = path.read_text("utf-8-sig", errors="replace").rstrip("\0").split("\n")
        columns, entries, damaged_lines = self._default_columns.split(","), [], []
        for line_number, line in enumerate(lines, 1):
            try:
                cells = [cell.strip() for cell in next(csv.reader([line.strip()]))]
                if cells and cells[0].lower() == "frame":
                    columns = [cell.lower() for cell in cells]
                elif any(cells):
                    entries.append(IndexEntry.from_row(dict(zip(columns, cells, strict=False))))
            except (ValueError, KeyError, TypeError, csv.Error):
                if line_number < len(lines):
                    damaged_lines.append(line_number)
        if damaged_lines:
            self._report_damage(
                f"{path}:{damaged_lines[0]}: expected {self._default_columns}; restore the file as recorded"
            )
        return entries

    def _report_damage(self, message: str) -> None:
        self.failures += 1
        _log.warning("%s", message)
