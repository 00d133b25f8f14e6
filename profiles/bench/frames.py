"""Whole frames through `Pipeline.process` and the command line, beside detection networks."""

import itertools
import logging
import math
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import irsight
from irsight import Frame, Pipeline
from irsight.native.onnx_session import import_onnxruntime
from profiles.bench.harness import DEPTHS, FRAME_SIZES, Case, Setup

Call = Callable[[], object]


def create_onnx_peer(graph: bytes, shape: Sequence[int] | None = None) -> Call:
    """Return a call that runs `graph` on one thread. `shape` replaces an input shape with variable sizes."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    (graph_input,) = session.get_inputs()
    values = np.random.default_rng(0).random(shape or graph_input.shape, np.float32)
    return partial(session.run, None, {graph_input.name: values})


def quantise_peer(path: Path, directory: Path) -> bytes:
    """Return a network after onnxruntime's static int8 quantisation, calibrated on noise."""
    onnxruntime, folded = import_onnxruntime(), directory / f"folded-{path.name}"
    # Constant folding turns the biases into initializers, so that they fuse into the integer convolutions.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    (graph_input,) = onnxruntime.InferenceSession(path, options).get_inputs()
    from onnxruntime import quantization

    batches = iter([{graph_input.name: np.random.default_rng(0).random(graph_input.shape, np.float32)}])

    class NoiseReader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(batches, None)

    output = directory / f"int8-{path.name}"
    logging.disable(logging.WARNING)  # it advises the pre-processing that is done above
    quantization.quantize_static(folded, output, NoiseReader(), activation_type=quantization.QuantType.QUInt8)
    logging.disable(logging.NOTSET)
    return output.read_bytes()


def create_fastest_det(directory: Path, width: int, height: int) -> Call:
    """Return a call that runs FastestDet with ncnn on one thread, at the next multiple of 32 pixels."""
    import ncnn

    network = ncnn.Net()
    network.opt.num_threads = 1
    network.load_param(str(directory / "FastestDet.param"))
    network.load_model(ncnn.DataReaderFromEmpty())
    image = ncnn.Mat(32 * math.ceil(width / 32), 32 * math.ceil(height / 32), 3)
    image.fill(0.01)

    def run_network() -> object:
        with network.create_extractor() as extractor:
            extractor.input(network.input_names()[0], image)
            return extractor.extract(network.output_names()[0])

    return run_network


def cycle_frames(pipeline: Pipeline, frames: Sequence[np.ndarray | Frame]) -> Call:
    """Return a call that processes the next of `frames`, repeating them indefinitely."""
    iterator = itertools.cycle(frames)
    return lambda: pipeline.process(next(iterator))


def read_frames(path: Path, count: int | None = None) -> list[Frame]:
    """Return the first `count` frames of a source, the first of them marked as a cut."""
    with irsight.open(path) as source:
        images = [frame.image for frame in itertools.islice(source, count)]
    return [Frame(image, index, index / 30, cut=index == 0) for index, image in enumerate(images)]


def create_crowd(images: Sequence[np.ndarray]) -> np.ndarray:
    """Return a mosaic of the 80x64 blocks of `images` in which `aerial` finds the most people."""
    pipeline, blocks = Pipeline.load("aerial", track=False), []
    for image in images:
        boxes = [target.box for target in pipeline.process(image).targets if target.label == "person"]
        corners = [(int(y // 64) * 64, int(x // 80) * 80) for x, y, _, _ in boxes]
        blocks += [(corners.count((y, x)), image[y : y + 64, x : x + 80]) for y, x in set(corners)]
    blocks.sort(key=lambda block: -block[0])
    return np.block([[blocks[(8 * row + column) % 16][1] for column in range(8)] for row in range(8)])


def _list_headline_cases(
    setup: Setup, peers: Path, images: list[np.ndarray], crowd: np.ndarray
) -> Iterator[Case]:
    load_aerial, name = partial(Pipeline.load, "aerial", track=False), "`aerial`, 640x512, untracked"
    aerial, fastest_det = cycle_frames(load_aerial(), images), create_fastest_det(peers, 640, 512)
    networks = {
        "YOLO26n": create_onnx_peer((peers / "yolo26n-640x512.onnx").read_bytes()),
        "YOLO26n int8": create_onnx_peer(quantise_peer(peers / "yolo26n-640x512.onnx", setup.scratch)),
        "FastestDet": fastest_det,
        "tiny CNN": create_onnx_peer((peers / "tiny-cnn-640x512.onnx").read_bytes()),
    }
    yield Case(name, aerial, networks, seconds=6)
    two_threads = cycle_frames(load_aerial(threads=2), images)
    yield Case(f"{name}, two threads", two_threads, {"one thread": aerial}, seconds=3)
    pipeline = load_aerial()
    yield Case(
        f"{name}, a crowd of {len(pipeline.process(crowd).targets)}",
        cycle_frames(pipeline, [crowd]),
        {"FastestDet": fastest_det, "the median frame": aerial},
        seconds=2,
    )
    latencies = [min(pipeline.process(image).latency_ms for _ in range(2)) for image in images]
    slow_image = images[np.argsort(latencies)[len(images) * 9 // 10]]
    yield Case(
        f"{name}, the 90th percentile frame",
        cycle_frames(pipeline, [slow_image]),
        {"the median frame": aerial},
        seconds=1,
    )
    command = [sys.executable, "-m", "irsight", "run", f"{setup.data}/aerial/val/images", "--model", "aerial"]
    yield Case(
        f"`irsight run` on {len(images)} JPEG files, start-up and decoding included",
        partial(subprocess.run, command, check=True, capture_output=True),
    )


def _list_video_cases(data: Path, peers: Path) -> Iterator[Case]:
    yolo = {"YOLO26n": create_onnx_peer((peers / "yolo26n-320x256.onnx").read_bytes())}
    frames = [frame for path in sorted((data / "sky/val").glob("*.mp4")) for frame in read_frames(path, 40)]
    yield Case("`sky`, 320x256, tracked", cycle_frames(Pipeline.load("sky"), frames), yolo, seconds=2)


def _list_size_cases(peers: Path, images: list[np.ndarray], crowd: np.ndarray) -> Iterator[Case]:
    """At `scale=1` both sides process the same pixels. By default, `aerial` resizes every frame to 640x512."""
    for width, height in FRAME_SIZES:
        peer = {"FastestDet": create_fastest_det(peers, width, height)}
        # Frames are cropped or tiled, so that targets keep their size.
        *ordinary, crowded = (
            np.tile(image, (2, 2))[:height, :width].copy() for image in (*images[::8], crowd)
        )
        contents = {f"{depth}, ordinary": [image.astype(depth) for image in ordinary] for depth in DEPTHS}
        contents["uint16, empty"] = [
            np.random.default_rng(0).normal(21000, 8, (height, width)).astype(np.uint16)
        ]
        contents["uint8, crowded"] = [crowded]
        for content, frames in contents.items():
            pipeline = Pipeline.load("aerial", track=False, scale=1.0)
            yield Case(
                f"`aerial --scale 1`, {width}x{height}, {content}",
                cycle_frames(pipeline, frames),
                peer,
                seconds=0.25,
            )
        pipeline = Pipeline.load("aerial", track=False)
        yield Case(
            f"`aerial`, {width}x{height}, uint8, ordinary",
            cycle_frames(pipeline, ordinary),
            peer,
            seconds=0.25,
        )


def generate_cases(setup: Setup) -> Iterator[Case]:
    if setup.data and setup.peers:
        images = [frame.image for frame in read_frames(setup.data / "aerial/val/images")]
        crowd = create_crowd(images)
        yield from _list_headline_cases(setup, setup.peers, images, crowd)
        yield from _list_video_cases(setup.data, setup.peers)
        yield from _list_size_cases(setup.peers, images, crowd)
