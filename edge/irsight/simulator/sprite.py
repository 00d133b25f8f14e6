"""Rasterisation of a shape into a sprite, and shading of a sprite at a given scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from irsight.simulator.shapes.primitives import Capsule, Face, Primitive, create_rotation

SPRITE_SIZE_PX = 176
"""The longer side of a rasterised shape."""
_SUBPIXEL_BITS = 4
_MARGIN_PX = 3
_TEXTURE_UNIT = 32
"""The int8 value of one standard deviation of texture."""


@dataclass(frozen=True, slots=True, eq=False)
class Sprite:
    """An orthographic view of a shape. Intensities are assigned per material when it is shaded."""

    materials: np.ndarray
    """uint8 (height, width); 0 is transparent."""
    texture: np.ndarray
    """int8 (height, width): zero-mean surface variation, such as folds of clothing."""
    rim: np.ndarray
    """uint8 (height, width): 255 at the silhouette, where emissivity is lowest, and 0 inside."""
    pixels_per_metre: float
    origin: tuple[float, float]
    """The pixel (x, y) of the shape's origin on the ground."""


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """A shaded sprite at frame resolution. Both arrays are float32 (height, width)."""

    intensity: np.ndarray
    """Premultiplied by `alpha`."""
    alpha: np.ndarray
    origin: tuple[float, float]


def rasterise_shape(
    primitives: Sequence[Primitive], yaw: float, elevation: float, rng: np.random.Generator
) -> Sprite:
    """Draw `primitives` with the painter's algorithm.

    `yaw` is the shape's heading (0 faces right, pi/2 faces away) and `elevation` is the camera's angle
    above the ground (pi/2 looks straight down), both in radians. `rng` supplies the texture.
    """
    sine, cosine = np.sin(elevation), np.cos(elevation)
    view = np.array([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]]) @ create_rotation(2, yaw)
    visible = [p for p in primitives if isinstance(p, Capsule) or p.normal is None or view[2] @ p.normal < 0]
    outlines = [_project_outline(primitive, view) for primitive in visible]
    points = np.concatenate([outline for outline, _ in outlines])
    minimum, extent = points.min(0), np.ptp(points, axis=0)
    pixels_per_metre = SPRITE_SIZE_PX / extent.max()
    origin = _MARGIN_PX - minimum * pixels_per_metre
    width, height = np.ceil(extent * pixels_per_metre).astype(int) + 2 * _MARGIN_PX + 1
    canvas = np.zeros((height, width, 2), np.uint8)  # material, and an offset per primitive
    offsets = rng.normal(128, 0.45 * _TEXTURE_UNIT, len(visible)).tolist()
    for index in sorted(range(len(visible)), key=lambda i: (visible[i].layer, -outlines[i][1])):
        vertices = ((outlines[index][0] * pixels_per_metre + origin) * 2**_SUBPIXEL_BITS).astype(np.int32)
        colour = (visible[index].material, offsets[index])
        cv2.fillConvexPoly(canvas, cv2.convexHull(vertices), colour, cv2.LINE_8, _SUBPIXEL_BITS)
    canvas = _distort_outline(canvas, rng, 0.4 if isinstance(visible[0], Face) else rng.uniform(0.4, 1.1))
    materials = np.ascontiguousarray(canvas[..., 0])
    offset = np.where(materials > 0, canvas[..., 1] - np.float32(128), np.float32(0))
    texture = cv2.GaussianBlur(offset, (0, 0), 1.5)
    for cell_px, weight in ((22, 0.65), (9, 0.55), (4, 0.35)):
        texture += _sample_noise(rng, materials.shape, cell_px) * np.float32(weight * _TEXTURE_UNIT)
    rim = 255 * np.exp((1 - cv2.distanceTransform(materials, cv2.DIST_L2, 3).clip(1)) / 3)
    return Sprite(
        materials,
        texture.clip(-127, 127).astype(np.int8),
        rim.astype(np.uint8),
        float(pixels_per_metre),
        (float(origin[0]), float(origin[1])),
    )


def shade_sprite(
    sprite: Sprite, intensities: np.ndarray, scale: tuple[float, float], texture: float, rim: float
) -> Patch:
    """Assign `intensities[material]` to each pixel and resample to `scale` (x, y) pixels per metre.

    `texture` is the standard deviation of the surface variation and `rim` is the loss of intensity at
    the silhouette, both in the units of `intensities`.
    """
    factors = np.array(scale) / sprite.pixels_per_metre
    step = max(1, int(1 / (3 * factors.max())))  # three samples per output pixel suffice for anti-aliasing
    samples = np.s_[step // 2 :: step, step // 2 :: step]
    materials = sprite.materials[samples]
    alpha = (materials > 0).astype(np.float32)
    intensity = intensities.astype(np.float32).take(materials)
    intensity += sprite.texture[samples] * np.float32(texture / _TEXTURE_UNIT)
    intensity -= sprite.rim[samples] * np.float32(rim / 255)
    height, width = sprite.materials.shape
    size = max(1, round(width * factors[0])), max(1, round(height * factors[1]))
    interpolation = cv2.INTER_AREA if factors.max() < 1 else cv2.INTER_LINEAR
    return Patch(
        cv2.resize(intensity * alpha, size, interpolation=interpolation),
        cv2.resize(alpha, size, interpolation=interpolation),
        (sprite.origin[0] * size[0] / width, sprite.origin[1] * size[1] / height),
    )


_UNIT_CIRCLE = np.stack([f(np.linspace(0, 2 * np.pi, 16, endpoint=False)) for f in (np.cos, np.sin)], axis=1)


def _project_outline(primitive: Primitive, view: np.ndarray) -> tuple[np.ndarray, float]:
    """Return points (n, 2) whose convex hull is the primitive's image, and its mean depth."""
    if isinstance(primitive, Face):
        vertices = primitive.vertices @ view.T
        return vertices[:, :2], float(vertices[:, 2].mean())
    start, end = view @ primitive.start, view @ primitive.end
    circles = start[:2] + primitive.start_radius * _UNIT_CIRCLE, end[:2] + primitive.end_radius * _UNIT_CIRCLE
    return np.concatenate(circles), float(start[2] + end[2]) / 2


def _sample_noise(rng: np.random.Generator, shape: tuple[int, ...], cell_px: float) -> np.ndarray:
    """Return smooth noise of about unit variance, with a random aspect ratio."""
    rows, columns = (int(side / cell_px * rng.uniform(0.6, 1.5)) + 2 for side in shape)
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _distort_outline(canvas: np.ndarray, rng: np.random.Generator, amplitude_px: float) -> np.ndarray:
    """Displace pixels by smooth noise, so that outlines are not geometrically exact."""
    shape = canvas.shape[:2]
    rows, columns = np.indices(shape, np.float32)
    map_x, map_y = (
        grid + np.float32(amplitude_px) * _sample_noise(rng, shape, 12) for grid in (columns, rows)
    )
    return cv2.remap(canvas, map_x, map_y, cv2.INTER_NEAREST)
