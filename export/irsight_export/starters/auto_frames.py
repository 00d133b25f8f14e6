"""Training frames for the viewpoint classifier, and real frames for the `sea` model.

Each viewpoint has few cameras, so the augmentation randomises what identifies a camera: resolution, sharpness,
noise, tone curve and the amount of clutter.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irsight.classification.classifier import prepare_chip
from irsight.features.layered_hog import SIDE
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.simulator.fields import sample_value_noise
from irsight.sources.images import read_image
from irsight.utils.directories import find_files
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import load_images
from irsight_export.starters.sea_frames import simulate_video_frame
from irsight_export.utils.progress import map_in_parallel

MAX_FRAMES_PER_SOURCE = 400
_MOSAIC_OVERLAP = 32


@dataclass(frozen=True)
class Augmentation:
    """The augmentation of one viewpoint."""

    min_crop_fraction: float
    max_roll_degrees: float
    min_resolution: int
    """The minimum side in pixels to which a chip is reduced before it is enlarged again."""
    mosaic_probability: float = 0.0
    """The probability of a 2x2 mosaic of crops, which has more clutter than any single frame."""


AUGMENTATIONS = {
    "aerial": Augmentation(0.6, 45, 180, 0.1),
    "ground": Augmentation(0.55, 4, 110, 0.45),
    "sea": Augmentation(0.6, 3, 160),
    "sky": Augmentation(0.5, 6, 128),
}


@dataclass(frozen=True, eq=False)
class FrameSource:
    """uint8 frames of one viewpoint from one data set, in capture order."""

    viewpoint: str
    images: list[np.ndarray]
    groups: np.ndarray
    """int (n,): frames with the same value stay in one validation fold."""


def read_frame_source(directory: Path, viewpoint: str, prefix: str = "") -> FrameSource:
    """Read evenly spaced frames of the labelled data set in `directory` whose file names start with `prefix`."""
    frames = [frame for frame in read_dataset(directory).frames if frame.path.name.startswith(prefix)]
    frames = frames[:: -(-len(frames) // MAX_FRAMES_PER_SOURCE)]
    images = list(map(IntensityNormaliser().apply, load_images(frames)))
    return FrameSource(
        viewpoint, images, np.unique([frame.sequence for frame in frames], return_inverse=True)[1]
    )


def read_horizon_source(data: Path) -> FrameSource:
    """Read the frames of `sea-horizons` in the directory `data`, grouped by clip."""
    files = find_files(data / "sea-horizons", IMAGE_SUFFIXES)
    images = [IntensityNormaliser().apply(read_image(file, allow_colour=True)) for file in files]
    clips = [file.stem.rpartition("_")[0] for file in files]
    return FrameSource("sea", images, np.unique(clips, return_inverse=True)[1])


def simulate_cloud_source(count: int, seed: int) -> FrameSource:
    """Return `count` frames of fractal clouds and point targets, which the recorded sky clips mostly lack."""
    images, normaliser = [], IntensityNormaliser()
    for index in range(count):
        random = np.random.default_rng([seed, index])
        scale = SIDE * random.uniform(0.3, 1.2)
        density = sample_value_noise(
            random, (SIDE, SIDE), (scale / 3 ** random.random() ** 2, scale), int(random.integers(4, 7))
        )
        cover = 1 / (1 + np.exp((random.uniform(-0.5, 1.5) - density / density.std()) * 8 ** random.random()))
        image = 200 * random.random() ** 2 * cover * (1 + 0.3 * random.random() * density)
        image += np.linspace(0, 40 * random.random() ** 3, SIDE)[:, None]
        for _ in range(random.integers(3)):
            cv2.circle(image, random.integers(SIDE, size=2).tolist(), int(random.integers(1, 4)), 250, -1)
        image = cv2.GaussianBlur(image, (0, 0), 0.8) + random.normal(0, random.uniform(0.3, 1.5), image.shape)
        images.append(normaliser.apply(image.astype(np.float32)))
    return FrameSource("sky", images, np.arange(count))


def augment_frames(source: FrameSource, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` augmented uint8 (count, 256, 256) chips of `source`, and the group of each."""
    augmentation, normaliser = AUGMENTATIONS[source.viewpoint], IntensityNormaliser()
    indices = np.arange(count) * len(source.images) // count

    def create_chip(sample_index: int) -> np.ndarray:
        random = np.random.default_rng([seed, sample_index])
        frame_index = indices[sample_index]
        if random.random() < augmentation.mosaic_probability:
            members = random.choice(np.flatnonzero(source.groups == source.groups[frame_index]), 4)
            image = _create_mosaic([source.images[member] for member in members], augmentation, random)
        else:
            image = _crop_randomly(source.images[frame_index], augmentation, random)
        return prepare_chip(_degrade_image(image, augmentation, random), (SIDE, SIDE), normaliser)

    return np.array(map_in_parallel(create_chip, range(count), "Augmenting frames")), source.groups[indices]


def _crop_randomly(image: np.ndarray, augmentation: Augmentation, random: np.random.Generator) -> np.ndarray:
    """Return a float32 256x256 crop with a random scale, position, roll and mirroring."""
    size = np.array(image.shape[::-1])
    fraction = 1 - (1 - augmentation.min_crop_fraction) * random.random() ** 1.5
    crop_size = size * np.minimum(fraction * random.uniform(0.85, 1.15, 2), 1)
    centre = crop_size / 2 + random.random(2) * (size - crop_size)
    roll = augmentation.max_roll_degrees * random.uniform(-1, 1) * random.random()
    transform = cv2.getRotationMatrix2D(tuple(centre), roll, 1)
    transform[:, 2] -= centre - crop_size / 2
    crop = cv2.warpAffine(image, transform, tuple(crop_size.astype(int)), borderMode=cv2.BORDER_REFLECT)
    interpolation = cv2.INTER_AREA if crop_size.min() > SIDE else cv2.INTER_CUBIC
    resized = cv2.resize(crop.astype(np.float32), (SIDE, SIDE), interpolation=interpolation)
    return resized[:, :: random.choice([-1, 1])]


def _create_mosaic(
    images: list[np.ndarray], augmentation: Augmentation, random: np.random.Generator
) -> np.ndarray:
    """Blend the most textured part of each of four images into a float32 256x256 image without seams."""
    tile_size = (SIDE + _MOSAIC_OVERLAP) // 2
    ramp = np.minimum(np.arange(tile_size, 0, -1) / _MOSAIC_OVERLAP, 1).astype(np.float32)
    total, weights = np.zeros((2, SIDE, SIDE), np.float32)
    for index, image in enumerate(images):
        crop = cv2.resize(
            _crop_randomly(image, augmentation, random),
            (tile_size, round(tile_size * random.uniform(1.2, 2.5))),
            interpolation=cv2.INTER_AREA,
        )
        texture = np.convolve(np.abs(np.diff(crop, axis=1)).sum(axis=1), np.ones(tile_size), "valid")
        tile = crop[texture.argmax() :][:tile_size]
        row, column = divmod(index, 2)
        weight = np.outer(ramp[:: 1 - 2 * row], ramp[:: 1 - 2 * column])
        region = tuple(slice(SIDE - tile_size, None) if last else slice(tile_size) for last in (row, column))
        total[region] += weight * (tile - 0.7 * tile.mean())
        weights[region] += weight
    return total / weights


def _degrade_image(image: np.ndarray, augmentation: Augmentation, random: np.random.Generator) -> np.ndarray:
    """Return `image` as the output of a camera with a random resolution, noise and processing."""
    side = min(int(random.integers(augmentation.min_resolution, 3 * SIDE // 2)), SIDE)
    image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    image = image + random.standard_normal(image.shape, np.float32) * np.float32(5 * random.random() ** 3)
    image = image + random.standard_normal(side, np.float32) * np.float32(2 * random.random() ** 5)
    if random.random() < 0.5:
        return image
    return simulate_video_frame(-image if random.random() < 0.1 else image, random)
