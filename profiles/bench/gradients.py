"""HOG+LCM, HOG and resizing. OpenCV's HOG is a peer where it exists, which is before OpenCV 5."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from skimage.feature import hog

from irsight.features import hog_lcm, registry
from irsight.imaging.resize import resize_image
from irsight.model import Model
from profiles.bench.harness import DEPTHS, FRAME_SIZES, Case, Setup

CHIP_SIZES = ((16, 16), (32, 32), (64, 32), (128, 128))
"""Height and width."""


def create_image(size: tuple[int, int], depth: str = "uint8") -> np.ndarray:
    """Texture at two scales under a brighter sky."""
    noise = np.random.default_rng(0).normal(size=(2, *size))
    values = 90 + 150 * cv2.GaussianBlur(noise[0], (0, 0), 3) + 3 * noise[1]
    values[: size[0] // 3] += 60
    return (np.clip(values, 0, 255) if depth == "uint8" else 8 * values + 21000).astype(depth)


def _create_hog_peers(size: tuple[int, int], cell: int) -> dict[str, Callable[[np.ndarray], object]]:
    peers = {"scikit-image": partial(hog, pixels_per_cell=(cell, cell), cells_per_block=(2, 2))}
    if hasattr(cv2, "HOGDescriptor"):
        peer_call = cv2.HOGDescriptor(size[::-1], (2 * cell, 2 * cell), (cell, cell), (cell, cell), 9)
        return {**peers, "OpenCV": lambda image: peer_call.compute(image.astype(np.uint8, copy=False))}
    return peers


def _describe_layers(image: np.ndarray, describe: Callable[[np.ndarray], object]) -> object:
    """The peers omit the normalisation and the local contrast."""
    resized = (
        image if image.shape == (256, 256) else cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA)
    )
    resized = resized.astype(np.float32)
    base = cv2.GaussianBlur(resized, (101, 101), 20)
    return describe(base), describe(resized - base + 128)


def _create_scene_case(size: tuple[int, int], depth: str) -> Case:
    image = create_image(size, depth)
    describers = {**_create_hog_peers((256, 256), 32), "OpenCV's blur alone": id}
    peers = {name: partial(_describe_layers, image, describe) for name, describe in describers.items()}
    return Case(f"hog_lcm, {size[1]}x{size[0]} {depth}", partial(hog_lcm, image), {**peers})


def generate_cases(setup: Setup) -> Iterator[Case]:
    yield _create_scene_case((256, 256), "uint8")
    for width, height in FRAME_SIZES:
        for depth in DEPTHS:
            yield _create_scene_case((height, width), depth)
    viewpoint_classifier = Model.load("auto").scene
    assert viewpoint_classifier is not None
    for width, height in ((160, 120), (640, 512)):
        classify = partial(viewpoint_classifier.classify, create_image((height, width), "uint16"))
        yield Case(f"viewpoint of a frame, {width}x{height} uint16", classify)
    for size in CHIP_SIZES:
        chip = create_image(size)
        peers = {name: partial(peer, chip) for name, peer in _create_hog_peers(size, min(size) // 4).items()}
        yield Case(
            f"hog, {size[1]}x{size[0]}",
            partial(registry.create_descriptor("hog").describe, chip[None]),
            {**peers},
        )
    for width, height in FRAME_SIZES:
        image = create_image((height, width))
        # OpenCV's nearest equivalent: its exact mode aliases when it shrinks.
        mode = "INTER_AREA" if width > 256 else "INTER_LINEAR_EXACT"
        peer = partial(cv2.resize, image, (256, 256), interpolation=getattr(cv2, mode))
        yield Case(
            f"resize, {width}x{height} to 256x256", partial(resize_image, image, (256, 256)), {mode: peer}
        )
