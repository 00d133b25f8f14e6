"""Collects each target's best images, and writes the survey report."""

import heapq
import os
from pathlib import Path

from irsight.core.errors import InputError
from irsight.core.result import Result
from irsight.geolocation import Geolocator
from irsight.geolocation.sightings import MergedTarget
from irsight.outputs.survey_output import SurveyOutput
from irsight.outputs.survey_report.images import TargetImages, encode_crop, encode_frame
from irsight.outputs.survey_report.page import MAX_LISTED_COUNT, render_survey_page
from irsight.utils.file_io import write_atomically
from irsight.utils.text import format_count

MAX_FRAME_COUNT = 500
"""Targets ranked below this keep only their crop, which limits the page to about 50 MB."""
WRITE_INTERVAL_S = 10.0
_EVICTION_INTERVAL = 100
"""In encoded frames."""


class SurveyReportWriter(SurveyOutput):
    """Replaces the page at `path` atomically during the run. `geolocator` is the pipeline's."""

    def __init__(self, path: str | os.PathLike[str], geolocator: Geolocator | None = None) -> None:
        path = Path(path)
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path}: the report is a web page; end its name in .html")
        self._path = path
        self._images: dict[int, TargetImages] = {}
        self._encoded_count = 0
        super().__init__(path, geolocator, WRITE_INTERVAL_S)

    def handle_changes(self, result: Result, targets: list[MergedTarget]) -> None:
        frame, images = result.frame, self._images
        improved = [
            target
            for target in targets
            if (target.best.frame_index, target.best.time) == (frame.index, frame.time)
            and (target.number not in images or target.best.score > images[target.number].score)
        ]
        if not improved:
            return
        encoded_frame, (height, width) = encode_frame(frame), frame.image.shape
        for target in improved:
            box = target.best.box
            relative_box = box[0] / width, box[1] / height, box[2] / width, box[3] / height
            images[target.number] = TargetImages(
                encode_crop(frame, box), encoded_frame, relative_box, target.best.score
            )
        self._encoded_count += 1
        if self._encoded_count % _EVICTION_INTERVAL == 0:
            self._evict_images()

    def publish(self) -> None:
        self._evict_images()
        write_atomically(self._path, render_survey_page(self.survey, self._images))

    def format_summary(self) -> str:
        return f"reported {format_count(len(self.survey.rank_targets()), 'target')}"

    def _evict_images(self) -> None:
        ranked = heapq.nlargest(MAX_LISTED_COUNT, self._images.items(), key=lambda item: item[1].score)
        for _, images in ranked[MAX_FRAME_COUNT:]:
            images.frame = None
        self._images = dict(ranked)
