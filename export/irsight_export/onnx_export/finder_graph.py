"""Translate a quantised network to an ONNX graph in QDQ form (explicit quantise and dequantise nodes).

Activations have scale 1 and weights have the layer's multipliers as their scales, so a runtime that fuses the
nodes into integer convolutions computes the same integers as the kernels.
"""

import numpy as np
import onnx
from onnx import helper

from irsight.finders.cnn.network import INPUT_ZERO_POINT, Convolution, Network
from irsight.native.convolution_abi import MAX_ACTIVATION
from irsight_export.heads.onnx_export import IR_VERSION, OPSET, Graph

INPUT_NAME, OUTPUT_NAME = "image", "cells"


class _GraphBuilder(Graph):
    def __init__(self, is_signed: bool) -> None:
        super().__init__()
        self._is_signed = is_signed
        self._integer_type = np.int8 if is_signed else np.uint8

    def quantise(self, values: str, zero_point: int = 0) -> str:
        return self.add("QuantizeLinear", values, np.float32(1), self._integer_type(zero_point))

    def dequantise(self, integers: str, zero_point: int = 0) -> str:
        return self.add("DequantizeLinear", integers, np.float32(1), self._integer_type(zero_point))

    def activate(self, values: str) -> str:
        """Round and saturate to 0..127. Each integer type provides one of the two limits by itself."""
        if self._is_signed:
            return self.quantise(self.add("Relu", values))
        return self.add("Clip", self.quantise(values), "", np.uint8(MAX_ACTIVATION))

    def convolve(self, layer: Convolution, values: str) -> str:
        scales = np.maximum(layer.multipliers, np.finfo(np.float32).tiny)  # ONNX scales must be positive
        weights = self.add("DequantizeLinear", layer.weights, scales, np.zeros(len(scales), np.int8), axis=0)
        bias = self.add("DequantizeLinear", layer.bias, scales, axis=0)
        geometry = {"kernel_shape": [layer.kernel_size] * 2, "strides": [layer.stride] * 2}
        return self.add("Conv", values, weights, bias, pads=[layer.padding] * 4, **geometry)

    def upsample(self, integers: str, factor: int) -> str:
        scales = np.array([1, 1, factor, factor], np.float32)
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.quantise(
            self.add("Resize", self.dequantise(integers), "", scales, mode="nearest", **options)
        )

    def serialize(self, output: str, channel_count: int) -> bytes:
        float_type = onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], [OUTPUT_NAME])],
            "finder",
            [helper.make_tensor_value_info(INPUT_NAME, float_type, [1, 1, "height", "width"])],
            [helper.make_tensor_value_info(OUTPUT_NAME, float_type, [1, channel_count, "rows", "columns"])],
            self._initializers,
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="irsight")
        return model.SerializeToString()


def build_finder_graph(network: Network, is_signed: bool = False) -> bytes:
    """Return an ONNX model from float32 (1, 1, height, width) `image` to the last layer's float32 `cells`.

    With `is_signed`, activations are symmetric int8, as TensorRT requires. Otherwise they are uint8, which
    onnxruntime runs on its integer kernels.
    """
    builder = _GraphBuilder(is_signed)
    zero_points = [0 if is_signed else INPUT_ZERO_POINT] + [0] * len(network.layers)
    tensors = [builder.quantise(INPUT_NAME, zero_points[0])]
    for index, layer in enumerate(network.layers, 1):
        values = builder.dequantise(tensors[layer.source], zero_points[layer.source])
        if isinstance(layer, Convolution):
            values = builder.convolve(layer, values)
        else:
            factor = network.strides[layer.addend] // network.strides[layer.source]
            values = builder.add(
                "Add", values, builder.dequantise(builder.upsample(tensors[layer.addend], factor))
            )
        if index < len(network.layers):
            tensors.append(builder.activate(values))
    return builder.serialize(values, network.channel_counts[-1])
