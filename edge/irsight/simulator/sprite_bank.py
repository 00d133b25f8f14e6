"""A seeded cache of sprites, so that each shape is rasterised once and shaded many times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from irsight.simulator.shapes import animals, clutter, people, vehicles
from irsight.simulator.shapes.primitives import Primitive
from irsight.simulator.sprite import Sprite, rasterise_shape

CLASSES = ("person", "vehicle", "animal")
ELEVATION_STEP_DEGREES = 15


@dataclass(frozen=True, slots=True)
class ShapeType:
    """A family of shapes."""

    label: str | None
    """One of `CLASSES`, or None for a negative example."""
    build: Callable[[np.random.Generator], list[Primitive]]
    sample_intensities: Callable[[np.random.Generator], np.ndarray]
    texture: float
    """Maximum standard deviation of the surface variation, where skin is 1 above ambient."""
    capacity: float
    """Sprite count as a fraction of `SpriteBank.size`."""


SHAPE_TYPES = {
    "person": ShapeType("person", people.build_person, people.sample_person_intensities, 0.15, 1),
    "lying_person": ShapeType(
        "person", partial(people.build_person, posture="lying"), people.sample_person_intensities, 0.15, 0.4
    ),
    "vehicle": ShapeType("vehicle", vehicles.build_vehicle, vehicles.sample_vehicle_intensities, 0.08, 0.25),
    "animal": ShapeType("animal", animals.build_animal, animals.sample_animal_intensities, 0.11, 0.4),
    "clutter": ShapeType(None, clutter.build_clutter, clutter.sample_clutter_intensities, 0.12, 0.5),
}


class SpriteBank:
    """Rasterises sprites on first use. A sprite depends on `seed` and its key, not on the order of use.

    `size` is the number of upright people per 15 degrees of camera elevation. A sprite takes about 50 kB.
    """

    def __init__(self, seed: int = 0, size: int = 400) -> None:
        self.seed, self.size = seed, size
        self._sprites: dict[tuple[int, int, int], Sprite] = {}

    def sample_sprite(self, rng: np.random.Generator, shape_type: str, elevation_degrees: float) -> Sprite:
        """Return a random sprite of `SHAPE_TYPES[shape_type]`, seen from about `elevation_degrees` (0 to 90)."""
        elevation_bin = int(min(elevation_degrees, 89) // ELEVATION_STEP_DEGREES)
        index = int(rng.integers(max(1, round(self.size * SHAPE_TYPES[shape_type].capacity))))
        key = list(SHAPE_TYPES).index(shape_type), elevation_bin, index
        if key not in self._sprites:
            shape_rng = np.random.default_rng((self.seed, *key))
            elevation = np.radians((elevation_bin + shape_rng.random()) * ELEVATION_STEP_DEGREES)
            primitives = SHAPE_TYPES[shape_type].build(shape_rng)
            yaw = shape_rng.uniform(0, 2 * np.pi)
            self._sprites[key] = rasterise_shape(primitives, yaw, elevation, shape_rng)
        return self._sprites[key]
