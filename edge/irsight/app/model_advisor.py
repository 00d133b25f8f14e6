"""A warning when the model was trained for another viewpoint than the source's.

The viewpoint classifier runs in a short-lived process. Loading onnxruntime in the run's own process would stall the
frame loop, and occupy 35 MB for the rest of the run.
"""

import io
import logging
import subprocess
import sys

import numpy as np

from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output

log = logging.getLogger(__name__)

_SAMPLE_COUNT = 5
_SAMPLE_INTERVAL_S = 0.25
_TIMEOUT_S = 30.0


class ModelAdvisor(Output):
    """Checks the first frames, once, against the model file or starter `model_name`."""

    def __init__(self, model_name: str) -> None:
        self._model_name = model_name
        self._samples = io.BytesIO()
        self._sample_count = 0
        self._next_time = 0.0
        self._writer: BackgroundWriter[bytes] | None = None

    def write(self, result: Result) -> None:
        frame = result.frame
        if self._writer is None and not frame.shutter and (frame.still or frame.time >= self._next_time):
            self._next_time = frame.time + _SAMPLE_INTERVAL_S
            np.save(self._samples, frame.image)
            self._sample_count += 1
            if self._sample_count == _SAMPLE_COUNT:
                self._start_check()

    def close(self) -> None:
        if self._sample_count:
            (self._writer or self._start_check()).close(_TIMEOUT_S)

    def _start_check(self) -> BackgroundWriter[bytes]:
        self._writer = BackgroundWriter("model advisor", self._check_viewpoint)
        self._writer.enqueue(self._samples.getvalue(), 1)
        self._samples.close()
        return self._writer

    def _check_viewpoint(self, samples: bytes) -> None:
        # `-m` would put the working directory, which may hold anyone's files, first on the import path.
        code = (
            f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as m; m.print_suggestion(sys.argv[1])"
        )
        command = [sys.executable, "-c", code, self._model_name]
        process = subprocess.run(command, input=samples, capture_output=True, timeout=_TIMEOUT_S)
        if process.returncode == 0 and (name := process.stdout.decode().strip()):
            log.warning(
                "the view does not match model %s; --model %s suits it, or use --model auto",
                self._model_name,
                name,
            )


def print_suggestion(model_name: str) -> None:
    """Print the starter that suits the `.npy` images on standard input, if `model_name` does not."""
    from irsight.model import Model
    from irsight.pipeline.model_selection import suggest_model

    data = sys.stdin.buffer.read()
    stream, images = io.BytesIO(data), []
    while stream.tell() < len(data):
        images.append(np.load(stream))
    print(suggest_model(Model.load(model_name), images) or "")
