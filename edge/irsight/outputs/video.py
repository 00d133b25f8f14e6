"""An annotated video of the whole run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output, Region
from irsight.outputs.draw import annotate
from irsight.outputs.tone_mapping import ToneMapper
from irsight.outputs.video_encoder import VideoEncoder
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

_QUEUE_CAPACITY = 8
_CLOSE_TIMEOUT_S = 30.0


class VideoWriter(Output):
    """For a `live` source, frames are skipped when the encoder is too slow; the video keeps real time."""

    def __init__(self, path: Path, fps: float | None, *, live: bool, regions: Sequence[Region] = ()) -> None:
        self._path, self._live, self._regions = path, live, regions
        self._skipped_count = 0
        self._tone_mapper = ToneMapper()
        self._encoder = VideoEncoder(path, fps)
        self._writer = BackgroundWriter(
            "video", self._encode_result, on_finish=self._encoder.close, on_error=self._report_error
        )

    def write(self, result: Result) -> None:
        self._skipped_count += not self._writer.enqueue(result, _QUEUE_CAPACITY, block=not self._live)

    def close(self) -> None:
        self.failed = not self._writer.close(_CLOSE_TIMEOUT_S) or self._writer.error is not None
        if self._encoder.frame_count and not self.failed:
            skipped = f"; {self._skipped_count} skipped because the encoder was too slow"
            frames = format_count(self._encoder.frame_count, "frame")
            log.info("saved %s as %s%s", frames, self._path, skipped if self._skipped_count else "")

    def _encode_result(self, result: Result) -> None:
        self._encoder.add_frame(annotate(result, self._tone_mapper, self._regions), result.frame.time)

    def _report_error(self, error: Exception) -> None:
        log.warning("%s: the video was not saved: %s", self._path, getattr(error, "strerror", None) or error)
