"""The sea surface: travelling waves in perspective, with the emission and reflection of each facet."""

import cv2
import numpy as np

from irsight.simulator.fields import sample_log_uniform, sample_value_noise
from irsight.simulator.weather import Weather

_TILE_SIZE = 192
_TILE_WAVELENGTH_PX = 10.0
_BAND_COUNT = 5
_GRAVITY = 9.81


def _sample_wave_tile(rng: np.random.Generator) -> np.ndarray:
    """Return a periodic narrow-band wave field, as two channels in quadrature."""
    frequency_y, frequency_x = (
        np.fft.fftfreq(_TILE_SIZE).astype(np.float32)[:, None],
        np.fft.fftfreq(_TILE_SIZE).astype(np.float32),
    )
    wavenumber = np.hypot(frequency_y, frequency_x) + 1e-6
    heading = rng.normal(0, 0.2)
    alignment = np.maximum(frequency_y * np.cos(heading) + frequency_x * np.sin(heading), 0) / wavenumber
    power = np.exp(-2.5 * np.log(wavenumber * _TILE_WAVELENGTH_PX) ** 2) * alignment ** rng.uniform(0.5, 3)
    spectrum = rng.standard_normal((_TILE_SIZE, _TILE_SIZE, 2), np.float32) * power[..., None].astype(
        np.float32
    )
    tile = cv2.dft(spectrum)
    return tile / tile.std()


class Water:
    """`depression` is each row's angle below the horizon; it and `pixel_angle` are in radians."""

    def __init__(
        self,
        rng: np.random.Generator,
        weather: Weather,
        depression: np.ndarray,
        width: int,
        pixel_angle: float,
    ) -> None:
        self._weather, self._shape = weather, (len(depression), width)
        self._depression = depression[:, None]
        column_offsets = np.arange(width, dtype=np.float32) - width / 2
        metres_per_pixel = weather.height / np.sin(depression) * pixel_angle
        # Wave height limits the foreshortening near the horizon, in proportion to the slope.
        facet_angle = 0.05 + weather.slope * rng.uniform(0.9, 1.8)
        ground_distance = np.cumsum((metres_per_pixel / np.sin(depression + facet_angle))[::-1])[::-1]
        tile, max_wavelength = (
            _sample_wave_tile(rng),
            sample_log_uniform(rng, 0.7, 1.6) * (1.5 + 50 * weather.slope),
        )
        # Keep the longest waves resolvable in the foreground at any focal length.
        foreground_width = float(metres_per_pixel[-1]) * width
        max_wavelength = float(
            np.clip(
                max_wavelength,
                foreground_width * (0.015 + weather.slope),
                foreground_width * (0.01 + 2 * weather.slope),
            )
        )
        wavelengths = max_wavelength * 2.0 ** (1 - np.arange(_BAND_COUNT))
        self._angular_frequencies = np.sqrt(2 * np.pi * _GRAVITY / np.maximum(wavelengths, 1.0))
        amplitude_modulation = np.exp(
            sample_value_noise(rng, self._shape, (len(depression) / 6, width / 1.5), 2) * 0.25
        )
        self._bands = np.empty((_BAND_COUNT, 2, *self._shape), np.float32)
        for band, wavelength, weight in zip(
            self._bands, wavelengths, (0.3, 0.6, 0.5, 0.4, 0.35), strict=True
        ):
            scale, (x, y) = _TILE_WAVELENGTH_PX / wavelength, rng.uniform(0, _TILE_SIZE, 2)
            columns = (
                ((metres_per_pixel * scale)[:, None] * column_offsets + x).astype(np.float32).clip(-3e4, 3e4)
            )
            rows = np.repeat(
                ((ground_distance * scale + y) % _TILE_SIZE).astype(np.float32)[:, None], width, axis=1
            )
            waves = cv2.remap(tile, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            # Waves smaller than a pixel average out.
            attenuation = 1 / np.sqrt(1 + (5 * metres_per_pixel / wavelength) ** 4)
            band[:] = waves.transpose(2, 0, 1) * (
                amplitude_modulation * (weight * attenuation[:, None]).astype(np.float32)
            )
        surface_noise = sample_value_noise(rng, self._shape, (len(depression) / 5, width), 3)
        self._surface_kelvin = weather.water + surface_noise * np.float32(rng.uniform(0.01, 0.06))
        glint_x = (column_offsets / width - rng.uniform(-0.3, 0.3)) / rng.uniform(0.25, 0.6)
        glint_y = (np.linspace(0, 1, len(depression), dtype=np.float32) - rng.uniform(0, 0.6)) / rng.uniform(
            0.4, 1
        )
        self._glint_envelope = np.exp(-(glint_x**2) - glint_y[:, None] ** 2) * amplitude_modulation
        self._glint_threshold = rng.uniform(1.5, 1.9)

    def render_kelvin(self, time: float) -> np.ndarray:
        """Return the apparent temperature at `time` seconds."""
        weather, phases = self._weather, self._angular_frequencies * time
        phasors = np.stack([np.cos(phases), np.sin(phases)], axis=1).astype(np.float32)
        waves = np.einsum("bq,bqyx->yx", phasors, self._bands)
        # Facets that face the camera occlude those that face away.
        grazing = self._depression + weather.slope * np.exp(0.5 * waves)
        elevation = 2 * grazing - self._depression
        sky = weather.air - weather.clearness * elevation / (elevation + 0.2)
        reflectance = 0.02 + 0.98 * np.exp(-5.8 * grazing)  # close to Fresnel's for water at 10 um
        kelvin = self._surface_kelvin + reflectance * (sky - self._surface_kelvin)
        if weather.slope > 0.1:
            kelvin += np.clip(waves - 1.2, 0, 1) * (0.08 * weather.clearness)  # foam has a low reflectance
        if weather.glitter:
            ripples = np.einsum("bq,bqyx->yx", phasors[-3:], self._bands[-3:]) * 1.5
            glints = np.clip(ripples + 0.3 * waves + self._glint_envelope * 1.2 - self._glint_threshold, 0, 1)
            kelvin += weather.glitter * self._glint_envelope * (glints + 0.06)
        return kelvin
