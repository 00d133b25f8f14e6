"""Annotated image files, and the output that saves a run's highest-scoring frame."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2

from irsight.core.result import Result
from irsight.media.provenance import add_image_provenance_tag
from irsight.outputs.base import Output, Region
from irsight.outputs.draw import annotate
from irsight.utils.file_io import write_atomically

log = logging.getLogger(__name__)

_JPEG_QUALITY = 88


def encode_annotated_image(result: Result, regions: Sequence[Region] = (), suffix: str = ".jpg") -> bytes:
    """Return the annotated frame as a JPEG or PNG file with irsight's provenance tag."""
    parameters = () if suffix.lower() == ".png" else (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY)
    return add_image_provenance_tag(
        cv2.imencode(suffix, annotate(result, regions=regions), parameters)[1].tobytes()
    )


class BestFrameWriter(Output):
    """Saves the frame with the highest sum of scores as a PNG or JPEG file."""

    def __init__(self, path: Path, regions: Sequence[Region] = ()) -> None:
        self._path, self._regions = path, regions
        self._best_result: Result | None = None
        self._best_total = 0.0

    def write(self, result: Result) -> None:
        total = sum([target.score for target in result.targets])
        if total >= self._best_total:
            self._best_result, self._best_total = result, total

    def close(self) -> None:
        if result := self._best_result:
            write_atomically(self._path, encode_annotated_image(result, self._regions, self._path.suffix))
            log.info("saved frame %d as %s", result.frame.index, self._path)
