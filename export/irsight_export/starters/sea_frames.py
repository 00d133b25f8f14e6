"""Simulated frames for training and testing the `sea` model. Each frame has its own seed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from irsight.classification.classifier import prepare_chip
from irsight.features.layered_hog import SIDE
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.simulator import SCENES, TARGETS, SeaCamera
from irsight.simulator.fields import sample_log_uniform, sample_value_noise
from irsight.simulator.weather import Weather, sample_weather
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.utils.progress import map_in_parallel

HORIZON_CREDIT = "InfML-HDD (Fu et al.; MIT)"
SCENE_SEEDS = range(1_000_000, 1_002_500)
"""The training frames of `sea` and `auto`. Tests and benchmarks use lower seeds."""
VIDEO_FRACTION = 0.8
"""The fraction of training scenes that imitate 8-bit video, as most real sources are."""
_SIZES = ((256, 192), (320, 256), (384, 216))


def simulate_scene_chips(
    seeds: Sequence[int], *, video_fraction: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return uint8 (n, 256, 256) frames and their indices into `SCENES`, which cycle with the seed.

    The fraction `video_fraction` has borderline weather, nearby ships, sensor artefacts and 8-bit processing.
    """

    def simulate_chip(seed: int) -> np.ndarray:
        random, scene = np.random.default_rng([seed, 1]), SCENES[seed % len(SCENES)]
        if random.random() >= video_fraction:
            image, grey = SeaCamera(seed, scene).shot(0).frame.image, IntensityNormaliser()
        else:
            size, zoom = _SIZES[random.integers(len(_SIZES))], 0.6 * 8 ** random.random() ** 2
            targets = [
                TARGETS[i] for i in random.choice(len(TARGETS), random.integers(4), p=(0.7, 0.15, 0.15))
            ]
            camera = SeaCamera(
                seed, _sample_broad_weather(random, scene), targets=targets, size=size, zoom=zoom
            )
            image = simulate_video_frame(
                _simulate_sensor_artefacts(camera.shot(0).frame.image, random), random
            )
            # The normaliser's gain limit depends on the camera's noise filtering, so it is randomised.
            grey = IntensityNormaliser(noise=sample_log_uniform(random, 2, 12))
        return prepare_chip(image, (SIDE, SIDE), grey)

    return np.array(map_in_parallel(simulate_chip, seeds, "Simulating scenes")), np.array(seeds) % len(SCENES)


def _sample_broad_weather(random: np.random.Generator, scene: str) -> Weather:
    """Sample weather that includes borderline cases: faint or marginal horizons, moderate waves, overcast skies."""
    weather = sample_weather(random, scene)
    if scene == "sea_fog":
        return replace(
            weather,
            horizon=random.uniform(-0.1, 0.7),
            air=weather.water + random.uniform(0, 4),
            visibility=sample_log_uniform(random, 80, 950),
        )
    weather = replace(
        weather, clearness=sample_log_uniform(random, 3, 40), air=weather.water + random.normal(1, 2)
    )
    if scene == "sea_sky_line":
        return replace(
            weather,
            horizon=random.uniform(0.06, 0.88),
            slope=sample_log_uniform(random, 0.02, 0.2),
            visibility=sample_log_uniform(random, 4000, 50000),
            glitter=weather.glitter * random.random() ** 3,
        )
    if scene == "back_lighting":
        return replace(weather, slope=min(weather.slope, random.uniform(0.05, 0.15)))
    # These two scenes must differ only in their waves, not in the camera's tilt.
    slope = random.uniform(0.1, 0.26) if scene == "large_waves" else sample_log_uniform(random, 0.02, 0.07)
    return replace(
        weather, slope=slope, horizon=-sample_log_uniform(random, 0.01, 0.2) / weather.field_of_view
    )


def _simulate_sensor_artefacts(counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add another sensor's shading, noise and stripes, at up to 2.5 times the pixels."""
    zoom = 2.5 ** random.random()
    image: np.ndarray = cv2.resize(
        counts.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC
    )
    scale = float(image[::4, ::4].std())
    across, down = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in image.shape[::-1])
    image += (across + down[:, None]) * np.float32(scale * random.normal(0, 0.5) * random.random())
    noise = np.float32(scale * sample_log_uniform(random, 0.005, 0.2))
    # Analogue video and resampling smear noise along rows, so horizontal streaks must not indicate water.
    noise_kernel_size = (int(sample_log_uniform(random, 1, 8)), int(sample_log_uniform(random, 1, 3)))
    noise_field: np.ndarray = np.asarray(random.standard_normal(image.shape, np.float32))
    image += noise * noise_kernel_size[0] ** 0.5 * cv2.blur(noise_field, noise_kernel_size)
    image += noise * random.random() ** 2 * random.standard_normal((len(image), 1), np.float32)
    streaks = sample_value_noise(random, image.shape, (len(image) / 10, image.shape[1] / 2), 4)
    image += streaks * np.float32(0.15 * scale * random.random() ** 2)
    return image + noise * random.random() ** 3 * random.standard_normal(image.shape[1], np.float32)


def simulate_labelled_frames(
    seeds: range, output_directory: Path, *, video_fraction: float = 0.0
) -> list[LabelledFrame]:
    """Write frames to `output_directory`, and return their boxes, whose labels index `TARGETS`."""

    def simulate_frame(seed: int) -> LabelledFrame:
        random = np.random.default_rng([seed, 2])
        shot = SeaCamera(seed, SCENES[seed % len(SCENES)], zoom=random.uniform(0.7, 1.6)).shot(0)
        image, path = shot.frame.image, output_directory / f"{seed}.png"
        cv2.imwrite(
            str(path), simulate_video_frame(image, random) if random.random() < video_fraction else image
        )
        size = (image.shape[1], image.shape[0])
        return LabelledFrame(path.name, str(seed), 0, shot.boxes, shot.labels, path=path, size=size)

    return map_in_parallel(simulate_frame, seeds, "Simulating targets")


def simulate_video_frame(counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return an 8-bit image as a camera might produce from raw counts: filtered, stretched and compressed."""
    image: np.ndarray = counts.astype(np.float32)
    if random.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.3))
    if random.random() < 0.4:
        image += random.uniform(0.3, 1.5) * (image - cv2.GaussianBlur(image, (0, 0), random.uniform(1.5, 5)))
    low, high = np.percentile(image[::3, ::3], [0.2, random.choice([99.0, 99.9, 100.0])])
    span = max(high - low, 60) * random.uniform(1, 2)
    levels = (image - low) / span + random.random() * (1 - (high - low) / span)
    grey = (255 * np.clip(levels, 0, 1) ** 1.5 ** random.uniform(-1, 1) + 0.5).astype(np.uint8)
    if random.random() < 0.25:
        grey = cv2.createCLAHE(random.uniform(1, 4), (int(random.choice([1, 4])),) * 2).apply(grey)
    compressed = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 100))])[1]
    return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_GRAYSCALE))
