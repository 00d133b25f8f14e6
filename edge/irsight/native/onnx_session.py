"""Run ONNX graphs with onnxruntime, without telemetry or spinning threads."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

_FATAL_ONLY = 4


def import_onnxruntime() -> ModuleType:
    """Import onnxruntime with its telemetry disabled."""
    # The first telemetry event is sent on import, before any API could disable it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def create_session(
    graph: bytes, thread_count: int = 1, providers: Sequence[Any] = ("CPUExecutionProvider",)
) -> Any:
    """Return an `onnxruntime.InferenceSession` for a serialised model. onnxruntime's errors pass through."""
    if not isinstance(graph, bytes):  # onnxruntime would open a string as a path
        raise TypeError(f"an ONNX graph must be bytes, got {type(graph).__name__}")
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = thread_count, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a plan for every batch size
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(graph, options, providers=list(providers), enable_fallback=0)


class OnnxSession:
    """A classifier head on one thread. It maps float32 (n, inputs) to float32 (n, outputs)."""

    def __init__(self, graph: bytes) -> None:
        import_onnxruntime()  # a missing package must not be reported as a corrupt graph
        self.graph = graph
        try:
            self._session = create_session(graph)
            (graph_input,), (graph_output,) = self._session.get_inputs(), self._session.get_outputs()
            self._input_name, self._output_names = graph_input.name, [graph_output.name]
            self.inputs = int(graph_input.shape[1])
            _, self.outputs = self(np.zeros((1, self.inputs), np.float32)).shape
        except Exception as error:  # onnxruntime's errors share no base class
            raise ValueError(f"an ONNX head does not run ({str(error)[:120]})") from error

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.empty((0, self.outputs), np.float32)
        return self._session.run(self._output_names, {self._input_name: features})[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxSession, (self.graph,)
