"""Video files as frames, with their timestamps and an account of any frames that are lost."""

import os
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import Frame, validate_image
from irsight.media.colour import IntensityConverter
from irsight.media.containers import is_truncated, read_mp4_duration
from irsight.media.formats import read_file_head
from irsight.media.video_decoding import VideoDecoder
from irsight.sources.source import SourceCounts
from irsight.utils.text import format_count

_DURATION_TOLERANCE_S = 0.3
"""By how much the audio of an undamaged MP4 may outlast its video."""


def read_video(path: str | os.PathLike[str], *, allow_colour: bool = False) -> Iterator[np.ndarray]:
    """Yield each (height, width) image of a video. If any was lost to damage, then raise `InputError`."""
    return (frame.image for frame in VideoReader(path, allow_colour=allow_colour))


class VideoReader:
    """A validated video file. Iterating over it, once, yields every decodable frame with its time.

    `fps` replaces the file's timestamps. `converter` replaces `allow_colour`, and `counts` receives the losses.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        allow_colour: bool = False,
        fps: float | None = None,
        converter: IntensityConverter | None = None,
        is_paced: bool = False,
        counts: SourceCounts | None = None,
    ) -> None:
        self._path = os.fspath(path)
        read_file_head(path)
        self._decoder = VideoDecoder(self._path)
        self.fps = fps or self._decoder.fps
        self._uses_timestamps, self._is_paced = not fps, is_paced
        self._converter, self._counts = (
            converter or IntensityConverter(allow_colour),
            counts or SourceCounts(),
        )

    def __iter__(self) -> Iterator[Frame]:
        decoder, has_partial_frame = self._decoder, is_truncated(self._path)
        images = decoder.decode_images(self._converter, self._is_paced)
        if has_partial_frame:
            # The decoder conceals whatever is missing from the last frame.
            images = (image for image, _ in pairwise(images))
        frame_count, index, time, first_timestamp, previous_timestamp = 0, -1, 0.0, 0.0, 0.0
        for image, timestamp in images:
            dropped = 0
            if not frame_count:
                first_timestamp = timestamp
            else:
                if decoder.error_count:
                    dropped = max(round((timestamp - previous_timestamp) * decoder.fps) - 1, 0)
                has_advanced = self._uses_timestamps and timestamp - first_timestamp > time
                time = timestamp - first_timestamp if has_advanced else time + (1 + dropped) / self.fps
            index += 1 + dropped
            yield Frame(
                validate_image(image, self._path, min_side=1), index, time, self._path, dropped=dropped
            )
            frame_count, previous_timestamp = frame_count + 1, max(timestamp, previous_timestamp)
        if has_partial_frame or not frame_count:
            raise InputError(
                f"{self._path}: the video is truncated after {format_count(frame_count, 'frame')}; copy it again"
            )
        if lost_count := self._count_lost_frames(frame_count, index + 1):
            self._counts.damaged += lost_count
            self._counts.dropped += lost_count - (index + 1 - frame_count)
            raise InputError(
                f"{self._path}: the video is damaged: {lost_count} of {lost_count + frame_count} frames could not "
                "be decoded; copy it again"
            )

    def _count_lost_frames(self, frame_count: int, index_count: int) -> int:
        """`index_count` includes the gaps between the `frame_count` decoded frames."""
        decoder = self._decoder
        if decoder.error_count:
            return max(max(decoder.declared_count, index_count) - frame_count, decoder.error_count)
        # Damage at the end looks like the end of the file, and only MP4 states an exact frame count. That count
        # includes any frames that an edit list hides, which the duration excludes.
        duration = read_mp4_duration(self._path) or 0.0
        is_short = frame_count < min(decoder.declared_count, (duration - _DURATION_TOLERANCE_S) * decoder.fps)
        return decoder.declared_count - frame_count if is_short else 0
