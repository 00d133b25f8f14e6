"""The files of a recording, and the lines of its indexes."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import MAX_SIDE, Frame, PlanckCurve, Radiometry
from irsight.core.pose import Pose

MANIFEST = "recording.json"
FORMAT = 2
# `type` is last because no prefix of its values is valid, which reveals a partially written line.
COLUMNS_BY_FORMAT = {
    1: "frame,time,utc,dropped,still,cut,shutter,c_scale,c_offset,position,width,height,type",
    2: "frame,time,utc,dropped,still,cut,shutter,c_scale,c_offset,planck,pose,position,width,height,type",
}
"""Each index starts with one of these lines, so a recording that was resumed may hold both formats."""
COLUMNS = COLUMNS_BY_FORMAT[FORMAT]
_DTYPES = {"uint8": "u1", "uint16": "<u2", "float32": "<f4"}
_DTYPE_NAMES = {"B": "uint8", "H": "uint16", "f": "float32"}
_POSE_FIELDS = tuple(each.name for each in fields(Pose))
_SEGMENT_NAME = re.compile(r"\d{6,}\.(tiff|csv)")


def is_recording(directory: Path) -> bool:
    """Whether `directory` has a recording's manifest."""
    return (directory / MANIFEST).is_file()


def encode_manifest(source: str, fps: float | None) -> bytes:
    """Return the content of the manifest."""
    return json.dumps({"format": FORMAT, "source": source, "fps": fps}, indent=1).encode() + b"\n"


@dataclass(frozen=True, slots=True)
class Manifest:
    """The content of `recording.json`."""

    format: int
    source: str
    fps: float | None


def read_manifest(directory: Path) -> Manifest:
    """Read a recording's manifest. Raise `InputError` if it is corrupt or from a later release."""
    path = directory / MANIFEST
    try:
        content = json.loads(path.read_bytes())
        version, fps = content["format"], float(content["fps"] or 0)
        is_known = version in COLUMNS_BY_FORMAT
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
        raise InputError(
            f'{path}: the file is damaged; replace it with {{"format": {FORMAT}, "fps": null}}'
        ) from None
    if not is_known:
        raise InputError(f"{path}: the recording has format {version!r}, not 1 to {FORMAT}; update irsight")
    return Manifest(version, str(content.get("source", "")), fps if 0 < fps < math.inf else None)


def list_segment_numbers(directory: Path) -> list[int]:
    """Return the numbers of a recording's segments, in ascending order."""
    return sorted({int(path.stem) for path in directory.iterdir() if _SEGMENT_NAME.fullmatch(path.name)})


def get_segment_paths(directory: Path, number: int) -> tuple[Path, Path]:
    """Return the paths of a segment's TIFF file and its index."""
    return directory / f"{number:06d}.tiff", directory / f"{number:06d}.csv"


def format_index_line(frame: Frame, offset: int) -> str:
    """Return the index line of a frame whose pixels start at byte `offset` of the TIFF file.

    Numbers keep every digit, so that a replay gives the same results.
    """
    utc = "" if frame.utc is None else f"{frame.utc:.6f}"
    radiometry, height, width = frame.radiometry, *frame.image.shape
    scale = f"{float(radiometry.scale)!r},{float(radiometry.offset)!r}" if radiometry else ","
    planck = (
        " ".join(repr(float(n)) for n in astuple(radiometry.planck))
        if radiometry and radiometry.planck
        else ""
    )
    pose_values = ((name, getattr(frame.pose, name)) for name in _POSE_FIELDS) if frame.pose else ()
    pose = " ".join(f"{name}={float(value)!r}" for name, value in pose_values if value is not None)
    return (
        f"{frame.index},{float(frame.time)!r},{utc},{frame.dropped},{frame.still:d},{frame.cut:d},{frame.shutter:d},"
        f"{scale},{planck},{pose},{offset},{width},{height},{_DTYPE_NAMES[frame.image.dtype.char]}\n"
    )


def _parse_finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _parse_radiometry(row: Mapping[str, str]) -> Radiometry | None:
    if not row["c_scale"]:
        return None
    planck = PlanckCurve(*map(_parse_finite, row["planck"].split())) if row.get("planck") else None
    return Radiometry(_parse_finite(row["c_scale"]), _parse_finite(row["c_offset"]), planck)


def _parse_pose(text: str) -> Pose | None:
    pairs = (pair.split("=") for pair in text.lower().split())
    return (
        Pose(**{name: _parse_finite(value) for name, value in pairs if name in _POSE_FIELDS})
        if text
        else None
    )


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """One line of an index."""

    frame: Frame
    """The recorded frame, with an empty image."""
    offset: int
    """Where the pixels start in the TIFF file."""
    shape: tuple[int, int]
    dtype: np.dtype

    @classmethod
    def from_row(cls, row: Mapping[str, str]) -> "IndexEntry":
        """Parse a line of any format. Raise `ValueError`, `KeyError` or `TypeError` if it is corrupt."""
        offset, height, width = int(row["position"]), int(row["height"]), int(row["width"])
        if not (0 <= offset < 1 << 32 and 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
            raise ValueError("out of range")
        still, cut, shutter = (bool(int(row[flag])) for flag in ("still", "cut", "shutter"))
        frame = Frame(
            np.empty((0, 0)),
            int(row["frame"]),
            _parse_finite(row["time"]),
            utc=_parse_finite(row["utc"]) if row["utc"] else None,
            dropped=int(row["dropped"]),
            radiometry=_parse_radiometry(row),
            still=still,
            cut=cut,
            shutter=shutter,
            pose=_parse_pose(row.get("pose", "")),
        )
        return cls(frame, offset, (height, width), np.dtype(_DTYPES[row["type"].lower()]))
