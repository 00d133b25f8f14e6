"""The camera record of an FFF block: its time, its frame rate and its temperature calibration."""

import functools
import math
import struct

from irsight.core.frame import ABSOLUTE_ZERO, PlanckCurve, Radiometry

CAMERA_RECORD_BYTES = 0x466
"""The part of the record that is read."""


def get_byte_order(record: bytes) -> str:
    """Return the `struct` prefix of a record, whose first 16-bit word is 2."""
    return "<" if record.startswith(b"\2\0") else ">"


def read_utc(record: bytes) -> float | None:
    """Return the capture time in seconds since the epoch, if a camera record has one."""
    if len(record) < 0x38C:
        return None
    seconds, milliseconds = struct.unpack_from(get_byte_order(record) + "II", record, 0x384)
    return seconds + (milliseconds & 0xFFFF) / 1000 if seconds else None


def read_frame_rate(record: bytes) -> float | None:
    """Return the nominal frames per second, if a camera record states them."""
    if len(record) < CAMERA_RECORD_BYTES:
        return None
    return float(struct.unpack_from(get_byte_order(record) + "H", record, 0x464)[0]) or None


def read_radiometry(record: bytes) -> Radiometry | None:
    """Return the conversion of counts to object temperatures, or None if the camera is not calibrated."""
    if len(record) < 0x310:
        return None
    order = get_byte_order(record)
    scene = struct.unpack_from(order + "6f4xf", record, 0x20)
    planck = (
        *struct.unpack_from(order + "3f", record, 0x58),
        *struct.unpack_from(order + "if", record, 0x308),
    )
    try:
        return _compute_radiometry(scene, planck, struct.unpack_from(order + "5f", record, 0x70))
    except (ArithmeticError, ValueError):
        return None


@functools.lru_cache(maxsize=1)
def _compute_radiometry(
    scene: tuple[float, ...], planck: tuple[float, ...], atmosphere: tuple[float, ...]
) -> Radiometry | None:
    """Solve the measured signal for that of the object, given what the air, window and surroundings add.

    The infrared window is taken to be halfway to the object. The result is linear in the counts.
    """
    emissivity, distance, reflected_kelvin, air_kelvin, window_kelvin, window_transmission, humidity = scene
    r1, b, f, count_offset, r2 = planck
    curve = PlanckCurve(r1 / r2, b, f)

    def compute_signal(kelvin: float) -> float:
        return curve.r / (math.exp(b / kelvin) - f) if kelvin else 0.0

    air = _compute_air_transmission(distance / 2, air_kelvin, humidity, atmosphere)
    window = window_transmission or 1.0
    gain = emissivity * air * window * air
    background = (
        (1 - emissivity) * air * window * air * compute_signal(reflected_kelvin)
        + (1 - air) * (window * air + 1) * compute_signal(air_kelvin)
        + (1 - window) * air * compute_signal(window_kelvin)
    )
    scale, offset = 1 / gain, (count_offset - background) / gain
    is_valid = min(scale, air, curve.r, b) > 0 and math.isfinite(scale + offset + curve.r + b + f)
    return Radiometry(scale, offset, curve) if is_valid else None


def _compute_air_transmission(
    distance_m: float, air_kelvin: float, humidity: float, coefficients: tuple[float, ...]
) -> float:
    """FLIR's empirical model. `humidity` is relative, as a fraction or, from some cameras, a percentage."""
    alpha_1, alpha_2, beta_1, beta_2, weight = coefficients
    celsius = air_kelvin + ABSOLUTE_ZERO
    saturation = math.exp(1.5587 + 0.06939 * celsius - 2.7816e-4 * celsius**2 + 6.8455e-7 * celsius**3)
    water = math.sqrt(saturation * (humidity / 100 if humidity > 2 else humidity))
    first = math.exp(-math.sqrt(distance_m) * (alpha_1 + beta_1 * water))
    second = math.exp(-math.sqrt(distance_m) * (alpha_2 + beta_2 * water))
    return weight * first + (1 - weight) * second
