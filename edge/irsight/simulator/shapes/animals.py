"""Articulated quadrupeds."""

from dataclasses import dataclass

import numpy as np

from irsight.simulator.shapes.primitives import Capsule, Primitive, create_vector, extend_limb, rest_on_ground

BODY, BELLY, NECK, HEAD, MUZZLE, EAR, UPPER_LEG, LOWER_LEG, TAIL = range(1, 10)


@dataclass(frozen=True, slots=True)
class Species:
    """Proportions as fractions of `shoulder_height_m`."""

    shoulder_height_m: float
    body_length: float
    body_radius: float
    neck_length: float
    head_radius: float
    muzzle_length: float
    ear_length: float
    tail_length: float
    leg_radius: float
    can_sit: bool = False


SPECIES = {
    "dog": Species(0.55, 0.75, 0.21, 0.32, 0.135, 0.24, 0.14, 0.55, 0.05, can_sit=True),
    "fox": Species(0.38, 0.95, 0.21, 0.32, 0.14, 0.26, 0.2, 0.9, 0.04, can_sit=True),
    "cat": Species(0.28, 0.95, 0.24, 0.28, 0.18, 0.1, 0.14, 0.95, 0.06, can_sit=True),
    "deer": Species(0.95, 0.66, 0.18, 0.45, 0.08, 0.17, 0.14, 0.12, 0.025),
    "horse": Species(1.5, 0.65, 0.21, 0.48, 0.08, 0.24, 0.07, 0.5, 0.032),
    "cow": Species(1.35, 0.8, 0.28, 0.38, 0.11, 0.2, 0.08, 0.55, 0.045),
    "sheep": Species(0.7, 0.7, 0.31, 0.38, 0.11, 0.17, 0.09, 0.18, 0.04),
    "boar": Species(0.7, 0.85, 0.33, 0.3, 0.2, 0.32, 0.12, 0.2, 0.05),
}


def sample_animal_intensities(rng: np.random.Generator) -> np.ndarray:
    """Return each material's intensity, where ambient is 0 and skin is about 1."""
    fur = rng.uniform(0.4, 0.9)
    table = np.full(TAIL + 1, fur)
    table[[BELLY, NECK, UPPER_LEG]] += rng.uniform(-0.04, 0.14, 3)
    table[[HEAD, MUZZLE]] = rng.uniform(fur, 1, 2)
    table[[EAR, LOWER_LEG, TAIL]] += rng.uniform(-0.3, (0.2, 0.2, 0))
    return table


def build_animal(rng: np.random.Generator) -> list[Primitive]:
    """Build one of `SPECIES`: standing, walking, grazing, sitting or lying."""
    uniform = rng.uniform
    species = SPECIES["dog" if rng.random() < 0.2 else str(rng.choice(list(SPECIES)))]
    radius, length = species.body_radius * uniform(0.85, 1.2), species.body_length * uniform(0.9, 1.15)
    activity = rng.random()
    sitting, lying = activity < 0.2 and species.can_sit, activity > 0.9
    chest = create_vector(length / 2, 0, radius if lying else 1 - radius)
    rump = create_vector(-0.1, 0, 1.1 * radius) if sitting else create_vector(-length / 2, 0, chest[2] + 0.03)
    if sitting:
        chest[0] = 0.25
    grazing = not sitting and not lying and rng.random() < 0.3
    neck_angle, turn = (uniform(0.6, 1.5) if grazing else uniform(1.8, 2.8)), rng.normal(0, 0.3)
    head = extend_limb(
        chest + create_vector(0.4 * radius, 0, 0.3 * radius), species.neck_length, neck_angle, turn
    )
    muzzle = extend_limb(
        head, species.muzzle_length, uniform(0.3, 0.8) if grazing else uniform(1, 1.6), 2 * turn
    )
    head_radius, middle = species.head_radius, (chest + rump) / 2
    tail_angle = -uniform(0.2, 2.3 if species.can_sit and not sitting else 0.5) - 1.1 * (sitting or lying)
    tail_base = rump + create_vector(-0.7 * radius, 0, 0.4 * radius)
    tail_middle = extend_limb(tail_base, species.tail_length / 2, tail_angle)
    tail_end = extend_limb(tail_middle, species.tail_length / 2, tail_angle + uniform(-0.7, 0.4))
    parts = [
        (chest, middle, radius, 0.93 * radius, BODY),
        (middle, rump, 0.93 * radius, 0.88 * radius, BODY),
        (chest - (0, 0, 0.4 * radius), middle - (0, 0, 0.35 * radius), 0.7 * radius, 0.65 * radius, BELLY),
        (chest + create_vector(0.3 * radius, 0, 0.2 * radius), head, 0.7 * radius, 0.85 * head_radius, NECK),
        (head, head + 0.3 * (muzzle - head), head_radius, 0.9 * head_radius, HEAD),
        (head + 0.5 * (muzzle - head), muzzle, 0.65 * head_radius, 0.45 * head_radius, MUZZLE),
        (tail_base, tail_middle, species.leg_radius, species.leg_radius, TAIL),
        (tail_middle, tail_end, species.leg_radius, 0.6 * species.leg_radius, TAIL),
    ]
    phase, stride, ear_spread = uniform(0, 2 * np.pi), uniform(0.05, 0.55), uniform(0.2, 1.2)
    for sign in (-1, 1):
        ear = head + create_vector(-0.3 * head_radius, sign * 0.6 * head_radius, 0.6 * head_radius)
        ear_tip = extend_limb(ear, species.ear_length, 3.3, sign * ear_spread)
        parts.append((ear, ear_tip, 0.4 * head_radius, 0.17 * head_radius, EAR))
        for is_hind, root in enumerate((chest, rump)):
            joint = root + create_vector(0, sign * 0.5 * radius, -0.2 * radius)
            leg_phase, half_length = phase + np.pi * (is_hind + (sign > 0)), (1 - 1.2 * radius) / 2
            swing = 0 if sitting else stride * np.sin(leg_phase)
            upper, lower = swing - 0.25 * is_hind, swing - 1.5 * stride * max(np.cos(leg_phase), 0) + 0.1
            if lying or (sitting and is_hind):
                upper, lower, half_length = 1.2, 1.5, 0.6 * half_length
            knee = extend_limb(joint, half_length, upper)
            parts += [
                (joint, knee, (0.45 + 0.22 * is_hind) * radius, 1.15 * species.leg_radius, UPPER_LEG),
                (
                    knee,
                    extend_limb(knee, half_length, lower),
                    species.leg_radius,
                    0.85 * species.leg_radius,
                    LOWER_LEG,
                ),
            ]
    scale = species.shoulder_height_m * uniform(0.75, 1.2)
    return rest_on_ground(
        [
            Capsule(start * scale, end * scale, start_radius * scale, end_radius * scale, material)
            for start, end, start_radius, end_radius, material in parts
        ]
    )
