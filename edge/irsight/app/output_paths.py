"""Rejection of output paths that would destroy an input, another output or a file of another kind."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from irsight.app.config import SourceConfig
from irsight.core.errors import InputError
from irsight.media.formats import IMAGE_SUFFIXES, RADIOMETRIC_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES

_HEAD_BYTES = 4096
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | RADIOMETRIC_SUFFIXES
_OPTION_BY_SUFFIX = {
    **dict.fromkeys(_MEDIA_SUFFIXES | (RAW_SUFFIXES - {".dat"})),
    **dict.fromkeys((".csv", ".irs", ".kmz", ".onnx", ".srt", ".toml", ".xml", ".yaml", ".yml", ".zip")),
    **dict.fromkeys((".avi", ".mkv", ".mov", ".mp4"), "--video"),
    **dict.fromkeys((".jpeg", ".jpg", ".png"), "--picture"),
    **dict.fromkeys((".geojson", ".gpx", ".kml"), "--map"),
    **dict.fromkeys((".htm", ".html"), "--report"),
}
"""Extensions that declare a format, each with the option that writes it, if any."""


@dataclass(frozen=True)
class OutputFormat:
    """What an output writes, and how an earlier output of the same kind is recognised."""

    description: str
    """For messages, such as `an HTML report`."""
    suffixes: tuple[str, ...] = ()
    """The valid extensions. If empty, any extension that declares no other format is valid."""
    signature: bytes | None = None
    """A regular expression that is found in the first 4 kB of such a file. None means a provenance tag."""
    is_directory: bool = False
    is_shareable: bool = False
    """A directory that other shareable outputs may write to as well."""
    is_stream: bool = False
    """It may be standard output (`-`), a pipe or a device."""


@dataclass(frozen=True)
class OutputPath:
    flag: str
    path: Path
    format: OutputFormat


def validate_output_paths(
    outputs: Iterable[OutputPath], source: SourceConfig, inputs: Mapping[str, str | Path | None]
) -> None:
    """Raise `InputError` unless every output can be written without loss.

    `inputs` has the run's other files by role, such as `{"model": "a.irs", "configuration": None}`.
    """
    roles = {
        get_file_identity(Path("/dev/stdin" if name == "-" else name)): f"the {role}"
        for role, name in {"source": source.source, **inputs}.items()
        if name
    }
    shareable = set()
    for output in outputs:
        path, is_stdout = output.path, str(output.path) == "-"
        is_special = is_stdout or (path.exists() and not (path.is_file() or path.is_dir()))
        if is_special and not output.format.is_stream:
            raise InputError(
                f"{output.flag} cannot write to standard output, a pipe or a device; name a file"
            )
        if path.is_char_device():
            continue
        identity = "-" if is_stdout else get_file_identity(path)
        if identity in roles and not (output.format.is_shareable and identity in shareable):
            raise InputError(f"{path}: is also {roles[identity]}; choose another name for the output")
        roles[identity] = f"given to {output.flag}"
        if output.format.is_shareable:
            shareable.add(identity)
        if is_special:
            continue
        if source.source and os.path.isdir(source.source) and _is_inside_source(output, source):
            raise InputError(f"{path}: would be read as one of the source's files; use another directory")
        if output.format.is_directory:
            _validate_directory(path)
            continue
        if path.is_file() and not is_replaceable(path, output.format):
            raise InputError(
                f"{path}: holds other data than {output.format.description}, which {output.flag} would "
                "destroy; choose a new name, or to read the file, give it as SOURCE"
            )
        _validate_suffix(output)
        _validate_writable(path)


def get_file_identity(path: Path) -> object:
    """Return a value that is equal for all names of one file, whether or not the file exists."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def is_replaceable(path: Path, output_format: OutputFormat) -> bool:
    """Whether the existing file at `path` is empty or an earlier output in `output_format`."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # A power cut can leave zeros in place of the last data written.
    if len(head) < _HEAD_BYTES and not head.strip(b"\0\r\n"):
        # An empty YOLO label file declares that its image has no targets.
        return not (path.suffix == ".txt" and "labels" in path.resolve().parts[-3:])
    if output_format.signature is None:
        from irsight.media.provenance import has_provenance_tag

        return has_provenance_tag(path)
    return re.search(output_format.signature, head.lstrip(b"\0")) is not None


def _validate_suffix(output: OutputPath) -> None:
    suffix, valid_suffixes = output.path.suffix.lower(), output.format.suffixes
    if suffix not in valid_suffixes and (valid_suffixes or suffix in _OPTION_BY_SUFFIX):
        remedy = f"use the extension {' or '.join(valid_suffixes or ['.jsonl'])}"
        if (other_flag := _OPTION_BY_SUFFIX.get(suffix)) and not valid_suffixes:
            remedy += f", or write {suffix} with {other_flag}"
        raise InputError(f"{output.path}: {output.flag} writes {output.format.description}; {remedy}")


def _validate_directory(path: Path) -> None:
    existing = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    if not existing.is_dir():
        raise InputError(f"{path}: {existing.name} is a file; give a directory")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{path}: no permission to write; choose another directory")


def _validate_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a directory; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist; create it first")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write; choose another path")


def _is_inside_source(output: OutputPath, config: SourceConfig) -> bool:
    """Whether a later run on the source directory would read the output as frames."""
    from irsight.sources.directory import list_media_files

    directory, path = Path(config.source or "").resolve(), Path(os.path.realpath(output.path))
    is_media = output.format.is_directory or output.format.signature is None
    if not is_media or directory not in path.parents:
        return False
    if not output.format.is_directory and directory == path.parent:
        return True
    # Subdirectories are read only if the directory itself has no media file.
    media_files = list_media_files(directory, config.format is not None)
    return not any(each.parent == directory and each.is_file() for each in media_files)
