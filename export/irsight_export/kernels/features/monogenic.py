"""Amplitude, phase and orientation of the monogenic signal: see `irsight.features.monogenic`."""

import math

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, F32_3, I32_1, U8_1, U8_2, inline, kernel
from irsight_export.kernels.features.fourier import compute_forward_fft, compute_inverse_fft

RIGHT_ANGLE = 127.5  # in map levels
AMPLITUDE_SCALE = 256  # fixed-point steps per grey level


@inline
def _compute_angle(vertical: np.float32, horizontal: np.float32) -> np.float32:
    """atan2 of two magnitudes in map levels, to a twentieth of a level. Rounding noise counts as zero."""
    ratio = min(vertical, horizontal) / (max(vertical, horizontal) + np.float32(1e-4))
    square = ratio * ratio
    angle = ratio * (np.float32(80.7922) + square * (np.float32(-23.4327) + square * np.float32(6.43987)))
    return np.float32(RIGHT_ANGLE) - angle if vertical > horizontal + np.float32(1e-4) else angle


@inline
def _convert_to_polar(even: F32_1, odd_x: F32_1, odd_y: F32_1, energy: I32_1, maps: U8_2) -> None:
    """32-bit lanes, since roots and quotients need floats."""
    peak = np.int32(AMPLITUDE_SCALE)
    for i in range(len(even)):
        e, x, y = even[i], odd_x[i], odd_y[i]
        odd = x * x + y * y
        energy[i] = np.int32(np.float32(math.sqrt(e * e + odd)) * np.float32(AMPLITUDE_SCALE))
        peak = max(peak, energy[i])
        phase = _compute_angle(np.float32(math.sqrt(odd)), abs(e))
        phase = np.float32(2 * RIGHT_ANGLE) - phase if e < np.float32(0) else phase
        slope = _compute_angle(abs(y), abs(x))
        slope = -slope if x * y < np.float32(0) else slope
        maps[1, i] = np.uint8(np.int32(phase + np.float32(0.5)))
        maps[2, i] = np.uint8(np.int32(slope + np.float32(RIGHT_ANGLE + 0.25)))
    gain = np.float32(255) / np.float32(peak)
    for i in range(len(even)):
        maps[0, i] = np.uint8(np.int32(np.float32(energy[i]) * gain + np.float32(0.5)))


@inline
def _apply_filter(spectrum: F32_2, response: F32_2, out: F32_2) -> None:
    for i in range(spectrum.shape[1]):
        real, imaginary, cos, sin = spectrum[0, i], spectrum[1, i], response[0, i], response[1, i]
        out[0, i], out[1, i] = real * cos - imaginary * sin, real * sin + imaginary * cos


@kernel
def monogenic(
    image: U8_1,
    twiddles: F32_3,
    filters: F32_3,
    spectrum: F32_2,
    scratch: F32_2,
    parts: F32_2,
    energy: I32_1,
    maps: U8_2,
) -> None:
    """Each complex filter holds two real ones. `parts` gets their results, three to a scale."""
    odd = len(twiddles) % 2
    signal = scratch if odd else spectrum
    for i in range(len(image)):
        signal[0, i], signal[1, i] = np.float32(image[i]), np.float32(0)
    compute_forward_fft(twiddles, scratch, spectrum)
    for k in range(len(filters)):
        pair = parts[2 * k : 2 * k + 2]
        _apply_filter(spectrum, filters[k], scratch if odd else pair)
        compute_inverse_fft(twiddles, scratch, pair)
    for scale in range(len(maps) // 3):
        k = 3 * scale
        _convert_to_polar(parts[k], parts[k + 1], parts[k + 2], energy, maps[k : k + 3])
