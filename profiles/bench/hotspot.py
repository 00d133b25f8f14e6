"""The hotspot model, from a raw frame to boxes, against a top-hat and connected components in OpenCV."""

import inspect
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from irsight import Pipeline
from irsight.simulator import SeaCamera
from profiles.bench.frames import read_frames
from profiles.bench.harness import DEPTHS, FRAME_SIZES, Case, Setup

_CLIP_FRAMES = 300
_SCRIPT = """
with open(sys.argv[1], "rb") as clip:
    while data := clip.read(640 * 512 * 2):
        print(json.dumps(detect_with_top_hat(np.frombuffer(data, np.uint16).reshape(512, 640))))
"""


def detect_with_top_hat(image: np.ndarray) -> list[list[int]]:
    """The standard method. It finds nothing wider than its window, and gives no scores."""
    residual = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((15, 15), np.uint8))
    mean, deviation = (value.item() for value in cv2.meanStdDev(residual))
    mask = cv2.compare(residual, mean + 5 * deviation, cv2.CMP_GT)
    return cv2.connectedComponentsWithStats(mask)[2][1:, :4].tolist()


def create_frame(content: str, width: int, height: int) -> np.ndarray:
    """Return a uint16 frame whose `content` is empty, ordinary or crowded."""
    if content == "ordinary":
        camera = SeaCamera(9, "sea_sky_line", targets=("boat", "buoy", "swimmer"), size=(width, height))
        return camera.shot(0).frame.image
    image = np.random.default_rng(0).normal(29500, 5, (height, width))
    if content == "crowded":  # 500 hot spots at 640x512
        image[np.ix_(np.arange(height) % 26 // 3 == 4, np.arange(width) % 26 // 3 == 4)] += 800
    return image.astype(np.uint16)


def _convert_depth(values: np.ndarray, depth: str) -> np.ndarray:
    if depth == "uint8":
        return np.clip((values - np.median(values)) / 5 + 80, 0, 255).astype(np.uint8)
    return values if depth == "uint16" else (values / 100 - 273.15).astype(np.float32)


def generate_cases(setup: Setup) -> Iterator[Case]:
    frames = {
        f"{width}x{height} {depth}, {content}": _convert_depth(values, depth)
        for width, height in FRAME_SIZES
        for content in ("empty", "ordinary", "crowded")
        for values in [create_frame(content, width, height)]
        for depth in DEPTHS
    }
    if setup.data:
        for name, directory in (("street", "street/images/val"), ("aerial", "aerial/val/images")):
            frames[f"a real {name} frame"] = read_frames(setup.data / directory, 1)[0].image
    for name, image in frames.items():
        process = Pipeline.load("hotspot", track=False).process
        yield Case(
            f"hotspot, {name}",
            partial(process, image),
            {"OpenCV top-hat": partial(detect_with_top_hat, image)},
            seconds=0.2,
        )
    clip = setup.scratch / "hotspot.y16"
    np.tile(create_frame("ordinary", 640, 512), (_CLIP_FRAMES, 1)).tofile(clip)
    run = partial(subprocess.run, check=True, capture_output=True)
    command = [
        sys.executable,
        "-m",
        "irsight",
        "run",
        clip,
        "--format",
        "y16",
        "--size",
        "640x512",
        "--no-track",
    ]
    imports = "import json, sys, cv2, numpy as np\ncv2.setNumThreads(1)\n"
    script = imports + inspect.getsource(detect_with_top_hat) + _SCRIPT
    peers = {"a script with the top-hat": partial(run, [sys.executable, "-c", script, clip])}
    yield Case(f"irsight run, hotspot, {_CLIP_FRAMES} frames of 640x512", partial(run, command), peers)
    camera = SeaCamera(0, "sea_sky_line")
    yield Case("simulating a 320x256 frame", partial(camera.shot, 1))
