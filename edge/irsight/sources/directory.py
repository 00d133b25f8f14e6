"""A directory as one source: its media files and recordings, one after another."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from irsight.core.errors import InputError
from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.media.colour import IntensityConverter
from irsight.media.formats import RAW_SUFFIXES, VIDEO_SUFFIXES
from irsight.recording.format import is_recording
from irsight.sources.continuity import is_cut_between_files, mark_short_video
from irsight.sources.files import FileFrames, open_file, validate_stored_options
from irsight.sources.media_files import MediaSelection, select_media_files
from irsight.sources.source import Frames, OpenedSource, SourceContext
from irsight.utils.directories import convert_os_error
from irsight.utils.text import format_count

_log = logging.getLogger(__name__)


def open_source(name: str, context: SourceContext) -> OpenedSource:
    """Open a recording or a directory. A file that cannot be read is reported, counted and skipped."""
    options = context.options
    validate_stored_options(name, options)
    if is_recording(Path(name)):
        frames, fps = _open_recording(Path(name), context)
        return OpenedSource(frames, name, fps, is_preprocessed=True)
    selection = select_media_files(Path(name), is_raw=bool(options.format))
    context.counts.skipped = _count_suffixes(selection.skipped + selection.visible_twins)
    if not selection.selected:
        raise _create_empty_error(name, selection, is_raw=bool(options.format))
    _log_skipped_files(name, selection)
    return OpenedSource(_concatenate_files(selection.selected, context), name, options.fps or DEFAULT_FPS)


def open_paths(paths: list[Path], context: SourceContext) -> OpenedSource:
    """Open files as if they were the listing of a directory, in the given order."""
    if not paths:
        raise InputError("the list of files is empty; give at least one path")
    name = str(paths[0].parent)
    validate_stored_options(name, context.options)
    return OpenedSource(_concatenate_files(paths, context), name, context.options.fps or DEFAULT_FPS)


def list_media_files(directory: Path, is_raw: bool) -> list[Path]:
    """Return the files and recordings that are read when `directory` is the source."""
    return select_media_files(directory, is_raw).selected


def _count_suffixes(paths: list[Path]) -> Counter[str]:
    return Counter(path.suffix.lower() for path in paths)


def _describe_files(paths: list[Path]) -> str:
    counts = _count_suffixes(paths).most_common()
    return ", ".join(f"{count:,} {suffix or 'without extension'}" for suffix, count in counts)


def _create_empty_error(name: str, selection: MediaSelection, is_raw: bool) -> InputError:
    contents = f" (only {_describe_files(selection.skipped)})" if selection.skipped else ""
    if is_raw:
        return InputError(
            f"{name}: no {', '.join(sorted(RAW_SUFFIXES))} files{contents}; name the file itself"
        )
    has_raw_files = not RAW_SUFFIXES.isdisjoint(_count_suffixes(selection.skipped))
    remedy = "for raw files give `format` and `size`" if has_raw_files else "name a directory that has some"
    return InputError(f"{name}: no images or videos{contents}; {remedy}")


def _log_skipped_files(name: str, selection: MediaSelection) -> None:
    if twins := selection.visible_twins:
        _log.warning(
            "%s: skipping %s (%s)",
            name,
            format_count(len(twins), "visible-light file"),
            _describe_files(twins),
        )
    if skipped := selection.skipped:
        directories = {path.parent for path in selection.selected}
        nested = next(
            (path.parent for path in skipped if not directories.isdisjoint(path.parent.parents)), None
        )
        note = f"; subdirectories such as {nested} need their own run" if nested else ""
        _log.warning(
            "%s: skipping %s (%s)%s", name, format_count(len(skipped), "file"), _describe_files(skipped), note
        )
    for directory in selection.unreadable_directories:
        _log.warning("%s: permission denied; skipping this directory", directory)


def _open_recording(directory: Path, context: SourceContext) -> FileFrames:
    from irsight.recording.reader import RecordingReader

    context.options.reject(str(directory), "a recording stores its times and pixel format", "fps", "format")
    reader, earlier_failures = RecordingReader(directory), context.counts.failures

    def generate_frames() -> Iterator[Frame]:
        for frame in reader:
            context.counts.failures = earlier_failures + reader.failures
            yield frame
        context.counts.failures = earlier_failures + reader.failures

    return mark_short_video(generate_frames()), reader.fps or DEFAULT_FPS


def _concatenate_files(paths: list[Path], context: SourceContext) -> Frames:
    previous, converter = None, IntensityConverter(context.options.allow_colour, verbose=True)
    for path in paths:
        if context.is_closed:
            return
        try:
            is_directory = os.path.isdir(path)
            frames, fps = (
                _open_recording(path, context) if is_directory else open_file(str(path), context, converter)
            )
            start_time = previous.time + 1 / fps if previous else 0.0
            for position, frame in enumerate(frames):
                is_cut = frame.cut
                if previous and not position:
                    is_video = is_directory or path.suffix.lower() in VIDEO_SUFFIXES
                    is_cut = is_cut_between_files(previous, frame, is_video)
                index = (previous.index + 1 if previous else 0) + frame.dropped
                previous = replace(frame, index=index, time=start_time + frame.time, cut=is_cut)
                yield previous
        except (InputError, OSError) as error:
            _log.error("%s", convert_os_error(path, error) if isinstance(error, OSError) else error)
            context.counts.failures += 1
