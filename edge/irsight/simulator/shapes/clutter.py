"""Static objects that resemble targets or occlude them: posts, lamps, trunks, rocks, windows and bins."""

import numpy as np

from irsight.simulator.shapes.primitives import Capsule, Primitive, create_cuboid

MAIN, SECONDARY, HOT, COLD = range(1, 5)


def sample_clutter_intensities(rng: np.random.Generator) -> np.ndarray:
    """Return each material's intensity, where ambient is 0 and skin is about 1."""
    main = rng.uniform(0.4, 1)
    return np.array([0, main, main + rng.normal(0, 0.2), rng.uniform(0.8, 1.4), rng.uniform(-0.1, 0.5)])


def build_clutter(rng: np.random.Generator) -> list[Primitive]:
    """Build one static object of about a person's size."""
    builders = (
        _build_post,
        _build_lamp,
        _build_tree,
        _build_rock,
        _build_window,
        _build_bin,
        _build_pipework,
    )
    return builders[rng.integers(len(builders))](rng)


def _build_post(rng: np.random.Generator) -> list[Primitive]:
    """A bollard, hydrant, cone or fence post."""
    height, radius = rng.uniform(0.6, 2.2), rng.uniform(0.05, 0.2)
    top_radius = radius * rng.choice([1, 1, 0.85, 0.3])
    primitives: list[Primitive] = [Capsule((0, 0, radius), (0, 0, height), radius, top_radius, MAIN)]
    if rng.random() < 0.4:
        cap = rng.uniform(0.7, 1.3) * radius
        primitives.append(Capsule((0, 0, height + cap), (0, 0, height + cap), cap, cap, SECONDARY, 1))
    if rng.random() < 0.3:
        arm, z = rng.uniform(1.3, 3) * radius, height * rng.uniform(0.5, 0.9)
        primitives.append(Capsule((0, -arm, z), (0, arm, z), 0.05, 0.05, SECONDARY, 1))
    return primitives


def _build_lamp(rng: np.random.Generator) -> list[Primitive]:
    """A lamp or a sign on a pole."""
    height, radius, size = rng.uniform(1.2, 3), rng.uniform(0.025, 0.08), rng.uniform(0.1, 0.3)
    top, head = (0, 0, height), (0, rng.uniform(0, 0.6) * (rng.random() < 0.4), height + 0.1)
    pole = [Capsule((0, 0, 0), top, 1.3 * radius, radius, MAIN), Capsule(top, head, radius, radius, MAIN)]
    if rng.random() < 0.5:
        return [*pole, Capsule(head, head, size, size, HOT, 1)]
    return [
        *pole,
        *create_cuboid(head, (rng.uniform(0.03, 0.3), 2 * size, rng.uniform(0.3, 0.9)), HOT, COLD, 1),
    ]


def _build_tree(rng: np.random.Generator) -> list[Primitive]:
    """A trunk with branches, and sometimes foliage."""
    radius = rng.uniform(0.07, 0.25)
    fork = np.append(rng.normal(0, 0.12, 2), rng.uniform(0.8, 2))
    primitives: list[Primitive] = [Capsule((0, 0, radius), fork, radius, 0.75 * radius, MAIN)]
    has_foliage = rng.random() < 0.5
    for _ in range(rng.integers(2, 5)):
        tip = fork + np.append(rng.normal(0, 0.35, 2), rng.uniform(0.4, 1.2))
        primitives.append(Capsule(fork, tip, 0.6 * radius, 0.15 * radius, SECONDARY))
        for centre in tip + rng.normal(0, 0.25, (10 * has_foliage, 3)):
            primitives.append(Capsule(centre, centre + rng.normal(0, 0.1, 3), 0.13, 0.05, COLD, 1))
    return primitives


def _build_rock(rng: np.random.Generator) -> list[Primitive]:
    """A rock, or a shrub if it has many small lobes."""
    lobe_count, spread = rng.choice([2, 4, 8, 40]), rng.uniform(0.1, (0.4, 0.2, 0.4))
    primitives: list[Primitive] = []
    for centre in rng.normal((0, 0, 0.3), spread, (lobe_count, 3)):
        start_radius, end_radius = rng.uniform(0.2, 0.55, 2) / lobe_count**0.35
        material = MAIN if rng.random() < 0.6 else SECONDARY
        primitives.append(
            Capsule(centre, centre + rng.normal(0, 0.12, 3), start_radius, end_radius, material)
        )
    return primitives


def _build_window(rng: np.random.Generator) -> list[Primitive]:
    """A window or a door with one or more panes."""
    width, height, gap = rng.uniform(0.35, 1.2), rng.uniform(0.8, 2), rng.uniform(0.03, 0.12)
    column_count, row_count = rng.integers(1, 3), rng.integers(1, 4)
    primitives: list[Primitive] = []
    if rng.random() < 0.5:
        primitives += create_cuboid(
            (0, 0, height / 2), (0.05, width + gap, height + gap), SECONDARY, SECONDARY
        )
    pane = (0.05, width / column_count - gap, height / row_count - gap)
    for column, row in np.ndindex(column_count, row_count):
        centre = (0, width * ((column + 0.5) / column_count - 0.5), height * (row + 0.5) / row_count)
        primitives += create_cuboid(centre, pane, MAIN if rng.random() < 0.7 else HOT, MAIN, 1)
    return primitives


def _build_bin(rng: np.random.Generator) -> list[Primitive]:
    """A bin, cabinet or bench, sometimes on legs."""
    length, width, height = rng.uniform(0.3, (0.7, 1.4, 1.4))
    clearance = rng.uniform(0.2, 0.7) * (rng.random() < 0.35)
    primitives: list[Primitive] = [
        Capsule((0, y, 0), (0, y, clearance), 0.03, 0.03, SECONDARY) for y in (-0.45 * width, 0.45 * width)
    ]
    return primitives + create_cuboid((0, 0, clearance + height / 2), (length, width, height), MAIN, COLD, 1)


def _build_pipework(rng: np.random.Generator) -> list[Primitive]:
    """Pipes, ducts or railings with right-angle bends."""
    point, radius = np.zeros(3), rng.uniform(0.03, 0.14)
    primitives: list[Primitive] = []
    for index in range(rng.integers(2, 6)):
        step = np.eye(3)[2 if index % 2 == 0 else rng.integers(2)] * rng.uniform(0.3, 1.2)
        end = point + (step if index == 0 else step * rng.choice([-1, 1]))
        primitives.append(Capsule(point, end, radius, radius, int(rng.choice([MAIN, MAIN, SECONDARY, HOT]))))
        point = end
    return primitives
