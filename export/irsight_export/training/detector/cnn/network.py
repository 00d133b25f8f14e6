"""The trainable network. Its layers correspond one to one to those of `irsight.finders.cnn.Network`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from irsight.finders.cnn import BoxDecoding
from irsight.finders.cnn.network import INPUT_ZERO_POINT
from irsight_export.training.detector.cnn.settings import Architecture

INPUT_SCALE = 1 / 32
"""The real value of one step of the quantised input."""
_INITIAL_LOGIT = -4.5
_NMS_IOU_THRESHOLD = 0.4


class ConvolutionLayer(nn.Module):
    """Convolution, batch normalisation, an optional identity branch, and ReLU: one convolution once folded."""

    def __init__(
        self, source: int, channels: tuple[int, int], size: int, stride: int = 1, is_residual: bool = False
    ) -> None:
        super().__init__()
        self.source, self.is_residual = source, is_residual
        self.convolution = nn.Conv2d(*channels, size, stride, (size - stride + 1) // 2, bias=False)
        self.normalisation = nn.BatchNorm2d(channels[1])

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        output = self.normalisation(self.convolution(tensors[self.source]))
        return functional.relu_(output + tensors[self.source] if self.is_residual else output)

    def fold_parameters(self) -> tuple[Tensor, Tensor]:
        """Return the weights and the bias of the equivalent plain convolution."""
        norm = self.normalisation
        assert norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        weights = self.convolution.weight * gain[:, None, None, None]
        if self.is_residual:
            weights[:, :, 1, 1] += torch.eye(len(weights), device=weights.device)
        return weights, norm.bias - norm.running_mean * gain


class AdditionLayer(nn.Module):
    """Adds tensor `addend`, enlarged by nearest-neighbour upsampling, to tensor `source`."""

    def __init__(self, source: int, addend: int) -> None:
        super().__init__()
        self.source, self.addend = source, addend

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        source = tensors[self.source]
        return source + functional.interpolate(tensors[self.addend], source.shape[2:])


class TrainableNetwork(nn.Module):
    """Hidden layers, then a linear 1x1 convolution of the last one's output, laid out as `decoding` says."""

    def __init__(self, layers: Sequence[nn.Module], head_width: int, decoding: BoxDecoding) -> None:
        super().__init__()
        self.layers, self.decoding = nn.ModuleList(layers), decoding
        self.output = nn.Conv2d(head_width, decoding.channel_count, 1)
        assert self.output.bias is not None
        with torch.no_grad():
            self.output.weight.mul_(0.1)
            self.output.bias.zero_()[: decoding.class_count * decoding.shuffle**2] = _INITIAL_LOGIT

    def compute_tensors(self, images: Tensor) -> list[Tensor]:
        """Return the input and each hidden layer's output, for uint8 `images` (batch, height, width)."""
        inputs = ((images >> 1).float() - INPUT_ZERO_POINT) * INPUT_SCALE
        tensors = [inputs[..., None].permute(0, 3, 1, 2)]
        for layer in self.layers:
            tensors.append(layer(tensors))
        return tensors

    def forward(self, images: Tensor) -> Tensor:
        """Return float32 (batch, classes + 4, rows, columns): the logits and the box values of each cell."""
        output = self.output(self.compute_tensors(images)[-1]).float()
        return functional.pixel_shuffle(output.contiguous(), self.decoding.shuffle)


def create_network(architecture: Architecture, class_count: int) -> TrainableNetwork:
    """Return a randomly initialised centre-point detector with cells of 4 by 4 pixels."""
    layers: list[nn.Module] = []
    widths = [1]

    def append_convolution(width: int, size: int = 3, stride: int = 1, residual_count: int = 0) -> int:
        layers.append(ConvolutionLayer(len(layers), (widths[-1], width), size, stride))
        widths.append(width)
        return append_residuals(residual_count)

    def append_residuals(count: int) -> int:
        for _ in range(count):
            layers.append(ConvolutionLayer(len(layers), (widths[-1],) * 2, 3, is_residual=True))
        return len(layers)

    append_convolution(architecture.widths[0], size=4, stride=2)
    append_convolution(architecture.widths[1], stride=2)
    stage_outputs = [
        (append_convolution(width, stride=2, residual_count=depth), width)
        for width, depth in zip(architecture.widths[2:], architecture.depths, strict=False)
    ]
    for source, width in reversed(stage_outputs[:-1]):
        layers.append(AdditionLayer(source, append_convolution(width, size=1)))
    append_residuals(architecture.depths[-1])
    return TrainableNetwork(layers, widths[-1], BoxDecoding(class_count, iou_threshold=_NMS_IOU_THRESHOLD))
