"""Training data: rendered people, vehicles, animals and clutter composited onto real 8-bit frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from irsight.simulator.canvas import Canvas, Optics
from irsight.simulator.fields import sample_log_uniform
from irsight.simulator.occlusion import sample_occlusion_mask
from irsight.simulator.shapes.people import PERSON_HEIGHT_M
from irsight.simulator.sprite import Patch, shade_sprite
from irsight.simulator.sprite_bank import CLASSES, SHAPE_TYPES, SpriteBank

__all__ = ["AERIAL_VIEW", "CLASSES", "GROUND_VIEW", "CompositeSettings", "composite_objects"]

_MIN_VISIBLE_FRACTION = 0.3
_MIN_CONTRAST = 7
"""Grey levels. A rendered target below any of these limits is marked as ignored."""
_MIN_SIZE_PX = 5
_MAX_COVERED_FRACTION = 0.4
"""An existing box is marked as ignored when rendered objects cover more of it than this."""
_GROUP_SIZES = (1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 7)
_STEEP_ELEVATION_DEGREES = 50


@dataclass(frozen=True, slots=True)
class CompositeSettings:
    """The distribution of rendered objects. Pairs are inclusive ranges."""

    person_height_px: tuple[float, float] = (12, 200)
    """Scale of a group, as the height of a standing person seen from the side; log-uniform."""
    elevation_degrees: tuple[float, float, float] = (0, 0, 50)
    """Minimum, mode and maximum of the camera's angle above the ground; triangular."""
    group_count: tuple[int, int] = (1, 5)
    class_weights: tuple[float, float, float] = (0.72, 0.13, 0.15)
    """Relative frequency of a group of each of `CLASSES`."""
    clutter_count: tuple[int, int] = (0, 4)
    lying_probability: float = 0.03
    occlusion_probability: float = 0.2
    cool_probability: float = 0.15
    """Probability that a frame's people and animals are cooler than their background."""
    contrast: tuple[float, float] = (24, 170)
    """Mean grey-level difference of a warm target from its background; log-uniform per frame."""
    max_size_px: float = 320
    """Larger objects are scaled down to this."""


GROUND_VIEW = CompositeSettings()
AERIAL_VIEW = CompositeSettings(
    person_height_px=(12, 50),
    elevation_degrees=(30, 90, 90),
    class_weights=(1, 0, 0),
    lying_probability=0.35,
    occlusion_probability=0.35,
    cool_probability=0.03,
    contrast=(22, 140),
)


@dataclass(frozen=True, slots=True)
class _Placement:
    shape_type: str
    x: float
    y: float
    pixels_per_metre: float


def composite_objects(
    image: np.ndarray,
    rng: np.random.Generator,
    bank: SpriteBank,
    settings: CompositeSettings = GROUND_VIEW,
    boxes: np.ndarray | None = None,
    labels: np.ndarray | None = None,
    ignored: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Render objects onto a copy of `image`, a white-hot uint8 array (height, width).

    `boxes` (n, 4: x, y, width, height), `labels` (n,) and `ignored` (n,) are the image's existing
    annotations. Return the new image and the three arrays with the rendered targets appended; their
    labels index `CLASSES`. Boxes that are mostly hidden, or too small or faint to see, are ignored.
    """
    boxes = np.zeros((0, 4), np.float32) if boxes is None else np.asarray(boxes, np.float32).reshape(-1, 4)
    labels = np.zeros(len(boxes), int) if labels is None else np.asarray(labels, int)
    ignored = np.zeros(len(boxes), bool) if ignored is None else np.array(ignored, bool)
    canvas = Canvas(
        image, Optics(sample_log_uniform(rng, 0.4, 1.3), rng.uniform(0, 1.2) * (rng.random() < 0.4))
    )
    elevation = rng.triangular(*settings.elevation_degrees)
    is_cool, contrast = rng.random() < settings.cool_probability, sample_log_uniform(rng, *settings.contrast)
    targets = []
    for placement in _sample_placements(rng, image.shape, elevation, settings):
        patch = _sample_patch(rng, bank, placement, elevation, settings)
        patch = _match_background(rng, patch, placement, image, is_cool, contrast * rng.lognormal(0, 0.25))
        mask = None
        if rng.random() < settings.occlusion_probability:
            mask = sample_occlusion_mask(rng, patch.alpha.shape, elevation > _STEEP_ELEVATION_DEGREES)
        drawn = canvas.draw_patch(patch, placement.x, placement.y, mask)
        label = SHAPE_TYPES[placement.shape_type].label
        if drawn and label:
            targets.append((drawn, CLASSES.index(label)))
    for index, (x, y, width, height) in enumerate(boxes.round().astype(int)):
        covered = canvas.object_indices[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        ignored[index] |= np.count_nonzero(covered) > _MAX_COVERED_FRACTION * covered.size
    new_ignored = [
        canvas.compute_visible_fraction(drawn) < _MIN_VISIBLE_FRACTION
        or drawn.contrast < _MIN_CONTRAST
        or max(drawn.box[2:]) < _MIN_SIZE_PX
        for drawn, _ in targets
    ]
    # Blending removes the frame's own sensor noise under each object.
    is_covered = canvas.object_indices > 0
    canvas.image[is_covered] += rng.standard_normal(np.count_nonzero(is_covered), np.float32) * rng.uniform(
        0, 3
    )
    return (
        cv2.convertScaleAbs(cv2.max(canvas.image, 0)),
        np.concatenate([boxes, np.array([drawn.box for drawn, _ in targets], np.float32).reshape(-1, 4)]),
        np.concatenate([labels, np.array([label for _, label in targets], int)]),
        np.concatenate([ignored, np.array(new_ignored, bool)]),
    )


def _sample_placements(
    rng: np.random.Generator, shape: tuple[int, ...], elevation: float, settings: CompositeSettings
) -> list[_Placement]:
    """Return the objects of one frame in drawing order: large groups first, each from far to near."""
    weights = np.array(settings.class_weights) / sum(settings.class_weights)
    group_count = rng.integers(*settings.group_count, endpoint=True)
    group_types = [CLASSES[index] for index in rng.choice(len(CLASSES), group_count, p=weights)]
    group_types += ["clutter"] * int(rng.integers(*settings.clutter_count, endpoint=True))
    depth_scale, height_scale = max(np.sin(np.radians(elevation)), 0.06), np.cos(np.radians(elevation))
    groups = []
    for group_type in group_types:
        scale = sample_log_uniform(rng, *settings.person_height_px) / PERSON_HEIGHT_M
        size, spacing_m = int(rng.choice(_GROUP_SIZES)), rng.uniform(0.35, 0.9)
        if group_type == "vehicle":
            scale, size, spacing_m = 0.7 * scale, min(size, 2), 4.0
        elif group_type != "person":
            size, spacing_m = min(size, 3), rng.uniform(0.8, 2)
        x, y = rng.random() * shape[1], rng.random() * shape[0] + 0.8 * scale * height_scale
        members = []
        for index in range(size):
            shape_type = group_type
            if group_type == "person" and size < 3 and rng.random() < settings.lying_probability:
                shape_type = "lying_person"
            elif index and rng.random() < 0.12:  # a person beside a vehicle, a dog or a post
                shape_type = "person"
            offset_x = (index - (size - 1) / 2 + rng.normal(0, 0.25)) * spacing_m
            offset_y = rng.normal(0, 0.35 + 0.25 * size) * depth_scale
            stature = rng.uniform(0.88, 1.08) if rng.random() < 0.95 else rng.uniform(0.6, 0.85)
            members.append(
                _Placement(shape_type, x + offset_x * scale, y + offset_y * scale, scale * stature)
            )
        groups.append((scale * (3 if group_type == "vehicle" else 1), sorted(members, key=lambda m: m.y)))
    return [member for _, members in sorted(groups, key=lambda group: -group[0]) for member in members]


def _sample_patch(
    rng: np.random.Generator,
    bank: SpriteBank,
    placement: _Placement,
    elevation: float,
    settings: CompositeSettings,
) -> Patch:
    """Shade a random sprite in relative units, where ambient is 0 and skin is about 1."""
    shape_type = SHAPE_TYPES[placement.shape_type]
    sprite = bank.sample_sprite(rng, placement.shape_type, elevation)
    max_scale = settings.max_size_px * sprite.pixels_per_metre / max(sprite.materials.shape)
    scale = min(placement.pixels_per_metre, max_scale)
    texture = rng.uniform(0.2, 1) * shape_type.texture * rng.choice([-1, 1])
    patch = shade_sprite(
        sprite,
        shape_type.sample_intensities(rng),
        (scale * rng.uniform(0.92, 1.22), scale),
        texture,
        rng.uniform(0, 0.25),
    )
    if rng.random() < 0.5:
        mirrored_origin = patch.alpha.shape[1] - patch.origin[0], patch.origin[1]
        return Patch(patch.intensity[:, ::-1], patch.alpha[:, ::-1], mirrored_origin)
    return patch


def _match_background(
    rng: np.random.Generator,
    patch: Patch,
    placement: _Placement,
    image: np.ndarray,
    is_cool: bool,
    contrast: float,
) -> Patch:
    """Map relative intensities to grey levels that contrast with the local background."""
    height, width = patch.alpha.shape
    left = int(np.clip(placement.x - patch.origin[0], 0, image.shape[1] - 1))
    top = int(np.clip(placement.y - patch.origin[1], 0, image.shape[0] - 1))
    background = cv2.mean(image[top : top + height, left : left + width])[0]
    mean = float(patch.intensity.sum() / max(patch.alpha.sum(), 1e-6))
    if placement.shape_type == "vehicle":
        gain = rng.uniform(50, 170)
        level = float(np.clip(background + rng.normal(5, 22), 15, 200))
    elif background > 215 or (is_cool and background > 70):
        gain = rng.uniform(25, 120)
        level = max(background - rng.uniform(14, 65), 15) - gain * mean
    else:
        gain = min(max(contrast, 35) / max(mean, 0.3) * rng.uniform(0.6, 1.5), 260)
        level = min(background + contrast, 250) - gain * mean
    return Patch(patch.intensity * gain + patch.alpha * level, patch.alpha, patch.origin)
