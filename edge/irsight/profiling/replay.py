"""Replay of a run's first frames under another budget, to measure how many targets a budget loses."""

import pickle
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irsight.core.boxes import compute_iou
from irsight.core.result import Result, Target
from irsight.pipeline import Pipeline

MAX_SAMPLE_FRAMES = 500
MAX_SAMPLE_BYTES = 64 << 20
_MIN_IOU = 0.3


@dataclass(frozen=True)
class RecordingReader:
    """One pass over a sample, with an entry per frame."""

    targets: list[list[Target]]
    processing_ms: np.ndarray


class FrameSample:
    """Spools a run's first frames to a temporary file, so that they do not count toward peak memory."""

    def __init__(self) -> None:
        self.targets: list[list[Target]] = []
        """What the run reported for each stored frame."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._byte_count = 0

    def record(self, result: Result) -> None:
        """Store the result's frame and targets, unless the sample is full."""
        if len(self.targets) < MAX_SAMPLE_FRAMES and self._byte_count < MAX_SAMPLE_BYTES:
            pickle.dump(replace(result.frame, arrival=None), self._file, protocol=5)
            self._byte_count += result.frame.image.nbytes
            self.targets.append(result.targets)

    def replay(self, pipeline: Pipeline) -> RecordingReader:
        """Process the stored frames with `pipeline`, which must be new."""
        self._file.seek(0)
        targets, processing_ms = [], []
        for index in range(len(self.targets)):
            frame = pickle.load(self._file)
            if index == 0:
                pipeline.warm_up(frame.image)
            start_cpu_time = time.thread_time()
            result = pipeline.process(frame)
            processing_ms.append(min(result.latency_ms, 1000 * (time.thread_time() - start_cpu_time)))
            targets.append(result.targets)
        return RecordingReader(targets, np.array(processing_ms))

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()


def measure_budget_cost(
    unbudgeted: Sequence[Sequence[Target]], budgeted: Sequence[Sequence[Target]]
) -> dict[str, Any]:
    """Count the targets of `unbudgeted` that `budgeted` also reports, frame by frame.

    A target is kept if a target with the same label overlaps it. No ground truth is involved.
    """
    kept_count = 0
    for expected, actual in zip(unbudgeted, budgeted, strict=True):
        if expected and actual:
            boxes = (
                np.array([target.box for target in targets], np.float32) for targets in (expected, actual)
            )
            same_label = np.array([[one.label == other.label for other in actual] for one in expected])
            kept_count += int(((compute_iou(*boxes) >= _MIN_IOU) & same_label).any(axis=1).sum())
    target_count = sum(map(len, unbudgeted))
    return {
        "frames": len(unbudgeted),
        "targets": target_count,
        "targets_kept": round(kept_count / target_count, 3) if target_count else None,
    }
