"""Frame continuity. Only this module decides how a stored frame relates to the previous one.

A reader states what it knows (`still` for an image file, `cut` after lost data); the functions here derive
the rest from clip lengths, frame sizes and file names. The tracker reads the resulting flags.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from irsight.core.frame import Frame

MIN_VIDEO_FRAMES = 3
"""The tracker confirms a target on its third detection, so a shorter video would have no targets."""
_TRAILING_NUMBER = re.compile(r"(\d+)\D*$")


def limit_frames(frames: Iterable[Frame], max_frames: int | None) -> Iterator[Frame]:
    """Yield the first `max_frames` frames (None for all), as still images if they are too few to track."""
    limited = islice(frames, max_frames)
    if max_frames is not None and max_frames < MIN_VIDEO_FRAMES:
        return (replace(frame, still=True) for frame in limited)
    return limited


def mark_short_video(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Mark the frames as still images if they are too few to track. It reads ahead, so not for live sources."""
    remaining, buffered = iter(frames), []
    try:
        for frame in islice(remaining, MIN_VIDEO_FRAMES):
            buffered.append(frame)
    finally:
        # The frames that precede a read error are delivered too.
        is_short = len(buffered) < MIN_VIDEO_FRAMES
        while buffered:
            yield replace(buffered.pop(0), still=True) if is_short else buffered.pop(0)
    yield from remaining


def mark_size_changes(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Set `cut` on each frame whose size differs from that of the previous frame."""
    shape = None
    for frame in frames:
        yield frame if shape in (None, frame.image.shape) else replace(frame, cut=True)
        shape = frame.image.shape


def mark_numbering_gaps(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Set `skips_frames` on each still image whose file is not numbered one above the previous file."""
    previous_name = ""
    for frame in frames:
        if frame.still and frame.source != previous_name:
            is_consecutive = _are_consecutive(previous_name, frame.source)
            previous_name = frame.source
            yield frame if is_consecutive else replace(frame, skips_frames=True)
        else:
            yield frame


def is_cut_between_files(previous: Frame, first: Frame, is_video: bool) -> bool:
    """Whether a file's `first` frame is a discontinuity after the last frame of the `previous` file.

    Image files of one size in one directory may be a sequence; videos and recordings never continue another.
    """
    return (
        is_video
        or (first.is_sensor_data and not first.still)
        or first.still != previous.still
        or os.path.dirname(first.source) != os.path.dirname(previous.source)
        or first.image.shape != previous.image.shape
    )


def _are_consecutive(previous_name: str, name: str) -> bool:
    first, second = (_TRAILING_NUMBER.search(os.path.splitext(n)[0][-32:]) for n in (previous_name, name))
    return bool(first and second and int(second[1]) == int(first[1]) + 1)
