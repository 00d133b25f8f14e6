"""One file as a source, and the table of file types."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS, MIN_SIDE, Frame, validate_size
from irsight.media.colour import IntensityConverter
from irsight.media.containers import is_container
from irsight.media.flir.sequence import read_sequence_frame_rate, read_sequence_frames
from irsight.media.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES, detect_image_format, read_file_head
from irsight.sources.continuity import mark_short_video, mark_size_changes
from irsight.sources.images import read_still_frames
from irsight.sources.options import SourceOptions
from irsight.sources.source import OpenedSource, SourceContext

FileFrames = tuple[Iterable[Frame], float]
"""A file's frames with their indices and times, and its frame rate."""
FileOpener = Callable[[str, SourceContext, IntensityConverter], FileFrames]


def _number_frames(
    frames: Iterable[Frame], path: str, fps: float, options: SourceOptions, still: bool
) -> FileFrames:
    """Set indices, and times from the stored `utc` where it advances and from the frame rate elsewhere."""
    fps = options.fps or fps

    def generate_frames() -> Iterator[Frame]:
        index, time, previous_utc, start_utc = -1, 0.0, None, 0.0
        for frame in frames:
            index += 1 + frame.dropped
            if frame.utc and previous_utc and frame.utc > previous_utc and not options.fps:
                time = round(frame.utc - start_utc, 6)
            else:
                time = time + (1 + frame.dropped) / fps if previous_utc else max(time, index / fps)
                start_utc = (frame.utc or 0.0) - time
            previous_utc = frame.utc
            yield replace(frame, index=index, time=time, source=path, still=still)

    return generate_frames() if still else mark_short_video(generate_frames()), fps


def _open_images(path: str, context: SourceContext, converter: IntensityConverter) -> FileFrames:
    return _number_frames(read_still_frames(path, converter), path, DEFAULT_FPS, context.options, still=True)


def _open_video(path: str, context: SourceContext, converter: IntensityConverter) -> FileFrames:
    from irsight.sources.video import VideoReader

    options = context.options
    video = VideoReader(
        path, converter=converter, fps=options.fps, is_paced=bool(options.pace), counts=context.counts
    )
    return mark_short_video(video), video.fps


def _open_flir(path: str, context: SourceContext, _: IntensityConverter) -> FileFrames:
    fps = read_sequence_frame_rate(path) or DEFAULT_FPS
    return _number_frames(read_sequence_frames(path), path, fps, context.options, still=False)


def _open_cptv(path: str, context: SourceContext, _: IntensityConverter) -> FileFrames:
    from irsight.media.cptv import read_cptv_frame_rate, read_cptv_frames

    return _number_frames(
        read_cptv_frames(path), path, read_cptv_frame_rate(path), context.options, still=False
    )


def _open_irg(path: str, context: SourceContext, _: IntensityConverter) -> FileFrames:
    from irsight.media.irg import read_irg_frames

    return _number_frames(read_irg_frames(path), path, DEFAULT_FPS, context.options, still=True)


def _open_csv(path: str, context: SourceContext, _: IntensityConverter) -> FileFrames:
    from irsight.media.temperature_csv import read_csv_frames

    frames = read_csv_frames(path, has_units=context.options.units is not None)
    return _number_frames(frames, path, DEFAULT_FPS, context.options, still=False)


def _is_video(head: bytes, suffix: str) -> bool:
    # A Motion JPEG file starts as a JPEG does.
    return is_container(head) or (suffix in VIDEO_SUFFIXES and detect_image_format(head) in (None, "jpeg"))


FILE_TYPES: tuple[tuple[Callable[[bytes, str], bool], FileOpener], ...] = (
    (_is_video, _open_video),
    (lambda head, _: detect_image_format(head) == "fff", _open_flir),
    (lambda head, suffix: bool(detect_image_format(head)) or suffix in IMAGE_SUFFIXES, _open_images),
    (lambda _, suffix: suffix in (".seq", ".csq", ".fff"), _open_flir),
    (lambda _, suffix: suffix == ".cptv", _open_cptv),
    (lambda _, suffix: suffix == ".irg", _open_irg),
    (lambda _, suffix: suffix in (".csv", ".tsv", ".txt"), _open_csv),
)
"""A test of a file's first bytes and lower-case extension, and the function that opens it. The first match wins."""


def open_source(path: str, context: SourceContext) -> OpenedSource:
    """Open a regular file."""
    validate_stored_options(path, context.options)
    frames, fps = open_file(path, context, IntensityConverter(context.options.allow_colour, verbose=True))
    return OpenedSource(frames, path, fps)


def validate_stored_options(name: str, options: SourceOptions) -> None:
    """Raise `InputError` for options that do not apply to a file or directory."""
    if options.live:
        raise InputError(f"{name}: `live` is for pipes; to play a file as a camera, give `pace=FPS`")
    if options.size and not options.format:
        raise InputError(f"{name}: `size` is for raw frames; add `format`, or omit it")


def open_file(path: str, context: SourceContext, converter: IntensityConverter) -> FileFrames:
    """Return a file's frames, with their poses, and its frame rate. The header is validated immediately."""
    if context.options.format:
        from irsight.sources.raw import RawReader

        reader = RawReader(path, context, converter)
        return reader, reader.fps
    head, suffix = read_file_head(path), os.path.splitext(path)[1].lower()
    for matches, open_frames in FILE_TYPES:
        if matches(head, suffix):
            frames, fps = open_frames(path, context, converter)
            return context.pose_provider.attach(mark_size_changes(_validate_sizes(frames)), Path(path)), fps
    raise InputError(
        f"{path}: not an image, video or thermal camera file; for raw frames give `format` (y16, y8, f32 or tc001) "
        "and `size`"
    )


def _validate_sizes(frames: Iterable[Frame]) -> Iterator[Frame]:
    for frame in frames:
        validate_size(frame.image.shape[1], frame.image.shape[0], frame.source, MIN_SIDE)
        yield frame
