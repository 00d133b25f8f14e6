"""A simulated fixed camera: a static scene in which people follow given paths."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from irsight.core.frame import DEFAULT_FPS, Frame
from irsight.simulator.backgrounds import render_scene
from irsight.simulator.camera import Shot
from irsight.simulator.canvas import Canvas, Optics
from irsight.simulator.sensor import RADIOMETRY, Sensor
from irsight.simulator.shapes.people import PERSON_HEIGHT_M, build_person, sample_person_intensities
from irsight.simulator.sprite import Patch, rasterise_shape, shade_sprite

SHUTTER_FRAME_COUNT = 8
"""Frames for which the image is frozen during a flat-field correction."""
_AMBIENT_KELVIN, _SKIN_KELVIN = 285.0, 306.0
_SCENERY_CONTRAST_KELVIN = 7.0
_GAIT_PHASE_COUNT = 12
_GAIT_CYCLE_M = 1.5
_ELEVATION = np.radians(10)
_MIN_VISIBLE_FRACTION = 0.3


@dataclass(frozen=True, slots=True)
class Walker:
    """A person who moves in straight lines between waypoints, and is absent before and after them."""

    waypoints: tuple[tuple[int, float, float], ...]
    """(frame index, x, y) of the feet, by ascending index. Repeat a position to stand still."""
    height_px: float = 48


class GroundCamera:
    """Radiometric uint16 frames (centikelvin) with ground truth. The same arguments give the same clip.

    `size` is (width, height). `gain_changes` maps a frame index to the contrast factor that applies from
    that frame on. At each index in `shutter_frames`, the image freezes for `SHUTTER_FRAME_COUNT` frames
    and then steps by a fraction of a kelvin. `occluders` are (x, y, width, height) pillars in front of
    the people.
    """

    def __init__(
        self,
        seed: int,
        walkers: Sequence[Walker] = (),
        *,
        size: tuple[int, int] = (320, 256),
        fps: float = DEFAULT_FPS,
        gain_changes: Mapping[int, float] | None = None,
        shutter_frames: Sequence[int] = (),
        occluders: Sequence[tuple[int, int, int, int]] = (),
    ) -> None:
        rng = np.random.default_rng(seed)
        self._seed, self._fps, self._walkers, self._occluders = seed, fps, tuple(walkers), tuple(occluders)
        self._gain_changes, self._shutter_frames = dict(gain_changes or {}), sorted(shutter_frames)
        scene = render_scene(rng, size, horizon=0.25, foreground=False)
        self._background = _AMBIENT_KELVIN + _SCENERY_CONTRAST_KELVIN * scene
        self._sensor = Sensor(rng, size)
        self._patches: dict[tuple[int, float, int | None], Patch] = {}

    def shot(self, index: int) -> Shot:
        """Return frame `index`, in any order. Labels are 0 (person), and tracks index `walkers`."""
        shutter_starts = [start for start in self._shutter_frames if start <= index]
        is_frozen = bool(shutter_starts) and index < shutter_starts[-1] + SHUTTER_FRAME_COUNT
        scene_index = max(shutter_starts[-1] - 1, 0) if is_frozen else index
        kelvin, boxes = self._render_walkers(scene_index)
        gain_index = max((start for start in self._gain_changes if start <= scene_index), default=None)
        gain = 1.0 if gain_index is None else self._gain_changes[gain_index]
        offset = 0.6 * ((len(shutter_starts) - is_frozen) % 2)
        kelvin = (kelvin - np.float32(_AMBIENT_KELVIN)) * np.float32(gain) + np.float32(
            _AMBIENT_KELVIN + offset
        )
        image = self._sensor.capture_image(kelvin, np.random.default_rng((self._seed, scene_index)))
        return Shot(
            Frame(image, index, index / self._fps, "simulator", radiometry=RADIOMETRY, shutter=is_frozen),
            "ground",
            np.array(list(boxes.values()), np.float32).reshape(-1, 4),
            np.zeros(len(boxes), int),
            np.array(list(boxes), int),
        )

    def generate_frames(self, count: int) -> Iterator[Frame]:
        """Yield the first `count` frames."""
        return (self.shot(index).frame for index in range(count))

    def _render_walkers(self, index: int) -> tuple[np.ndarray, dict[int, tuple[int, int, int, int]]]:
        """Return the scene in kelvin, and the box of each visible walker."""
        canvas = Canvas(self._background, Optics(blur_sigma_px=0.3))
        present = [
            (*self._compute_placement(track, index), track)
            for track, walker in enumerate(self._walkers)
            if walker.waypoints[0][0] <= index <= walker.waypoints[-1][0]
        ]
        drawn = {
            track: canvas.draw_patch(patch, x, y)
            for patch, x, y, track in sorted(present, key=lambda p: p[2])
        }
        for x, y, width, height in self._occluders:
            canvas.image[y : y + height, x : x + width] = _AMBIENT_KELVIN + 1
            canvas.object_indices[y : y + height, x : x + width] = 0
        return canvas.image, {
            track: person.box
            for track, person in sorted(drawn.items())
            if person and canvas.compute_visible_fraction(person) >= _MIN_VISIBLE_FRACTION
        }

    def _compute_placement(self, track: int, index: int) -> tuple[Patch, float, float]:
        """Return a walker's patch in kelvin and the position of the feet."""
        walker = self._walkers[track]
        indices, xs, ys = np.array(walker.waypoints, float).T
        steps = np.diff([xs, ys], append=[xs[-1:], ys[-1:]])
        segment = max(min(int(np.searchsorted(indices, index, "right")), len(indices) - 1) - 1, 0)
        scale = walker.height_px / PERSON_HEIGHT_M
        distance_m = np.interp(index, indices, np.cumsum([0, *np.hypot(*steps)[:-1]])) / scale
        step_x, step_y = steps[:, segment]
        phase = int(distance_m / _GAIT_CYCLE_M % 1 * _GAIT_PHASE_COUNT) if step_x or step_y else None
        yaw = -np.pi / 2 if phase is None else float(np.arctan2(-step_y, step_x))
        if (track, yaw, phase) not in self._patches:
            self._patches[track, yaw, phase] = self._create_patch(track, yaw, phase, scale)
        return (
            self._patches[track, yaw, phase],
            float(np.interp(index, indices, xs)),
            float(np.interp(index, indices, ys)),
        )

    def _create_patch(self, track: int, yaw: float, phase: int | None, scale: float) -> Patch:
        rng = np.random.default_rng((self._seed, track, 0))
        intensities = 0.4 + 0.6 * sample_person_intensities(rng)
        posture = "standing" if phase is None else "walking"
        shape = build_person(rng, posture, 2 * np.pi * (phase or 0) / _GAIT_PHASE_COUNT)
        patch = shade_sprite(
            rasterise_shape(shape, yaw, _ELEVATION, rng), intensities, (scale, scale), 0.04, 0.1
        )
        kelvin = patch.intensity * (_SKIN_KELVIN - _AMBIENT_KELVIN) + patch.alpha * _AMBIENT_KELVIN
        return Patch(kelvin, patch.alpha, patch.origin)
