"""The shapes, temperatures and trajectories of boats, buoys and swimmers."""

import cv2
import numpy as np

from irsight.simulator.fields import sample_log_uniform
from irsight.simulator.weather import Weather

TARGETS = ("boat", "buoy", "swimmer")
_CANVAS_SIZE = 96


def _fill_polygon(canvas: np.ndarray, intensity: float, *corners: tuple[float, float]) -> None:
    """Set channel 0 to `intensity` and channel 1 (alpha) to 1. `corners` are fractions of the canvas."""
    cv2.fillPoly(
        canvas, [np.round(np.array(corners) * (_CANVAS_SIZE - 1)).astype(np.int32)], (intensity, 1.0)
    )


def _fill_rectangle(
    canvas: np.ndarray, intensity: float, left: float, top: float, right: float, bottom: float
) -> None:
    _fill_polygon(canvas, intensity, (left, top), (right, top), (right, bottom), (left, bottom))


def _draw_boat(rng: np.random.Generator, canvas: np.ndarray) -> tuple[float, float]:
    deck, cabin = rng.uniform(0.45, 0.65), rng.uniform(0.08, 0.45)
    length = rng.uniform(0.2, 0.42)
    _fill_polygon(canvas, rng.uniform(0.55, 0.8), (0, deck), (1, deck - 0.12), (0.88, 1), (0.03, 1))
    _fill_rectangle(canvas, rng.uniform(0.65, 1), cabin, 0.18, cabin + length, deck)
    _fill_rectangle(canvas, rng.uniform(0.9, 1.5), cabin + 0.05, 0, cabin + 0.13, 0.2)
    _fill_rectangle(canvas, rng.uniform(0.8, 1.3), 0.04, deck + 0.1, 0.22, 0.95)  # the engine
    width = sample_log_uniform(rng, 12, 45)
    return width, width / rng.uniform(2.2, 4)


def _draw_buoy(rng: np.random.Generator, canvas: np.ndarray) -> tuple[float, float]:
    float_top, taper = rng.uniform(0.6, 0.8), rng.uniform(0.2, 0.38)
    _fill_rectangle(canvas, rng.uniform(0.7, 1), 0, float_top, 1, 1)
    _fill_polygon(
        canvas, rng.uniform(0.7, 1), (taper, 0), (1 - taper, 0), (0.85, float_top), (0.15, float_top)
    )
    height = sample_log_uniform(rng, 7, 18)
    return height / rng.uniform(1.7, 2.6), height


def _draw_swimmer(rng: np.random.Generator, canvas: np.ndarray) -> tuple[float, float]:
    _fill_polygon(canvas, rng.uniform(0.4, 0.7), (0, 1), (0.1, 0.7), (0.9, 0.7), (1, 1))
    cv2.ellipse(canvas, (int(_CANVAS_SIZE * rng.uniform(0.4, 0.6)), 38), (28, 38), 0, 0, 360, (1.3, 1.0), -1)
    width = sample_log_uniform(rng, 4, 8)
    return width, width / rng.uniform(1, 1.4)


_DRAW_FUNCTIONS = {"boat": _draw_boat, "buoy": _draw_buoy, "swimmer": _draw_swimmer}
_MAX_SPEEDS = {"boat": 0.07, "buoy": 0.002, "swimmer": 0.012}
"""In frame widths per second."""


class SeaTarget:
    """A target that oscillates along the row `waterline`, inside the frame. `zoom` scales its size."""

    def __init__(
        self, rng: np.random.Generator, label: str, waterline: float, frame_width: int, zoom: float
    ) -> None:
        if label not in TARGETS:
            raise ValueError(f"target must be one of {', '.join(TARGETS)}, got {label!r}")
        canvas = np.zeros((_CANVAS_SIZE, _CANVAS_SIZE, 2), np.float32)
        width, height = (max(round(side * zoom), 3) for side in _DRAW_FUNCTIONS[label](rng, canvas))
        sprite = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
        self.label, self.size, self._waterline = label, (width, height), waterline
        self._sprite = np.ascontiguousarray(sprite[:, :: rng.choice((-1, 1))])
        self._contrast_kelvin = sample_log_uniform(rng, 2, 9)
        self._centre_x, self._amplitude_px = frame_width / 2, max(0.45 * frame_width - width / 2, 1)
        self._angular_frequency = _MAX_SPEEDS[label] * rng.uniform(0.4, 1) * frame_width / self._amplitude_px
        self._phase, self._heave_frequency = rng.uniform(0, 2 * np.pi), rng.uniform(1.5, 3)

    def compute_position(self, time: float, slope: float) -> tuple[float, float]:
        """Return the (x, y) of the waterline's centre at `time` seconds, for a level camera."""
        heave = 8 * slope * np.sin(self._heave_frequency * time + self._phase)
        return self._centre_x + self._amplitude_px * np.sin(
            self._angular_frequency * time + self._phase
        ), self._waterline + heave

    def draw_sprite(
        self, kelvin: np.ndarray, x: float, y: float, weather: Weather
    ) -> tuple[float, float, float, float] | None:
        """Blend into `kelvin` with the bottom centre at (x, y). Return the box, or None if outside the frame."""
        left, top = x - self.size[0] / 2, y - self.size[1]
        column, row = max(int(left), 0), max(int(top), 0)
        patch = kelvin[row : max(int(y) + 1, 0), column : max(int(left + self.size[0]) + 1, 0)]
        if min(patch.shape) < 3:
            return None
        shift = np.array([[1, 0, left - column], [0, 1, top - row]], np.float32)
        intensity, alpha = cv2.split(cv2.warpAffine(self._sprite, shift, patch.shape[::-1]))
        transmission = 0.3 if weather.scene == "sea_fog" else 1.0
        patch += transmission * (
            alpha * (max(weather.air, weather.water) - patch) + self._contrast_kelvin * intensity
        )
        right, bottom = min(left + self.size[0], kelvin.shape[1]), min(y, kelvin.shape[0])
        return max(left, 0), max(top, 0), right - max(left, 0), bottom - max(top, 0)
