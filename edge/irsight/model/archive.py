"""The model file: a zip of one JSON manifest, `.npy` arrays and ONNX graphs. Nothing in it is code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.core.validation import require
from irsight.model.migrations import CURRENT_FORMAT, migrate_manifest
from irsight.utils.file_io import write_atomically

MAX_BYTES = 1 << 30
_MANIFEST = "manifest.json"
_MEMBER = "$member"


def write_archive(path: Path, state: dict[str, Any]) -> None:
    """Store nested JSON values, arrays and ONNX graphs (bytes). Equal states give equal files."""
    members: dict[str, bytes] = {}

    def store_member(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bytes):
            name, data = f"{len(members)}.onnx", value
        else:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            name, data = f"{len(members)}.npy", buffer.getvalue()
        members[name] = data
        return {_MEMBER: name}

    manifest = json.dumps(
        {"format": CURRENT_FORMAT, **state}, default=store_member, indent=1, allow_nan=False
    ).encode()
    if sum(map(len, members.values())) + len(manifest) > MAX_BYTES:
        raise InputError(f"{path}: the model would exceed {MAX_BYTES >> 20} MB; use --head mlp or fewer bins")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {_MANIFEST: manifest, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    write_atomically(path, packed.getvalue())


def read_archive(path: Path) -> dict[str, Any]:
    """Return the manifest in the current format, with its arrays and graphs loaded."""
    with zipfile.ZipFile(path) as archive:
        require(
            sum(info.file_size for info in archive.infolist()) <= MAX_BYTES,
            "its uncompressed size exceeds 1 GB",
        )
        manifest = archive.read(_MANIFEST)
        version = json.loads(manifest)["format"]
        if version > CURRENT_FORMAT:
            raise InputError(
                f"{path}: model format {version} is newer than this irsight reads; upgrade irsight"
            )
        require(version >= 1, f"format {version} does not exist")
        unread = set(archive.namelist())

        def load_member(value: dict[str, Any]) -> Any:
            if set(value) != {_MEMBER}:
                return value
            name = value[_MEMBER]
            unread.remove(name)  # each is read once, so the size limit holds
            data = archive.read(name)
            return data if name.endswith(".onnx") else np.load(io.BytesIO(data), allow_pickle=False)

        return migrate_manifest(json.loads(manifest, object_hook=load_member))


def is_archive(path: Path) -> bool:
    """Return whether a file has a model's header, even if the rest is corrupt."""
    with path.open("rb") as file:
        start = file.read(64)
    return start.startswith(b"PK") and _MANIFEST.encode() in start
