"""The base of the data set writers, whose directory appears only when it is complete."""

import logging
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame
from irsight.core.result import Result
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.outputs.base import Output
from irsight.utils.file_io import replace_atomically
from irsight.utils.text import format_count

logger = logging.getLogger(__name__)

_MAX_NAME_LENGTH = 60


def sanitise_file_name(text: str) -> str:
    """Return `text` as a single path component, so that a model's class name cannot traverse directories."""
    return re.sub(r"[^\w-]+", "_", text).strip("_")[-_MAX_NAME_LENGTH:] or "unnamed"


def validate_new_directory(directory: Path) -> None:
    """Raise `InputError` unless `directory` is absent or empty."""
    if directory.exists() and not (directory.is_dir() and not any(directory.iterdir())):
        raise InputError(f"{directory}: already exists and may hold corrected labels; give a new directory")


class DatasetWriter(Output):
    """An output and a context manager. Leaving the context publishes the frames, even after a source error."""

    def __init__(self, directory: Path, normaliser: IntensityNormaliser) -> None:
        validate_new_directory(directory)
        self._directory, self._normaliser = directory, normaliser
        self._stack = ExitStack()
        self._frame_count = 0
        self._has_write_error = False
        self._still_names: set[str] = set()

    def __enter__(self) -> "DatasetWriter":
        self._temporary_directory = self._stack.enter_context(
            replace_atomically(self._directory, directory=True)
        )
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_write_error or not self._frame_count:
            with self._stack:
                shutil.rmtree(self._temporary_directory)
            return
        with self._stack:
            summary = self._finish()
        logger.info(
            "from %s, wrote to %s: %s", format_count(self._frame_count, "frame"), self._directory, summary
        )

    def write(self, result: Result) -> None:
        """Add a frame, unless it was captured during a flat-field correction."""
        if not result.frame.shutter:
            self._frame_count += 1
            self._add_frame(result, self._normaliser.apply(result.frame.image))

    def _add_frame(self, result: Result, image: np.ndarray) -> None:
        """Sample one frame. `image` is its normalised uint8 image."""
        raise NotImplementedError

    def _finish(self) -> str:
        """Write the remaining files, and return a summary of the directory."""
        raise NotImplementedError

    def _create_stem(self, frame: Frame) -> str:
        """Return a still's own stem, or a clip's stem and the frame index, by which training groups frames."""
        stem = sanitise_file_name(Path(frame.source).stem)
        if frame.still and stem.lower() not in self._still_names:
            self._still_names.add(stem.lower())
            return stem
        # A sanitised stem has no dot, so these names cannot collide with a still's.
        return f"{stem}.{frame.index:06d}" if self._still_names else f"{stem}_{frame.index:06d}"

    def _write_file(self, name: str, content: np.ndarray | str) -> None:
        """Write an image as PNG, or text as UTF-8."""
        data = (
            content.encode(errors="replace") if isinstance(content, str) else cv2.imencode(".png", content)[1]
        )
        path = self._temporary_directory / name
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(bytes(data))
        except OSError as error:
            self._has_write_error = True
            raise InputError(f"{self._directory}: {error.strerror}; choose another directory") from None

    def _remove_file(self, name: str) -> None:
        (self._temporary_directory / name).unlink()
