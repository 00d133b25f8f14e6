"""Convert between the trainable float network and the runtime's integer network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from irsight.finders.cnn import Addition, CnnFinder, Convolution, Network
from irsight.finders.cnn.decoding import BOX_VALUE_COUNT
from irsight.finders.cnn.network import MAX_ACTIVATION, MAX_BIAS, MAX_MULTIPLIER, MAX_WEIGHT, Layer
from irsight_export.training.detector.cnn.network import (
    INPUT_SCALE,
    AdditionLayer,
    ConvolutionLayer,
    TrainableNetwork,
)

_MAX_WEIGHT_RMS = 16.0
"""Smaller integer weights let the AVX2 and ARMv8.0 kernels accumulate in 16 bits for longer."""
_CLIPPED_FRACTION = 2e-5
"""The fraction of a tensor's calibration values that exceed `MAX_ACTIVATION`."""
_RESTORED_ACTIVATION_SCALE = 1 / 16
_RESTORED_FILTER_NORM = 2.0
"""The norm that training gives a filter. It sets the relative size of the optimiser's updates."""


@torch.no_grad()
def quantise_network(network: TrainableNetwork, images: Tensor) -> Network:
    """Return int8 weights per channel and 7-bit activations per tensor, calibrated on uint8 `images`."""
    scales = _calibrate_activation_scales(network.eval(), images)
    layers: list[Layer] = []
    for layer, output_scale in zip(network.layers, scales[1:], strict=True):
        if isinstance(layer, ConvolutionLayer):
            weights, bias = layer.fold_parameters()
            weights, stride = weights * scales[layer.source] / output_scale, layer.convolution.stride[0]
            layers.append(_quantise_convolution(layer.source, weights, bias / output_scale, stride))
        elif isinstance(layer, AdditionLayer):
            layers.append(Addition(layer.source, layer.addend))
    assert network.output.bias is not None
    output = _quantise_convolution(len(layers), network.output.weight * scales[-1], network.output.bias, 1)
    return Network((*layers, output))


def _calibrate_activation_scales(network: TrainableNetwork, images: Tensor) -> list[float]:
    """Return the real value of one integer step, for each tensor."""
    scales = [INPUT_SCALE]
    for tensor in network.compute_tensors(images)[1:]:
        clipped_count = 1 + int(_CLIPPED_FRACTION * tensor.numel())
        scales.append(max(float(tensor.flatten().topk(clipped_count).values[-1]), 1e-3) / MAX_ACTIVATION)
    for index, layer in reversed(list(enumerate(network.layers, 1))):
        if isinstance(layer, AdditionLayer):
            scales[layer.source] = scales[layer.addend] = scales[index]
    return scales


def _quantise_convolution(source: int, weights: Tensor, bias: Tensor, stride: int) -> Convolution:
    """Round `weights` and `bias`, which map integer inputs to outputs in the output tensor's units."""
    filters, offsets = weights.double().cpu().numpy(), bias.double().cpu().numpy()
    multipliers = np.maximum.reduce(
        [
            np.abs(filters).max(axis=(1, 2, 3)) / MAX_WEIGHT,
            np.sqrt(np.square(filters).mean(axis=(1, 2, 3))) / _MAX_WEIGHT_RMS * (source > 0),
            np.abs(offsets) / (MAX_BIAS - 1),
        ]
    ).clip(1e-12, MAX_MULTIPLIER)
    integers = np.rint(filters / multipliers[:, None, None, None]).clip(-MAX_WEIGHT, MAX_WEIGHT)
    return Convolution(
        source,
        np.ascontiguousarray(integers, np.int8),
        np.rint(offsets / multipliers).clip(-MAX_BIAS, MAX_BIAS).astype(np.int32),
        multipliers.astype(np.float32),
        stride,
    )


@torch.no_grad()
def restore_network(finder: CnnFinder, class_count: int, images: Tensor) -> TrainableNetwork:
    """Return a trainable network that computes what `finder` does, for fine-tuning.

    Args:
        class_count: At least that of `finder`. The outputs of additional classes are newly initialised.
        images: uint8 crops of the new data. Their statistics initialise the batch normalisation.
    """
    *hidden_layers, last_layer = finder.network.layers
    assert isinstance(last_layer, Convolution)
    decoding = replace(finder.decoding, class_count=class_count)
    network = TrainableNetwork([], last_layer.weights.shape[1], decoding).eval()
    tensors = network.compute_tensors(images)
    for layer in hidden_layers:
        is_addition = isinstance(layer, Addition)
        restored = AdditionLayer(*layer.sources) if is_addition else _restore_convolution(layer, tensors)
        network.layers.append(restored.eval())
        tensors.append(restored(tensors))
    weights, bias = _dequantise_convolution(last_layer, 1.0)
    logit_count, box_count = (count * decoding.shuffle**2 for count in (finder.class_count, BOX_VALUE_COUNT))
    for new, old in ((network.output.weight, weights), (network.output.bias, bias)):
        assert new is not None
        new[:logit_count], new[-box_count:] = old[:logit_count], old[logit_count : logit_count + box_count]
    return network


def _dequantise_convolution(layer: Convolution, output_scale: float) -> tuple[Tensor, Tensor]:
    input_scale = _RESTORED_ACTIVATION_SCALE if layer.source else INPUT_SCALE
    gain = torch.tensor(layer.multipliers) * output_scale
    return torch.tensor(layer.weights) * gain[:, None, None, None] / input_scale, torch.tensor(
        layer.bias
    ) * gain


def _restore_convolution(layer: Layer, tensors: Sequence[Tensor]) -> nn.Module:
    """Split a folded convolution into filters of a standard norm and an equivalent batch normalisation."""
    assert isinstance(layer, Convolution)
    weights, bias = _dequantise_convolution(layer, _RESTORED_ACTIVATION_SCALE)
    restored = ConvolutionLayer(
        layer.source, (weights.shape[1], len(weights)), layer.kernel_size, layer.stride
    )
    gain = weights.flatten(1).norm(dim=1).clamp(min=1e-8) / _RESTORED_FILTER_NORM
    restored.convolution.weight.copy_(weights / gain[:, None, None, None])
    variance, mean = torch.var_mean(restored.convolution(tensors[layer.source]), dim=(0, 2, 3))
    norm = restored.normalisation
    norm.running_mean, norm.running_var = mean, variance
    norm.weight.copy_(gain * (variance + norm.eps).sqrt())
    norm.bias.copy_(bias + gain * mean)
    return restored
