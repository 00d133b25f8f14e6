"""Joint angles of human postures, in radians. Pairs are (right, left)."""

from dataclasses import dataclass

import numpy as np

from irsight.simulator.shapes.primitives import create_rotation

POSTURES = ("walking", "running", "standing", "sitting", "crouching", "lying", "cycling")


@dataclass(frozen=True, slots=True, eq=False)
class JointAngles:
    """Flexion is forward from vertical; `knee` and `elbow` are relative to the upper limb."""

    lean: float
    hip: np.ndarray
    knee: np.ndarray
    hip_abduction: np.ndarray
    shoulder: np.ndarray
    elbow: np.ndarray
    shoulder_abduction: np.ndarray
    rotation: np.ndarray | None = None
    """Rotation of the whole body."""


def sample_joint_angles(rng: np.random.Generator, posture: str, phase: float) -> JointAngles:
    """Sample one of `POSTURES`. `phase` is the angle in the gait cycle, and does not affect `rng`."""
    uniform = rng.uniform
    phases = np.array([phase, phase + np.pi])
    swing, recovery = np.sin(phases), np.cos(phases + 0.7).clip(0) ** 1.5
    lean, rotation = rng.normal(0.04, 0.05), None
    hip_abduction, shoulder_abduction = uniform(-0.04, 0.07, 2), uniform(0.05, 0.24, 2)
    shoulder, elbow = uniform(-0.2, 0.25, 2), uniform(0.05, 0.5, 2)
    match posture:
        case "walking":
            stride = uniform(0.25, 0.46)
            hip, knee = 0.1 + stride * swing, 0.12 + 2.1 * stride * recovery
            shoulder = -swing * stride * uniform(0.2, 1.1)
        case "running":
            lean += 0.15
            hip, knee = 0.25 + uniform(0.45, 0.75) * swing, 0.4 + uniform(0.9, 1.5) * recovery
            shoulder, elbow = -0.2 - 0.6 * swing, uniform(1.2, 1.9, 2)
        case "standing":
            hip, knee, hip_abduction = uniform(-0.1, 0.15, 2), uniform(0, 0.2, 2), uniform(-0.04, 0.16, 2)
        case "sitting":
            lean, hip = uniform(-0.25, 0.5), uniform(1.4, 1.65, 2) + 0.6 * (rng.random() < 0.25)
            knee = hip - uniform(-0.3, 0.4, 2) if rng.random() < 0.7 else 2 * (hip - 1.4)
            hip_abduction, elbow = uniform(0, 0.35, 2), uniform(0.7, 1.8, 2)
        case "crouching":
            depth = uniform(0.15, 1)
            lean, hip = uniform(0.35, 1.3 - 0.6 * depth), 1.8 * depth + uniform(-0.3, 0.1, 2)
            knee, hip_abduction, shoulder = hip + 0.7 * depth, uniform(0, 0.35, 2), uniform(0, 0.9, 2)
        case "lying":
            spread, curl = uniform(0, 1) ** 2, uniform(0, 1.3) * (rng.random() < 0.4)
            lean, hip = 0.3 * curl, curl * uniform(0.4, 1.1, 2)
            knee, hip_abduction = hip * uniform(0.8, 1.6, 2), spread * uniform(0.05, 0.55, 2)
            shoulder, shoulder_abduction = curl * uniform(0, 1.2, 2), 0.1 + spread * uniform(0, 2.6, 2)
            turn = rng.choice([-1, 1]) * uniform(1.1, 1.7) if curl else rng.choice([0, np.pi])
            rotation = create_rotation(1, -np.pi / 2) @ create_rotation(2, float(turn))
        case "cycling":
            lean, hip, knee = uniform(0.2, 0.7), 0.85 + 0.35 * swing, 1.15 + 0.55 * np.sin(phases + 0.6)
            shoulder, elbow = np.full(2, uniform(0.5, 0.8)), np.full(2, 0.35)
        case _:
            raise ValueError(f"posture must be one of {', '.join(POSTURES)}, got {posture!r}")
    if posture in ("walking", "standing"):
        for side in range(2):
            gesture = rng.random()
            if gesture < 0.14:  # a hand at the chest or the ear
                shoulder[side], elbow[side] = uniform(0, 0.5), uniform(1.2, 2.6)
            elif gesture < 0.17:  # pointing or waving
                shoulder[side], shoulder_abduction[side] = uniform(0.8, 2.8), uniform(0.1, 1.1)
    return JointAngles(lean, hip, knee, hip_abduction, shoulder, elbow, shoulder_abduction, rotation)
