"""The checkpoint file, from which an interrupted training run resumes."""

import io
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.utils.file_io import write_atomically
from irsight_export.training.detector.sampler import AnchorTable


@dataclass(frozen=True, eq=False)
class Checkpoint:
    trainer_state: bytes
    false_positives: AnchorTable
    history: np.ndarray
    """(completed rounds, 2 + classes): the step, the mean loss and each class's validation AP50."""

    def save(self, path: Path) -> None:
        buffer, anchors = io.BytesIO(), self.false_positives
        np.savez(
            buffer, np.frombuffer(self.trainer_state, np.uint8), anchors.rows, anchors.weights, self.history
        )
        write_atomically(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with np.load(io.BytesIO(path.read_bytes())) as arrays:
                state, rows, weights, history = arrays.values()
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise InputError(f"{path}: the checkpoint is corrupt; delete it to restart training") from error
        return cls(state.tobytes(), AnchorTable(rows, weights), history)


def get_checkpoint_path(model_path: Path, settings: object, arrays: Iterable[np.ndarray]) -> Path:
    """Name the checkpoint by a checksum of the run's inputs, so that a different run never resumes from it."""
    checksum = zlib.crc32(repr(settings).encode())
    for array in arrays:
        checksum = zlib.crc32(array.tobytes(), checksum)
    return model_path.with_name(f"{model_path.name}.{checksum:08x}.checkpoint")
