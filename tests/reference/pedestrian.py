"""MSMF-CLBP and HOG-FV in vectorised NumPy and SciPy, as the paper defines them."""

from functools import cache

import numpy as np
from scipy import fft, special

from irsight.features.hog_fisher import compute_block_positions
from irsight.features.neighbours import WEIGHT_SCALE, compute_ring_taps
from tests.reference import gradients

_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
RIU2 = np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(1) <= 2, _BITS.sum(1), 9)
_ring = cache(compute_ring_taps)


@cache
def _create_filters(height, width):
    v, u = np.meshgrid(fft.fftfreq(height), fft.fftfreq(width), indexing="ij")
    rho = np.hypot(u, v)
    rho[0, 0] = 1
    bands = np.exp(-(np.log(rho * np.array([4, 6.8, 11.6])[:, None, None]) ** 2) / (2 * np.log(0.64) ** 2))
    bands[:, 0, 0] = 0
    return np.stack([bands, bands * 1j * u / rho, bands * 1j * v / rho])


def compute_monogenic_maps(chip):
    """Unrounded maps, (9, height, width)."""
    margins = [2 ** int(np.ceil(np.log2(side))) - side for side in chip.shape]
    padded = np.pad(chip.astype(float), [(m // 2, m - m // 2) for m in margins], "symmetric")
    parts = fft.ifft2(fft.fft2(padded) * _create_filters(*padded.shape)).real
    even, x, y = parts
    amplitude = np.sqrt(even**2 + x**2 + y**2)
    amplitude /= np.maximum(amplitude.max((1, 2), keepdims=True), 1)
    phase = np.arctan2(np.sqrt(x**2 + y**2), even) / np.pi
    orientation = np.arctan(y / (x + 1e-30)) / np.pi + 0.5
    maps = 255 * np.stack([amplitude, phase, orientation], axis=1).reshape(9, *padded.shape)
    return maps[:, margins[0] // 2 :, margins[1] // 2 :][:, : chip.shape[0], : chip.shape[1]]


def compute_clbp(maps, radius):
    """30 bins for each of a stack of maps."""
    count, height, width = maps.shape
    padded = np.pad(maps.astype(np.int32), ((0, 0), (0, 1), (0, 1)))

    def shifted(down, right):
        return padded[:, radius + down : height - radius + down, radius + right : width - radius + right]

    def neighbour(offset, *weights):
        down, right = divmod(offset + 50, 100)
        corners = zip(weights, np.ndindex(2, 2), strict=True)
        return sum(w * shifted(down + i, right - 50 + j) for w, (i, j) in corners if w)

    def code(bits):
        return RIU2[sum(bit.view(np.uint8) << p for p, bit in enumerate(bits))]

    centre = shifted(0, 0)
    differences = np.stack([neighbour(*tap) for tap in _ring(8, radius, 100)]) - WEIGHT_SCALE * centre
    sizes = abs(differences)
    signs = code(differences >= 0)
    joint = 2 * code(sizes >= sizes.mean((0, 2, 3), keepdims=True))
    joint += centre >= centre.mean((1, 2), keepdims=True)
    bins = np.stack([signs, 10 + joint]) + 30 * np.arange(count)[:, None, None]
    return np.bincount(bins.ravel(), minlength=30 * count) / centre[0].size


def compute_msmf_clbp(chip, radius):
    return compute_clbp(np.rint(compute_monogenic_maps(chip)), radius)


def compute_hog_fv(chip, vocabulary):
    points = gradients.compute_hog(chip, 4, clip=False) @ vocabulary.axes + vocabulary.offset
    points = np.hstack([points, compute_block_positions(chip.shape)])
    weights, deviations = vocabulary.weights, vocabulary.deviations
    z = (points[:, None] - vocabulary.means) / deviations
    shares = special.softmax(np.log(weights) - np.log(deviations).sum(1) - (z**2).sum(2) / 2, axis=1)
    z = z[..., :30]
    first = np.einsum("tk,tkd->kd", shares, z) / np.sqrt(weights)[:, None]
    second = np.einsum("tk,tkd->kd", shares, z**2 - 1) / np.sqrt(2 * weights)[:, None]
    vector = np.concatenate([first, second]).ravel() / len(points)
    vector = np.sign(vector) * np.sqrt(abs(vector))
    return vector / np.linalg.norm(vector)
