"""Rearrange a network's weights into the blocks and tables that the convolution kernels read."""

import math
from dataclasses import dataclass

import numpy as np

from irsight.finders.cnn.network import INPUT_ZERO_POINT, Convolution, Network
from irsight.native import convolution_abi as abi
from irsight.native import kernels

CACHE_LINE_BYTES = 64


@dataclass(frozen=True, slots=True, eq=False)
class PackedNetwork:
    """The tables of `irsight.native.convolution_abi`, without the columns that depend on the image size."""

    network: Network
    tensors: np.ndarray
    blocks: np.ndarray
    segments: np.ndarray
    packed: np.ndarray


def round_up(value: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `value`."""
    return math.ceil(value / multiple) * multiple


def allocate_aligned(byte_count: int) -> np.ndarray:
    """Return `byte_count` zero bytes that start on a cache line."""
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][:byte_count]


def pack_network(network: Network) -> PackedNetwork:
    """Pack `network` for the loaded library. Channel counts are padded with zeros to whole blocks."""
    tensors = np.zeros((len(network.strides), abi.TENSOR_COLUMNS), np.int64)
    tensors[:, abi.CHANNELS] = [
        1,
        *(round_up(count, abi.NARROW_BLOCK) for count in network.channel_counts[1:]),
    ]
    tensors[:, abi.TILE_HEIGHT] = [network.alignment // stride for stride in network.strides]
    blocks: list[tuple[int, ...]] = []
    segments: list[np.ndarray] = []
    data, segment_count = bytearray(), 0
    for tensor, layer in zip(tensors[1:], network.layers, strict=True):
        tensor[abi.SOURCE] = layer.source
        if not isinstance(layer, Convolution):
            tensor[[abi.OPERATION, abi.ADDEND]] = abi.ADDITION, layer.addend
            continue
        tensor[[abi.OPERATION, abi.FIRST_BLOCK]] = abi.CONVOLUTION, len(blocks)
        tensor[[abi.KERNEL_SIZE, abi.STRIDE, abi.PADDING]] = layer.kernel_size, layer.stride, layer.padding
        bias, multipliers, steps = _pad_layer(
            layer, tensors[layer.source, abi.CHANNELS], tensor[abi.CHANNELS]
        )
        for first in range(0, len(bias), abi.WIDE_BLOCK):
            channels = slice(first, first + abi.WIDE_BLOCK)
            weights = np.ascontiguousarray(steps[:, :, channels])
            segments.append(_plan_segments(weights))
            segments[-1][:, abi.SEGMENT_SOURCE] = layer.source
            blocks.append((first, weights.shape[2], len(data), segment_count, len(segments[-1])))
            segment_count += len(segments[-1])
            data += bias[channels].tobytes() + multipliers[channels].tobytes() + weights.tobytes()
            data += bytes(-len(data) % CACHE_LINE_BYTES)
        tensor[abi.END_BLOCK] = len(blocks)
    tensors[-1, abi.OPERATION] = abi.OUTPUT
    packed = allocate_aligned(len(data))
    packed[:] = np.frombuffer(data, np.uint8)
    return PackedNetwork(network, tensors, np.array(blocks, np.int64), np.concatenate(segments), packed)


def _pad_layer(layer: Convolution, input_count: int, output_count: int) -> tuple[np.ndarray, ...]:
    """Return the bias, the multipliers, and the weights as (kernel row, step, output channel, STEP_BYTES)."""
    count, size = len(layer.weights), layer.kernel_size
    bias, multipliers = np.zeros(output_count, np.int32), np.zeros(output_count, np.float32)
    bias[:count], multipliers[:count] = layer.bias, layer.multipliers
    if layer.source == 0:  # the arena holds the input with its zero point added
        bias[:count] -= INPUT_ZERO_POINT * layer.weights.sum(axis=(1, 2, 3), dtype=np.int32)
    row_length = round_up(size * input_count, abi.STEP_BYTES) // input_count
    weights = np.zeros((output_count, size, row_length, input_count), np.int8)
    weights[:count, :, :size, : layer.weights.shape[1]] = layer.weights.transpose(0, 2, 3, 1)
    return bias, multipliers, weights.reshape(output_count, size, -1, abi.STEP_BYTES).transpose(1, 2, 0, 3)


def _plan_segments(weights: np.ndarray) -> np.ndarray:
    row_count, step_count = weights.shape[:2]
    signed = np.stack([weights, -weights], axis=2, dtype=np.int16).reshape(row_count, step_count, -1)
    magnitudes = np.maximum(signed, 0)
    weight_sums = magnitudes[..., ::2] + magnitudes[..., 1::2]  # a 16-bit lane takes two adjacent weights
    segments = np.empty((row_count * step_count, abi.SEGMENT_COLUMNS), np.int64)
    return segments[: kernels.plan_segments(weight_sums, np.empty(weight_sums.shape[2], np.int32), segments)]
