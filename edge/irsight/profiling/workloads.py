"""Reference workloads whose aarch64 instruction counts are known.

Timing one on this machine converts this machine's milliseconds into instructions on a board.
`python -m profiles.estimates` counts them under emulation, and writes `instruction_counts.json`.
"""

import hashlib
import json
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from irsight.model import Model
from irsight.model.model import PRETRAINED_DIRECTORY
from irsight.pipeline import Pipeline
from irsight.simulator import SeaCamera

INSTRUCTION_COUNTS_PATH = Path(__file__).with_name("instruction_counts.json")


def _create_pipeline_workload(model_name: str) -> Callable[[], object]:
    pipeline, camera = Pipeline.load(model_name, track=False), SeaCamera(1, size=(320, 256))
    images = [camera.shot(index).frame.image for index in (0, 60)]
    return lambda: [pipeline.process(image) for image in images]


def _create_matrix_workload() -> Callable[[], object]:
    # BLAS multiplies matrices of this size on one thread.
    matrices = np.ones((100, 64, 64), np.float32)
    return partial(np.matmul, matrices, matrices[0], out=np.empty_like(matrices))


WORKLOADS: dict[str, Callable[[], Callable[[], object]]] = {
    "general": partial(_create_pipeline_workload, "hotspot"),
    "int8": partial(_create_pipeline_workload, "aerial"),
    "float32": _create_matrix_workload,
}
"""The factory of each workload, by its dominant kind of arithmetic."""


def hash_workload_model() -> str:
    """Return a digest of the `int8` workload's model, which is stored with the counts that depend on it."""
    return hashlib.sha256((PRETRAINED_DIRECTORY / "aerial.irs").read_bytes()).hexdigest()[:16]


def select_workload(model: Model) -> str:
    """Return the name of the workload whose instruction mix is closest to the model's."""
    if model.selects_model:
        return "int8"
    return {"cnn": "int8", "yolo": "float32"}.get(model.finder.kind if model.finder else "", "general")


def measure_instructions_per_ms(workload: str, *, dot_product: bool) -> float:
    """Return the number of aarch64 instructions that correspond to one millisecond on this machine."""
    counts = json.loads(INSTRUCTION_COUNTS_PATH.read_text())[workload]
    times_s = timeit.repeat(WORKLOADS[workload](), timer=time.thread_time, repeat=25, number=1)
    return counts["armv8.2" if dot_product else "armv8.0"] / (1000 * float(np.median(times_s)))
