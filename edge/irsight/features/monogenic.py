"""The monogenic signal at three scales, as maps of amplitude, phase and orientation.

Felsberg and Sommer's signal, through log-Gabor filters. The paper omits the wavelengths and bandwidth. The
filters wrap around the borders, after a side that is not a power of two has been padded to the next by reflection.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from irsight.features import portable_math
from irsight.features.descriptor import Size
from irsight.native import kernels

WAVELENGTHS = (4.0, 6.8, 11.6)
BANDWIDTH = 0.64
MAP_COUNT = 3 * len(WAVELENGTHS)


def generate_monogenic_maps(chips: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for each chip uint8 (9, height, width): amplitude, phase and orientation at each scale in turn.

    255 is the map's highest amplitude (or one grey level, if that is more), a phase of pi, and an
    orientation of pi/2; 0 is an orientation of -pi/2. The next chip's maps overwrite these.
    """
    _, height, width = chips.shape
    rows, columns = 1 << (height - 1).bit_length(), 1 << (width - 1).bit_length()
    twiddles, filters = _compute_tables((rows, columns))
    workspace = np.empty((4 + 2 * len(filters), rows * columns), np.float32)
    energy, maps = np.empty(rows * columns, np.int32), np.empty((MAP_COUNT, rows * columns), np.uint8)
    padding_indices = (
        None
        if (rows, columns) == (height, width)
        else _compute_padding_indices((height, width), (rows, columns))
    )
    for chip in chips:
        pixels = chip.ravel() if padding_indices is None else chip.take(padding_indices)
        kernels.monogenic(
            pixels, twiddles, filters, workspace[:2], workspace[2:4], workspace[4:], energy, maps
        )
        yield maps.reshape(MAP_COUNT, rows, columns)[:, :height, :width]


@lru_cache(maxsize=4)
def _compute_padding_indices(size: Size, padded: Size) -> np.ndarray:
    """Return flat indices. Half of the padding mirrors the far border, which the filters reach by wrapping."""
    axes = []
    for side, padded_side in zip(size, padded, strict=True):
        before = (padded_side - side) // 2
        axes.append(
            np.roll(np.pad(np.arange(side), (before, padded_side - side - before), "symmetric"), -before)
        )
    return (axes[0][:, None] * size[1] + axes[1]).ravel()


@lru_cache(maxsize=4)
def _compute_tables(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Return the twiddle factors and filters, in the order of `irsight_export.kernels.features.fourier`."""
    pixels = size[0] * size[1]
    twiddles = []
    for side in size:
        turns = np.arange(side // 2) / side
        circle = portable_math.compute_cos_turns(np.stack([turns, turns - 0.25]))
        twiddles += [
            circle[:, :: 1 << stage].repeat(pixels // side << stage, axis=1)
            for stage in range(side.bit_length() - 1)
        ]
    v, u = np.meshgrid(*map(_compute_frequencies, size), indexing="ij")
    rho = np.sqrt(u * u + v * v)
    rho[0, 0] = 1
    # The highest frequency has no sign, so an odd filter is zero there.
    riesz_x, riesz_y = (np.where(f == -0.5, 0, f / rho) for f in (u, v))
    responses = np.zeros((MAP_COUNT + 1, 2, *size))
    for scale, wavelength in enumerate(WAVELENGTHS):
        band = (
            portable_math.compute_exp(
                -0.5
                * (
                    portable_math.compute_log(rho * wavelength)
                    / portable_math.compute_log(np.array(BANDWIDTH))
                )
                ** 2
            )
            / pixels
        )
        band[0, 0] = 0
        band[band < 1e-15] = 0  # avoids slow denormal products
        responses[3 * scale, 0] = band
        responses[3 * scale + 1 : 3 * scale + 3, 1] = band * riesz_x, band * riesz_y
    # Results are real, so the filter a + ib gives a's result and b's at once.
    a, b = responses[::2], responses[1::2]
    filters = np.stack([a[:, 0] - b[:, 1], a[:, 1] + b[:, 0]], axis=1).reshape(-1, 2, pixels)
    return np.array(twiddles, np.float32), filters.astype(np.float32)


def _compute_frequencies(side: int) -> np.ndarray:
    order = np.zeros(1, int)
    while len(order) < side:
        order = np.concatenate([2 * order, 2 * order + 1])
    return ((order + side // 2) % side - side // 2) / side
