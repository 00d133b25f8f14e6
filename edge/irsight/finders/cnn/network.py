"""A quantised network as a graph of layers, validated so that the kernels can trust every size.

Tensor 0 is the input, `(grey >> 1) - INPUT_ZERO_POINT`, and tensor `i + 1` is the output of layer `i`. Hidden
tensors hold integers from 0 to `MAX_ACTIVATION`. Seven bits are valid as signed and as unsigned bytes, so all
instruction sets compute the same integers. The last layer has no activation, and its output is float32.
"""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from irsight.core.validation import require, validate_array, validate_number
from irsight.native.convolution_abi import MAX_ACTIVATION as MAX_ACTIVATION

INPUT_ZERO_POINT = 64
MAX_WEIGHT = 127
# These three limits keep `(sum + bias) * multiplier` within int32.
MAX_BIAS = 1 << 25
MAX_MULTIPLIER = 16.0
MAX_WEIGHTS_PER_CHANNEL = 4608
MAX_KERNEL_SIZE = 8
MAX_CHANNELS = 512
MAX_LAYERS = 64
MAX_STRIDE = 64
MIN_ALIGNMENT = 32
MAX_VALUES_PER_PIXEL = 64
"""Limit on the tensor elements per input pixel, summed over the layers. It bounds a model's memory."""


@dataclass(frozen=True, eq=False)
class Convolution:
    """`clip(round(float32(conv(source, weights) + bias) * multipliers), 0, 127)`, rounding half to even.

    Attributes:
        source: Index of the input tensor, which is padded with zeros.
        weights: int8 (output channels, input channels, size, size).
        bias: int32 (output channels,).
        multipliers: float32 (output channels,): input scale times weight scale, divided by output scale.
        stride: 1, 2, 4 or 8, and at most the kernel size.
    """

    kind: ClassVar[str] = "convolution"
    source: int
    weights: np.ndarray
    bias: np.ndarray
    multipliers: np.ndarray
    stride: int = 1

    def __post_init__(self) -> None:
        validate_array(self.weights, np.int8, (None,) * 4, -MAX_WEIGHT, MAX_WEIGHT)
        shape = self.weights.shape
        require(
            1 <= shape[0] <= MAX_CHANNELS
            and shape[2] == shape[3] <= MAX_KERNEL_SIZE
            and 1 <= math.prod(shape[1:]) <= MAX_WEIGHTS_PER_CHANNEL,
            f"convolution weights of shape {shape} are not supported",
        )
        validate_array(self.bias, np.int32, shape[:1], -MAX_BIAS, MAX_BIAS)
        validate_array(self.multipliers, np.float32, shape[:1], 0, MAX_MULTIPLIER)
        validate_number(self.stride, 1, self.kernel_size, int)
        require(self.stride in (1, 2, 4, 8), f"stride must be 1, 2, 4 or 8, got {self.stride}")

    @property
    def kernel_size(self) -> int:
        return self.weights.shape[2]

    @property
    def padding(self) -> int:
        """Zeros on each side of the source, such that the output size is the source size over `stride`."""
        return (self.kernel_size - self.stride + 1) // 2

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)


@dataclass(frozen=True, eq=False)
class Addition:
    """`min(source + upsample(addend), 127)`. Both inputs and the output share one quantisation scale.

    `addend` is enlarged to the size of `source` by nearest-neighbour upsampling, if its stride is larger.
    """

    kind: ClassVar[str] = "addition"
    source: int
    addend: int

    @property
    def sources(self) -> tuple[int, ...]:
        return self.source, self.addend


Layer = Convolution | Addition
_LAYER_TYPES: dict[str, type[Layer]] = {"convolution": Convolution, "addition": Addition}


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in execution order. `channel_counts` and `strides` (in input pixels) describe each tensor."""

    layers: tuple[Layer, ...]
    channel_counts: list[int] = field(init=False, default_factory=lambda: [1])
    strides: list[int] = field(init=False, default_factory=lambda: [1])

    def __post_init__(self) -> None:
        require(1 <= len(self.layers) <= MAX_LAYERS, f"a network must have 1 to {MAX_LAYERS} layers")
        for index, layer in enumerate(self.layers):
            self._append_tensor(index, layer)
        require(isinstance(self.layers[-1], Convolution), "the last layer must be a convolution")
        require(
            self.max_stride <= MAX_STRIDE,
            f"a tensor's stride must not exceed {MAX_STRIDE}, got {self.max_stride}",
        )
        values_per_pixel = sum(
            max(count, 8) / stride**2
            for count, stride in zip(self.channel_counts[1:], self.strides[1:], strict=True)
        )
        require(
            values_per_pixel <= MAX_VALUES_PER_PIXEL,
            f"the tensors hold {values_per_pixel:.0f} values per pixel; the limit is {MAX_VALUES_PER_PIXEL}",
        )

    def _append_tensor(self, index: int, layer: Layer) -> None:
        for source in layer.sources:
            validate_number(source, 0, index, int)
        channel_count, stride = self.channel_counts[layer.source], self.strides[layer.source]
        if isinstance(layer, Convolution):
            require(
                layer.weights.shape[1] == channel_count,
                f"layer {index} expects {layer.weights.shape[1]} input channels, got {channel_count}",
            )
            channel_count, stride = len(layer.weights), stride * layer.stride
        else:
            require(
                0 not in layer.sources
                and self.channel_counts[layer.addend] == channel_count
                and self.strides[layer.addend] >= stride,
                f"layer {index} cannot add tensor {layer.addend} to tensor {layer.source}",
            )
        self.channel_counts.append(channel_count)
        self.strides.append(stride)

    @property
    def max_stride(self) -> int:
        return max(self.strides)

    @property
    def alignment(self) -> int:
        """Inputs are padded with zeros, on the right and at the bottom, to a multiple of this many pixels."""
        return max(self.max_stride, MIN_ALIGNMENT)

    @property
    def receptive_radius(self) -> int:
        """An upper bound on the distance, in input pixels, from an output cell to the pixels that affect it."""
        radii = [0]
        for layer in self.layers:
            if isinstance(layer, Convolution):
                radii.append(radii[layer.source] + layer.padding * self.strides[layer.source])
            else:
                upsampling = self.strides[layer.addend] - self.strides[layer.source]
                radii.append(max(radii[layer.source], radii[layer.addend] + upsampling))
        return radii[-1]

    def count_macs(self, height: int, width: int) -> int:
        """Return the number of multiply-accumulate operations for an input of this size, in pixels."""
        return sum(
            layer.weights.size * height * width // stride**2
            for layer, stride in zip(self.layers, self.strides[1:], strict=True)
            if isinstance(layer, Convolution)
        )

    def to_dict(self) -> dict[str, Any]:
        return {"layers": [{"kind": layer.kind, **vars(layer)} for layer in self.layers]}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "Network":
        return cls(
            tuple(
                _LAYER_TYPES[layer["kind"]](**{key: value for key, value in layer.items() if key != "kind"})
                for layer in state["layers"]
            )
        )
