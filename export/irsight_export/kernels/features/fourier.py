"""The 2-D Fourier transform of a flat image whose sides are powers of two, in Pease's constant geometry.

Every stage pairs the two halves of the array and interleaves the results. So each is one long vector loop,
and the columns and rows need no transposition between them. The spectrum's axes are in bit-reversed order,
which is the order that `compute_inverse_fft` takes. Arrays are [real or imaginary, pixel].

Stages alternate between two arrays and end in `out`, so the input goes in `scratch` if their number is odd.
"""

from irsight_export.kernels.abi import F32_2, F32_3, inline


@inline
def _split(source: F32_2, twiddles: F32_2, target: F32_2) -> None:
    half = twiddles.shape[1]
    for i in range(half):
        real, imaginary = source[0, i] - source[0, half + i], source[1, i] - source[1, half + i]
        cos, sin = twiddles[0, i], twiddles[1, i]
        low, high = source[0, i] + source[0, half + i], source[1, i] + source[1, half + i]
        target[0, 2 * i], target[0, 2 * i + 1] = low, real * cos + imaginary * sin
        target[1, 2 * i], target[1, 2 * i + 1] = high, imaginary * cos - real * sin


@inline
def _merge(source: F32_2, twiddles: F32_2, target: F32_2) -> None:
    half = twiddles.shape[1]
    for i in range(half):
        low, high = source[0, 2 * i], source[1, 2 * i]
        cos, sin = twiddles[0, i], twiddles[1, i]
        real = source[0, 2 * i + 1] * cos - source[1, 2 * i + 1] * sin
        imaginary = source[1, 2 * i + 1] * cos + source[0, 2 * i + 1] * sin
        target[0, i], target[0, half + i] = low + real, low - real
        target[1, i], target[1, half + i] = high + imaginary, high - imaginary


@inline
def compute_forward_fft(twiddles: F32_3, scratch: F32_2, out: F32_2) -> None:
    for stage in range(len(twiddles)):
        if (len(twiddles) - stage) % 2:
            _split(scratch, twiddles[stage], out)
        else:
            _split(out, twiddles[stage], scratch)


@inline
def compute_inverse_fft(twiddles: F32_3, scratch: F32_2, out: F32_2) -> None:
    """Not divided by the number of pixels."""
    for step in range(len(twiddles)):
        stage = len(twiddles) - 1 - step
        if stage % 2:
            _merge(out, twiddles[stage], scratch)
        else:
            _merge(scratch, twiddles[stage], out)
