"""Export a fitted head as an ONNX graph, and verify the graph against the estimator.

A head implements `write_graph(graph, features) -> str`: it adds the nodes that map the float32 (n, d) tensor
named `features` to float32 (n, classes) probabilities, and returns the output's name. A head whose scores are
discontinuous under rounding also implements `find_stable_rows(probes)`, a mask of the rows where they are not.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from irsight.native.onnx_session import OnnxSession

# onnxruntime 1.19.2, the oldest supported release, reads up to opset 21 and IR version 10.
OPSET = 18
IR_VERSION = 8
TOLERANCE = 2e-3
"""The largest accepted difference between the graph's probabilities and the estimator's."""


class Graph:
    """A builder of ONNX nodes and initializers that generates unique tensor names."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. Each input is a tensor name or a constant."""
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def add_many(self, operator: str, output_count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with `output_count` outputs and return their names."""
        input_names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        output_names = [f"{operator.lower()}_{len(self._nodes)}_{index}" for index in range(output_count)]
        self._nodes.append(helper.make_node(operator, input_names, output_names, **attributes))
        return output_names

    def add_constant(self, value: Any) -> str:
        """Add an initializer and return its name. float64 values are stored as float32."""
        array = np.asarray(value)
        name = f"constant_{len(self._initializers)}"
        self._initializers.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float64 else array, name)
        )
        return name

    def add_signed_root(self, features: str, is_signed: bool) -> str:
        """Add `compute_signed_root`. Without `is_signed`, negative values are clipped, in fewer nodes."""
        if not is_signed:
            return self.add("Sqrt", self.add("Relu", features))
        return self.add("Mul", self.add("Sqrt", self.add("Abs", features)), self.add("Sign", features))

    def add_squared_distances(self, rows: str, vectors: np.ndarray) -> str:
        """Add the (n, m) squared Euclidean distances from the tensor `rows` to constant (m, d) `vectors`."""
        partial_sums = self.add("Gemm", rows, -2 * vectors.T, (vectors**2).sum(axis=1))
        return self.add("Add", partial_sums, self.add("ReduceSumSquare", rows, np.array([1])))

    def add_model(self, model: bytes, input_name: str) -> str:
        """Inline a result of `serialize_model` on the tensor `input_name`, and return its output's name."""
        graph = onnx.compose.add_prefix_graph(
            onnx.load_from_string(model).graph, f"model_{len(self._nodes)}/"
        )
        self._nodes += [helper.make_node("Identity", [input_name], [graph.input[0].name]), *graph.node]
        self._initializers += graph.initializer
        return graph.output[0].name

    def serialize_model(self, feature_count: int, output: str, output_width: int) -> bytes:
        """Return a model from the input "features" (n, feature_count) to `output` (n, output_width)."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["probabilities"])],
            "head",
            [helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, [None, feature_count])],
            [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, [None, output_width])],
            self._initializers,
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="irsight")
        return model.SerializeToString()


def export_head(head: Any, probes: np.ndarray) -> bytes:
    """Return the fitted `head` as ONNX, verified against `predict_proba` on the (n, d) rows `probes`."""
    probes = np.ascontiguousarray(probes, np.float32)
    graph = Graph()
    model = graph.serialize_model(probes.shape[1], head.write_graph(graph, "features"), len(head.classes_))
    errors = np.abs(OnnxSession(model)(probes) - head.predict_proba(probes))
    if hasattr(head, "find_stable_rows"):
        errors = errors[head.find_stable_rows(probes)]
    max_error = errors.max(initial=0)
    if not max_error <= TOLERANCE:
        raise RuntimeError(
            f"the ONNX scores differ from the trained {type(head).__name__}'s by {max_error:.2g}"
        )
    return model
