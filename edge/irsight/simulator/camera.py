"""A simulated camera on a rolling deck, with targets on the sea."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from irsight.core.frame import Frame
from irsight.simulator.sea_targets import TARGETS, SeaTarget
from irsight.simulator.seascape import Seascape
from irsight.simulator.sensor import RADIOMETRY, Sensor
from irsight.simulator.weather import SCENES, Weather, sample_weather

DEMO_FPS = 30.0
_DEMO_SEED, _DEMO_SECONDS = 5, 5
_MARGIN_FRACTION = 0.06
"""The border rendered for roll and pitch, as a fraction of the frame's longer side."""


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    """A frame and its ground truth."""

    frame: Frame
    scene: str
    boxes: np.ndarray
    """float32 (n, 4): x, y, width, height."""
    labels: np.ndarray
    """int (n,): class indices, into `TARGETS` for a `SeaCamera`."""
    tracks: np.ndarray
    """int (n,): track ids within the clip."""


class SeaCamera:
    """A deterministic clip. `seed` also samples the arguments that are None.

    `scene` is one of `SCENES` or a `Weather`, `targets` are names from `TARGETS`, and `size` is (width,
    height). `zoom` scales the targets.
    """

    def __init__(
        self,
        seed: int,
        scene: str | Weather | None = None,
        *,
        targets: Sequence[str] | None = None,
        size: tuple[int, int] = (320, 256),
        zoom: float = 1.0,
    ) -> None:
        rng = np.random.default_rng(seed)
        self._seed, self._size, self._margin = seed, size, round(_MARGIN_FRACTION * max(size))
        scene = scene or SCENES[rng.integers(len(SCENES))]
        self.weather = scene if isinstance(scene, Weather) else sample_weather(rng, scene)
        self._seascape = Seascape(rng, self.weather, size, self._margin)
        self._sensor = Sensor(rng, size)
        self._mean_roll, self._roll_amplitude = (
            rng.normal(0, 0.8),
            rng.uniform(0, 1) * (0.3 + 5 * self.weather.slope),
        )
        if targets is None:
            targets = [TARGETS[i] for i in rng.integers(len(TARGETS), size=rng.integers(5))]
        # Each target has its own band of rows. Boats sort first, so they get the most distant bands.
        band_edges = np.linspace(max(self.weather.horizon + 0.02, 0.12), 0.95, len(targets) + 1) * size[1]
        self._targets = [
            SeaTarget(rng, label, far + (near - far) * rng.uniform(0.1, 0.7), size[0], zoom * size[0] / 320)
            for label, far, near in zip(sorted(targets), band_edges, band_edges[1:], strict=False)
        ]

    def shot(self, index: int) -> Shot:
        """Return frame `index` of the clip, at `DEMO_FPS`. Frames can be requested in any order."""
        time, (width, height) = index / DEMO_FPS, self._size
        roll = self._mean_roll + self._roll_amplitude * np.sin(0.9 * time + self._seed)
        transform = cv2.getRotationMatrix2D((width / 2 + self._margin, height / 2 + self._margin), roll, 1)
        transform[:, 2] -= (
            self._margin,
            self._margin + 0.008 * height * self._roll_amplitude * np.sin(1.3 * time),
        )
        kelvin = cv2.warpAffine(
            self._seascape.render_kelvin(time), transform, self._size, borderMode=cv2.BORDER_REPLICATE
        )
        boxes, tracks = [], []
        for track, target in enumerate(self._targets):
            x, y = target.compute_position(time, self.weather.slope)
            x, y = transform @ (x + self._margin, y + self._margin, 1)
            if box := target.draw_sprite(kelvin, x, y, self.weather):
                boxes.append(box)
                tracks.append(track)
        image = self._sensor.capture_image(kelvin, np.random.default_rng((self._seed, index)))
        return Shot(
            Frame(image, index, time, "simulator", radiometry=RADIOMETRY),
            self.weather.scene,
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array([TARGETS.index(self._targets[track].label) for track in tracks], int),
            np.array(tracks, int),
        )


def generate_demo_frames(loop: bool = False) -> Iterator[Frame]:
    """Yield the clip that `irsight run` plays without a source; with `loop`, repeat it indefinitely."""
    camera = SeaCamera(_DEMO_SEED, "sea_sky_line", targets=("boat", "boat", "buoy", "swimmer"))
    frame_count = round(_DEMO_SECONDS * DEMO_FPS)
    for index in itertools.count() if loop else range(frame_count):
        clip_index = index % frame_count
        frame = camera.shot(clip_index).frame
        yield replace(frame, index=index, time=index / DEMO_FPS, cut=index > 0 and clip_index == 0)
