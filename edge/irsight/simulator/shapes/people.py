"""Articulated people with clothing and loads."""

import numpy as np

from irsight.simulator.shapes.postures import JointAngles, sample_joint_angles
from irsight.simulator.shapes.primitives import (
    Capsule,
    Primitive,
    create_circle,
    create_vector,
    extend_limb,
    rest_on_ground,
)

PERSON_HEIGHT_M = 1.75
(FACE, NECK, HAIR, HAND, CHEST, ABDOMEN, SLEEVE, FOREARM, PELVIS, THIGH, SHIN, SHOE, LOAD, BICYCLE) = range(
    1, 15
)
_POSTURE_WEIGHTS = {
    "walking": 0.57,
    "standing": 0.22,
    "running": 0.05,
    "sitting": 0.06,
    "crouching": 0.04,
    "cycling": 0.06,
}


def sample_person_intensities(rng: np.random.Generator) -> np.ndarray:
    """Return each material's intensity, where ambient is 0 and skin is about 1."""
    uniform = rng.uniform
    insulation = uniform(0.15, 1)  # from summer clothes to a winter coat
    top, trousers = 1 - insulation * uniform(0.3, 0.95), 1 - insulation * uniform(0.1, 0.65)
    table = np.zeros(BICYCLE + 1)
    table[[FACE, NECK]] = 1, 1 if rng.random() < 0.6 else top
    table[HAIR] = 1 - uniform(0.05, 0.35 + 0.45 * insulation)
    table[HAND] = uniform(1 - 0.7 * insulation, 1)
    table[[CHEST, ABDOMEN, SLEEVE]] = top, top - uniform(-0.03, 0.12), top + uniform(-0.06, 0.14)
    table[FOREARM] = 0.95 if rng.random() > 1.6 * insulation else table[SLEEVE]
    table[[PELVIS, THIGH]] = trousers - uniform(0, 0.12), trousers
    table[SHIN] = 0.92 if rng.random() > 2.2 * insulation else trousers - uniform(-0.08, 0.2)
    table[SHOE] = trousers - uniform(0, 0.4)
    table[[LOAD, BICYCLE]] = uniform(-0.05, 0.35), uniform(0.05, 0.4)
    return table


def build_person(
    rng: np.random.Generator, posture: str | None = None, phase: float | None = None
) -> list[Primitive]:
    """Build one person. `posture` (one of `POSTURES`) and the gait `phase` (radians) are sampled if None."""
    if posture is None:
        posture = str(rng.choice(list(_POSTURE_WEIGHTS), p=list(_POSTURE_WEIGHTS.values())))
    angles = sample_joint_angles(rng, posture, rng.uniform(0, 2 * np.pi) if phase is None else phase)
    girth, padding = rng.uniform(0.9, 1.3), rng.uniform(0, 0.04) * (rng.random() < 0.6)
    spine = create_vector(np.sin(angles.lean), 0, np.cos(angles.lean))
    capsules = _build_head(rng, 0.55 * spine) + _build_torso(rng, spine, girth, padding, posture)
    for side in range(2):
        capsules += _build_leg(angles, side, girth, rng.uniform(0, 0.018))
        arm = _build_arm(angles, side, spine, girth, padding)
        capsules += arm
        if posture in ("walking", "standing") and rng.random() < 0.09:  # a bag in the hand
            bag = np.asarray(arm[-1].end) - (0, 0, rng.uniform(0.18, 0.3))
            capsules.append(
                Capsule(bag - (0.07, 0, 0), bag + create_vector(0.07, 0, -0.03), 0.11, 0.12, LOAD)
            )
    if posture == "cycling":
        capsules += _build_bicycle()
    return rest_on_ground(capsules, angles.rotation)


def _build_head(rng: np.random.Generator, neck: np.ndarray) -> list[Capsule]:
    turn, size = rng.normal(0, 0.45), rng.uniform(1, 1.2)
    gaze = create_vector(np.cos(turn), np.sin(turn), 0)
    head = neck + create_vector(rng.uniform(0.01, 0.07), rng.normal(0, 0.012), rng.uniform(0.12, 0.165))
    hair_length = rng.uniform(0.05, 0.22) if rng.random() < 0.25 else 0
    hood = 0.018 * (rng.random() < 0.2)
    face, crown = head + 0.03 * gaze, head - 0.012 * gaze + (0, 0, 0.03)
    nape = head - (0.02 + 0.35 * hair_length) * gaze - (0, 0, hair_length)
    return [
        Capsule(neck - (0, 0, 0.02), head - (0, 0, 0.05), 0.06, 0.05, NECK),
        Capsule(face - (0, 0, 0.055), face, 0.052 * size, 0.068 * size, FACE),
        Capsule(nape, crown, 0.072 * size + hood, 0.082 * size + hood, HAIR),
    ]


def _build_torso(
    rng: np.random.Generator, spine: np.ndarray, girth: float, padding: float, posture: str
) -> list[Capsule]:
    waist_radius, chest_radius = 0.105 * girth**1.5 + padding, 0.11 * girth + padding
    coat_length = rng.uniform(0.03, 0.32) if padding and posture in ("walking", "standing") else 0
    capsules = []
    for sign in (-1, 1):
        hip, waist = create_vector(0, sign * 0.062, 0), 0.22 * spine + (0.01, sign * 0.05, 0)
        chest = (0.425 - padding / 2) * spine + (0, sign * 0.075, 0)
        capsules += [
            Capsule(hip - (0.01, 0, 0), hip + 0.08 * spine, 0.108 * girth, 0.1 * girth, PELVIS),
            Capsule(
                hip + (0.15 - coat_length) * spine,
                waist,
                waist_radius + 0.15 * coat_length,
                waist_radius,
                ABDOMEN,
            ),
            Capsule(waist + 0.08 * spine, chest, waist_radius, chest_radius, CHEST),
        ]
    load = rng.random()
    if load < 0.2 and posture != "lying":  # a backpack
        back = create_vector(-spine[2], 0, spine[0]) * (0.16 + padding)
        capsules.append(Capsule(back + 0.2 * spine, back + 0.39 * spine, rng.uniform(0.11, 0.16), 0.12, LOAD))
    elif load < 0.24 and posture in ("walking", "standing"):  # a box held in front
        capsules.append(Capsule((0.28, -0.1, 0.17), (0.28, 0.1, 0.17), 0.15, 0.15, LOAD))
    return capsules


def _build_leg(angles: JointAngles, side: int, girth: float, looseness: float) -> list[Capsule]:
    sign = 2 * side - 1
    hip, abduction = create_vector(0, sign * 0.085, -0.02), sign * angles.hip_abduction[side]
    knee = extend_limb(hip, 0.42, angles.hip[side], abduction)
    shin_angle = angles.hip[side] - angles.knee[side]
    ankle = extend_limb(knee, 0.42, shin_angle, 0.7 * abduction)
    toe = extend_limb(ankle, 0.17, 1.35 + 0.7 * shin_angle, sign * 0.2)
    knee_radius = 0.058 * girth + looseness
    return [
        Capsule(hip, knee, 0.092 * girth, knee_radius, THIGH),
        Capsule(knee, ankle, knee_radius, 0.04 + looseness, SHIN),
        Capsule(ankle - (0, 0, 0.02), toe, 0.046, 0.034, SHOE),
    ]


def _build_arm(
    angles: JointAngles, side: int, spine: np.ndarray, girth: float, padding: float
) -> list[Capsule]:
    sign = 2 * side - 1
    shoulder = 0.455 * spine + (0, sign * (0.165 * girth**0.7 + padding / 2), 0)
    abduction = sign * angles.shoulder_abduction[side]
    forearm_angles = angles.shoulder[side] + angles.elbow[side], abduction - sign * 0.3 * angles.elbow[side]
    elbow = extend_limb(shoulder, 0.28, angles.shoulder[side], abduction)
    wrist = extend_limb(elbow, 0.24, *forearm_angles)
    palm, fingers = (extend_limb(wrist, length, *forearm_angles) for length in (0.04, 0.1))
    elbow_radius = 0.042 * girth + 0.7 * padding
    return [
        Capsule(shoulder, elbow, 0.055 * girth + 0.7 * padding, elbow_radius, SLEEVE),
        Capsule(elbow, wrist, elbow_radius, 0.031 + padding / 3, FOREARM),
        Capsule(palm, fingers, 0.036, 0.028, HAND),
    ]


def _build_bicycle() -> list[Capsule]:
    rear, front, crank, stem = (-0.28, 0, -0.62), (0.78, 0, -0.62), (0.18, 0, -0.66), (0.6, 0, 0.02)
    saddle = (0, 0, -0.12)
    tubes: list = [(rear, saddle), (rear, crank), (crank, saddle), (crank, stem), (stem, front)]
    for hub in (rear, front):
        rim = create_circle(hub, 0.33)
        tubes += zip(rim, np.roll(rim, 1, axis=0), strict=True)
    return [Capsule(start, end, 0.02, 0.02, BICYCLE) for start, end in tubes]
