"""The convolution kernels against the NumPy implementation, bit for bit."""

import numpy as np
import pytest

from irsight.finders.cnn.executor import NetworkExecutor
from irsight.finders.cnn.packing import pack_network
from irsight.utils.thread_pool import ThreadPool
from tests.reference import convolution as reference


def create_noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def run_kernels(network, grey, thread_count=1):
    executor = NetworkExecutor(pack_network(network), *grey.shape, thread_count)
    executor.run(grey, thread_pool=ThreadPool(thread_count))
    return executor.output[..., : network.channel_counts[-1]]


@pytest.mark.parametrize("shape", [(1, 1), (60, 80), (33, 321), (150, 200)])
def test_the_pretrained_topology_matches_the_reference(shape):
    network, grey = reference.create_finder().network, create_noise(shape)
    expected = reference.run_network(network, grey)
    assert expected.std() > 0.1
    assert np.array_equal(run_kernels(network, grey), expected)


@pytest.mark.parametrize("seed", range(10))
def test_irregular_networks_match_the_reference(seed):
    network, grey = (
        reference.create_irregular_network(seed),
        create_noise((40 + 7 * seed, 230 - 19 * seed), seed),
    )
    assert np.array_equal(run_kernels(network, grey), reference.run_network(network, grey))


@pytest.mark.parametrize("weight", [-127, 127, 64, 3])
def test_16_bit_accumulators_do_not_overflow(weight):
    output = run_kernels(reference.create_saturating_network(weight), np.full((32, 64), 255, np.uint8))
    assert np.all(output[1:, 1:] == 9 * 24 * 127 * weight)


@pytest.mark.parametrize("thread_count", [2, 5])
def test_threads_do_not_change_the_output(thread_count):
    network, grey = reference.create_finder().network, create_noise((300, 640))
    assert np.array_equal(run_kernels(network, grey, thread_count), run_kernels(network, grey))


def test_masked_tiles_keep_their_values():
    network = reference.create_finder().network
    first, second = create_noise((96, 480), 1), create_noise((96, 480), 2)
    executor = NetworkExecutor(pack_network(network), 96, 480)
    executor.run(first)
    before = executor.output.copy()
    executor.run(second, np.uint8([[0, 0, 0], [0, 1, 0], [0, 0, 0]]))
    expected = np.zeros((12, 60), bool)
    expected[4:8, 20:40] = True
    assert np.array_equal((executor.output != before).any(axis=2), expected)
    executor.run(second)
    assert np.array_equal(executor.output, reference.run_network(network, second))
