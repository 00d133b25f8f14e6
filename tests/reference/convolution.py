"""A NumPy implementation of the quantised network, and random networks to run it on."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irsight.finders.cnn import Addition, BoxDecoding, CnnFinder, Convolution, Network


def convolve(layer, source):
    """Return the float32 (rows, columns, channels) values before the activation."""
    size, stride, padding = layer.kernel_size, layer.stride, layer.padding
    padded = np.pad(source, [(padding, padding), (padding, padding), (0, 0)])
    windows = sliding_window_view(padded, (size, size), axis=(0, 1))[::stride, ::stride]
    sums = np.tensordot(windows.astype(np.float64), layer.weights.astype(np.float64), ([2, 3, 4], [1, 2, 3]))
    return (sums + layer.bias).astype(np.float32) * layer.multipliers


def prepare_input(grey, alignment):
    padding = [(0, -size % alignment) for size in grey.shape]
    return np.pad(grey.astype(np.int64) // 2 - 64, padding)[..., None]


def run_layer(layer, tensors):
    source = tensors[layer.source]
    if isinstance(layer, Convolution):
        return np.rint(convolve(layer, source)).clip(0, 127)
    factor = len(source) // len(tensors[layer.addend])
    return np.minimum(source + tensors[layer.addend].repeat(factor, 0).repeat(factor, 1), 127)


def run_network(network, grey):
    tensors = [prepare_input(grey, network.alignment)]
    for layer in network.layers[:-1]:
        tensors.append(run_layer(layer, tensors))
    return convolve(network.layers[-1], tensors[network.layers[-1].source])


def create_network(specifications, seed=0, weight_rms=16.0):
    """Return a random network whose activations span their range on a noise image.

    A specification is (source, channel count, kernel size, stride), or (source, addend) for an addition.
    """
    rng = np.random.default_rng(seed)
    tensors, layers = [prepare_input(rng.integers(0, 256, (64, 64)), 64)], []
    for specification in specifications:
        if len(specification) == 2:
            layers.append(Addition(*specification))
        else:
            source, count, size, stride = specification
            shape = (count, tensors[source].shape[2], size, size)
            weights = rng.normal(0, weight_rms, shape).clip(-127, 127).round().astype(np.int8)
            unscaled = Convolution(
                source, weights, np.zeros(count, np.int32), np.ones(count, np.float32), stride
            )
            sums = convolve(unscaled, tensors[source])
            bias = -sums.mean(axis=(0, 1)).astype(np.int32)
            deviation = 1.0 if len(layers) == len(specifications) - 1 else 50.0
            multipliers = (deviation * rng.uniform(0.7, 1, count) / max((sums + bias).std(), 50)).astype(
                np.float32
            )
            layers.append(Convolution(source, weights, bias, multipliers, stride))
        tensors.append(run_layer(layers[-1], tensors))
    return Network(tuple(layers))


def create_finder(class_count=2, seed=0, min_log_odds=2.0, **settings):
    """Return a finder with random weights and the topology of the pretrained models."""
    backbone = [(0, 8, 4, 2), (1, 16, 3, 2), (2, 32, 3, 2), (3, 32, 3, 1), (4, 48, 3, 2), (5, 48, 3, 1)]
    backbone += [(6, 48, 3, 1), (7, 64, 3, 2), (8, 64, 3, 1), (9, 64, 3, 1)]
    head = [
        (10, 48, 1, 1),
        (7, 11),
        (12, 32, 1, 1),
        (4, 13),
        (14, 32, 3, 1),
        (15, 4 * (class_count + 4), 1, 1),
    ]
    decoding = BoxDecoding(class_count, min_log_odds=min_log_odds)
    return CnnFinder(create_network(backbone + head, seed), decoding, **settings)


def create_irregular_network(seed):
    """Return a network with full-range weights, odd channel counts and every kind of kernel."""
    rng = np.random.default_rng(seed)
    size, stride = [(4, 2), (3, 2), (8, 4), (5, 2), (2, 2)][seed % 5]
    first, second, third, last = rng.integers(1, 42, 4).tolist()
    layers = [(0, first, size, stride), (1, second, 3, 2), (2, third, 4, 4), (3, second, 5, 1), (2, 4)]
    return create_network([*layers, (5, second, 1, 1), (6, 2), (7, last, 3, 1)], seed, weight_rms=70)


def create_saturating_network(weight):
    """Return a network in which every product has the largest magnitude, on a white image."""

    def create_layer(source, shape, value, multiplier, stride):
        multipliers = np.full(shape[0], multiplier, np.float32)
        return Convolution(
            source, np.full(shape, value, np.int8), np.zeros(shape[0], np.int32), multipliers, stride
        )

    return Network(
        (create_layer(0, (24, 1, 4, 4), 127, 16, 4), create_layer(1, (24, 24, 3, 3), weight, 1, 2))
    )


def create_blob_finder(**settings):
    """Return a hand-made finder that reports a 12x12 box for each bright 8x8 block on the 8-pixel grid."""
    mean = Convolution(0, np.ones((1, 1, 8, 8), np.int8), np.zeros(1, np.int32), np.float32([1 / 64]), 8)
    weights, bias = np.int8([1, 0, 0, 0, 0]).reshape(5, 1, 1, 1), np.int32([-20, 0, 0, 0, 0])
    head = Convolution(1, weights, bias, np.full(5, 0.2, np.float32))
    return CnnFinder(Network((mean, head)), BoxDecoding(1, shuffle=1, size_scale=12.0), **settings)
