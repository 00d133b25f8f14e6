"""Geometric primitives. Coordinates are in metres: x forward, y left, z up, with the ground at z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

Point = np.ndarray | Sequence[float]


@dataclass(frozen=True, slots=True, eq=False)
class Capsule:
    """The convex hull of two spheres."""

    start: Point
    end: Point
    start_radius: float
    end_radius: float
    material: int
    """Index into the shape's intensity table, from 1. Index 0 is transparent."""
    layer: int = 0
    """Primitives are drawn by ascending layer, and from far to near within a layer."""


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """A convex polygon. It is culled when `normal` points away from the camera."""

    vertices: np.ndarray
    material: int
    normal: Point | None = None
    layer: int = 0


Primitive = Capsule | Face


def create_vector(x: float, y: float, z: float) -> np.ndarray:
    """Return a 3-D vector."""
    return np.array([x, y, z])


def extend_limb(joint: np.ndarray, length: float, flexion: float, abduction: float = 0.0) -> np.ndarray:
    """Return the end of a limb that hangs from `joint`, rotated forward and to the left (radians)."""
    sagittal = np.cos(abduction)
    return joint + length * create_vector(
        sagittal * np.sin(flexion), np.sin(abduction), -sagittal * np.cos(flexion)
    )


def create_rotation(axis: int, angle: float) -> np.ndarray:
    """Return the matrix of a right-handed rotation by `angle` radians about axis 0, 1 or 2."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[second, first], matrix[first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def rest_on_ground(capsules: Sequence[Capsule], rotation: np.ndarray | None = None) -> list[Primitive]:
    """Rotate `capsules`, then translate them so that the lowest point is at z = 0."""
    points = np.array([(capsule.start, capsule.end) for capsule in capsules], float)
    if rotation is not None:
        points = points @ rotation.T
    radii = np.array([(capsule.start_radius, capsule.end_radius) for capsule in capsules])
    points[..., 2] -= (points[..., 2] - radii).min()
    return [
        Capsule(start, end, capsule.start_radius, capsule.end_radius, capsule.material)
        for (start, end), capsule in zip(points, capsules, strict=True)
    ]


def create_loft(
    sections: Sequence[tuple[float, float, float, float, float]], side: int, top: int, layer: int = 0
) -> list[Face]:
    """Return the faces of a convex solid without a base.

    Each section is (x, lower half-width, lower z, upper half-width, upper z), by ascending x.
    `side` and `top` are materials.
    """
    rings = np.array(
        [
            [(x, -lower, base), (x, -upper, roof), (x, upper, roof), (x, lower, base)]
            for x, lower, base, upper, roof in sections
        ]
    )
    centre = rings.mean((0, 1))
    polygons = [(rings[0], side), (rings[-1], side)]
    for rear, front in pairwise(rings):
        for edge, material in enumerate((side, top, side)):
            polygons.append((np.array([rear[edge], rear[edge + 1], front[edge + 1], front[edge]]), material))
    faces = []
    for vertices, material in polygons:
        normal = np.cross(vertices[2] - vertices[0], vertices[3] - vertices[1])
        outward = normal if normal @ (vertices.mean(0) - centre) > 0 else -normal
        faces.append(Face(vertices, material, outward, layer))
    return faces


def create_cuboid(centre: Point, size: Point, side: int, top: int, layer: int = 0) -> list[Face]:
    """Return the faces of an axis-aligned cuboid. `side` and `top` are materials."""
    length, width, height = size
    sections = [(x, width / 2, -height / 2, width / 2, height / 2) for x in (-length / 2, length / 2)]
    return [
        Face(face.vertices + np.asarray(centre), face.material, face.normal, layer)
        for face in create_loft(sections, side, top)
    ]


def create_circle(centre: Point, radius: float, vertex_count: int = 14) -> np.ndarray:
    """Return the vertices (vertex_count, 3) of a circle in the x-z plane."""
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    return np.asarray(centre) + radius * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
