"""A simulated survey flight over people at known coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from geographiclib.geodesic import Geodesic

from irsight.core.frame import Frame
from irsight.core.pose import Pose
from irsight.simulator.camera import Shot
from irsight.simulator.canvas import Canvas, Optics
from irsight.simulator.fields import sample_value_noise
from irsight.simulator.sensor import Sensor
from irsight.simulator.shapes.people import build_person, sample_person_intensities
from irsight.simulator.sprite import Patch, rasterise_shape, shade_sprite

_AMBIENT_KELVIN, _PERSON_CONTRAST_KELVIN = 283.0, 14.0
_TEXTURE_SIZE, _TEXELS_PER_METRE = 512, 4.0
_CAMERA_AXES = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
"""From (forward, right, down) to OpenCV's (right, down, forward)."""


@dataclass(frozen=True, slots=True)
class PoseNoise:
    """Standard deviations of the reported pose. The defaults are typical of a consumer aircraft."""

    horizontal_m: float = 2.0
    height_m: float = 1.5
    yaw: float = 3.0
    tilt: float = 1.0


@dataclass(frozen=True, slots=True)
class FlightPlan:
    """Parallel legs, flown alternately north and south from `origin` (lat, lon), each east of the last."""

    origin: tuple[float, float] = (46.5, 8.0)
    leg_count: int = 2
    frames_per_leg: int = 10
    frame_spacing_m: float = 12.0
    leg_spacing_m: float = 35.0
    speed: float = 6.0
    """In metres per second."""
    height_m: float = 60.0
    pitch: float = -90.0
    fov: float = 50.0
    size: tuple[int, int] = (640, 512)
    slope: float = 0.0
    """The ground's rise per metre north of `origin`."""


class SurveyFlight:
    """Renders `plan` over people who lie at `targets`, (n, 2) metres north and east of the origin.

    With `noise`, each frame's pose has independent errors; the images always show the true view.
    """

    def __init__(
        self, seed: int, targets: np.ndarray, plan: FlightPlan | None = None, noise: PoseNoise | None = None
    ) -> None:
        rng = np.random.default_rng(seed)
        self.plan = plan = plan or FlightPlan()
        self._seed, self._noise = seed, noise
        north, east = np.reshape(targets, (-1, 2)).T
        self._targets = np.stack([north, east, -plan.slope * north], axis=1)
        self.coordinates = [self._convert_offset(*offset) for offset in zip(north, east, strict=True)]
        """Each target's true (lat, lon)."""
        self.frame_count = plan.leg_count * plan.frames_per_leg
        focal_px = plan.size[0] / 2 / np.tan(np.radians(plan.fov) / 2)
        self._intrinsics = np.array(
            [[focal_px, 0, plan.size[0] / 2], [0, focal_px, plan.size[1] / 2], [0, 0, 1]]
        )
        self._texture = _AMBIENT_KELVIN + 0.4 * sample_value_noise(
            rng, (_TEXTURE_SIZE, _TEXTURE_SIZE), (40, 40), 5
        )
        self._sensor = Sensor(rng, plan.size)

    def project_targets(self, index: int) -> tuple[Pose, np.ndarray, np.ndarray]:
        """Return frame `index`'s reported pose, the indices of the targets in view, and their (x, y, depth)."""
        pose, projection = self._compute_camera(index)
        x, y, depth = projection @ np.vstack([self._targets.T, np.ones(len(self._targets))])
        pixels = np.stack([x / depth, y / depth, depth], axis=1)
        (indices,) = ((pixels > 0).all(1) & (pixels[:, :2] < self.plan.size).all(1)).nonzero()
        return pose, indices, pixels[indices]

    def shot(self, index: int) -> Shot:
        """Return frame `index` as a uint16 still. Tracks are indices into `targets`."""
        plan, (pose, indices, pixels) = self.plan, self.project_targets(index)
        texel_to_ground = np.array([[1, 0, 0], [0, 1, 0], [-plan.slope, 0, 0], [0, 0, _TEXELS_PER_METRE]])
        homography = self._compute_camera(index)[1] @ texel_to_ground
        ground = cv2.warpPerspective(self._texture, homography, plan.size, borderMode=cv2.BORDER_REFLECT)
        canvas, boxes = Canvas(ground, Optics(blur_sigma_px=0.3)), {}
        for target, (x, y, depth) in zip(indices.tolist(), pixels.tolist(), strict=True):
            if drawn := canvas.draw_patch(
                self._create_patch(target, index, self._intrinsics[0, 0] / depth), x, y
            ):
                boxes[target] = drawn.box
        image = self._sensor.capture_image(canvas.image, np.random.default_rng((self._seed, index)))
        frame = Frame(
            image, index, index * plan.frame_spacing_m / plan.speed, "simulator", still=True, pose=pose
        )
        box_array = np.array(list(boxes.values()), np.float32).reshape(-1, 4)
        return Shot(frame, "aerial", box_array, np.zeros(len(boxes), int), np.array(list(boxes), int))

    def generate_frames(self) -> Iterator[Frame]:
        """Yield every frame of the flight."""
        return (self.shot(index).frame for index in range(self.frame_count))

    def _compute_camera(self, index: int) -> tuple[Pose, np.ndarray]:
        """Return the reported pose, and the true 3x4 projection from (north, east, down)."""
        plan = self.plan
        leg, step = divmod(index, plan.frames_per_leg)
        north = plan.frame_spacing_m * (plan.frames_per_leg - 1 - step if leg % 2 else step)
        east, yaw = plan.leg_spacing_m * leg, 180.0 * (leg % 2)
        yaw_rotation, pitch_rotation = (
            cv2.Rodrigues(np.radians(v))[0] for v in ((0, 0, yaw), (0, plan.pitch, 0))
        )
        rotation = _CAMERA_AXES @ (yaw_rotation @ pitch_rotation).T
        projection = self._intrinsics @ np.c_[rotation, -rotation @ (north, east, -plan.height_m)]
        pose = Pose(*self._convert_offset(north, east), plan.height_m, yaw, plan.pitch, 0.0, plan.fov)
        if noise := self._noise:
            sigmas = noise.horizontal_m, noise.horizontal_m, noise.height_m, noise.yaw, noise.tilt, noise.tilt
            errors = np.random.default_rng((self._seed, index, 1)).normal(0, sigmas).tolist()
            lat, lon = self._convert_offset(north + errors[0], east + errors[1])
            height_m, yaw, pitch, roll = np.add((plan.height_m, yaw, plan.pitch, 0), errors[2:]).tolist()
            pose = replace(pose, lat=lat, lon=lon, height_m=height_m, yaw=yaw, pitch=pitch, roll=roll)
        return pose, projection

    def _create_patch(self, target: int, index: int, scale: float) -> Patch:
        """Return a lying person in kelvin, with the origin at the centre of the box."""
        rng = np.random.default_rng((self._seed, target, 2))
        intensities = 0.4 + 0.6 * sample_person_intensities(rng)
        yaw = rng.uniform(0, 2 * np.pi) + np.pi * (index // self.plan.frames_per_leg)
        sprite = rasterise_shape(build_person(rng, "lying"), yaw, np.radians(-self.plan.pitch), rng)
        patch = shade_sprite(sprite, intensities, (scale, scale), 0.04, 0.1)
        kelvin = patch.intensity * _PERSON_CONTRAST_KELVIN + patch.alpha * _AMBIENT_KELVIN
        return Patch(kelvin, patch.alpha, (patch.alpha.shape[1] / 2, patch.alpha.shape[0] / 2))

    def _convert_offset(self, north: float, east: float) -> tuple[float, float]:
        azimuth = float(np.degrees(np.arctan2(east, north)))
        end = Geodesic.WGS84.Direct(*self.plan.origin, azimuth, float(np.hypot(north, east)))
        return end["lat2"], end["lon2"]
