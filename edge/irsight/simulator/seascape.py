"""The background of a sea scene: water, sky, clouds, coast and atmospheric attenuation."""

import numpy as np

from irsight.simulator.fields import sample_log_uniform, sample_value_noise
from irsight.simulator.water import Water
from irsight.simulator.weather import Weather

_MIN_DEPRESSION = 0.002
"""In radians. The Earth's curvature hides water at smaller angles."""


def _render_sky(
    rng: np.random.Generator, weather: Weather, shape: tuple[int, int], pixel_angle: float
) -> np.ndarray:
    row_count, width = shape
    elevation = np.arange(row_count, 0, -1, dtype=np.float32)[:, None] * pixel_angle
    cooling_kelvin = weather.clearness * elevation / (elevation + rng.uniform(0.2, 0.9))
    cloud_fraction = np.zeros(shape, np.float32)
    if rng.random() < 0.5:
        size = width * rng.uniform(0.15, 0.6)
        clouds = sample_value_noise(rng, shape, (size / rng.uniform(2, 7), size), 5)
        cloud_fraction = np.clip((clouds - rng.uniform(-0.5, 1)) * rng.uniform(0.3, 1.5), 0, 1)
    return weather.air - cooling_kelvin * (1 - 0.7 * cloud_fraction)


def _add_coast(rng: np.random.Generator, sky: np.ndarray, air_kelvin: float) -> None:
    """Draw hills or islands on the horizon of `sky`, sometimes with buildings."""
    row_count, width = sky.shape
    ridge_height = sample_value_noise(rng, (1, width), (1, width * rng.uniform(0.2, 0.7)), 5)[
        0
    ] + rng.uniform(-0.5, 2)
    ridge_height *= sample_log_uniform(rng, 0.008, 0.06) * width
    land = (
        air_kelvin
        + rng.uniform(0.5, 4)
        + sample_value_noise(rng, sky.shape, (8, 20), 3) * rng.uniform(0.1, 0.7)
    )
    for _ in range(rng.integers(10, 60) if rng.random() < 0.4 else 0):
        left, building_height = rng.integers(width), int(sample_log_uniform(rng, 0.005, 0.08) * width) + 1
        span = slice(left, left + int(sample_log_uniform(rng, 0.005, 0.04) * width) + 1)
        ridge_height[span] = np.maximum(ridge_height[span], building_height)
        land[-building_height:, span] += rng.normal(0.3, 0.8)
    sky += (land - sky) * np.clip(ridge_height - np.arange(row_count - 1, -1, -1)[:, None], 0, 1)


class Seascape:
    """A level camera's view, which extends `margin` pixels beyond each side of `size` (width, height)."""

    def __init__(
        self, rng: np.random.Generator, weather: Weather, size: tuple[int, int], margin: int
    ) -> None:
        width, height = size[0] + 2 * margin, size[1] + 2 * margin
        pixel_angle, horizon = weather.field_of_view / size[1], weather.horizon * size[1] + margin
        self._horizon_row = max(round(horizon), 0)
        depression = (np.arange(self._horizon_row, height, dtype=np.float32) + 0.5 - horizon) * pixel_angle
        depression = np.clip(depression + _MIN_DEPRESSION, _MIN_DEPRESSION, 1.2).astype(np.float32)
        self._water = Water(rng, weather, depression, width, pixel_angle)
        self._surface_kelvin = np.empty((height, width), np.float32)
        is_foggy = weather.scene == "sea_fog"
        if self._horizon_row:
            self._surface_kelvin[: self._horizon_row] = _render_sky(
                rng, weather, (self._horizon_row, width), pixel_angle
            )
            if not is_foggy and rng.random() < 0.45:
                _add_coast(rng, self._surface_kelvin[: self._horizon_row], weather.air)
        optical_depth = np.full((height, width), 9.0 if is_foggy else 0.0, np.float32)
        optical_depth[self._horizon_row :] = (weather.height / np.sin(depression) / weather.visibility)[
            :, None
        ]
        self._path_kelvin = np.full((height, width), weather.air, np.float32)
        if is_foggy:
            # Limit the foreground's optical depth, and vary the fog's density.
            optical_depth[self._horizon_row :] *= (
                np.clip(optical_depth[-1, 0], 0.9, 1.4) / optical_depth[-1, 0]
            )
            optical_depth *= np.exp(
                sample_value_noise(rng, optical_depth.shape, (height / 3, width), 2) * rng.uniform(0.05, 0.2)
            )
            self._path_kelvin += sample_value_noise(
                rng, optical_depth.shape, (height / 2, width / 1.2), 2
            ) * rng.uniform(0.01, 0.06)
            self._path_kelvin += np.linspace(rng.uniform(0.3, 1), 0, height, dtype=np.float32)[:, None]
        self._transmission = np.exp(-optical_depth)
        self._path_kelvin *= 1 - self._transmission

    def render_kelvin(self, time: float) -> np.ndarray:
        """Return the apparent temperature at `time` seconds."""
        self._surface_kelvin[self._horizon_row :] = self._water.render_kelvin(time)
        return self._surface_kelvin * self._transmission + self._path_kelvin
