"""The CNN finder's network alone, beside onnxruntime's integer kernels on the exported graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from irsight.finders.cnn import CnnFinder
from irsight.finders.cnn.executor import NetworkExecutor
from irsight.model import Model
from irsight_export.onnx_export.finder_graph import build_finder_graph
from profiles.bench.frames import create_onnx_peer
from profiles.bench.harness import FRAME_SIZES, Case, Setup

SIZES_BY_MODEL = {"aerial": FRAME_SIZES, "ground": ((320, 256),), "sky": ((320, 256),)}


def generate_cases(setup: Setup) -> Iterator[Case]:
    for name, sizes in SIZES_BY_MODEL.items():
        finder = Model.load(name).finder
        assert isinstance(finder, CnnFinder)
        graph = build_finder_graph(finder.network)
        for width, height in sizes:
            executor = NetworkExecutor(finder.packed_network, height, width)
            grey = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
            mac_count = finder.network.count_macs(executor.height, executor.width)
            yield Case(
                f"`{name}` network, {width}x{height}, {mac_count / 1e6:.0f} million multiply-adds",
                partial(executor.run, grey),
                {"onnxruntime int8": create_onnx_peer(graph, (1, 1, executor.height, executor.width))},
                seconds=0.8,
            )
