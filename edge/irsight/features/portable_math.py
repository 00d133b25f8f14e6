"""Elementary functions for filter tables, as polynomial approximations.

NumPy's functions differ in the last bit between x86 and ARM, and the tables must be identical.
"""

import numpy as np

_LN2 = 0.6931471805599453


def compute_exp(x: np.ndarray) -> np.ndarray:
    """Return e^x."""
    exponent = np.rint(x / _LN2)
    remainder, total = x - exponent * _LN2, np.ones_like(x)
    for term in range(14, 0, -1):
        total = 1 + total * remainder / term
    return np.ldexp(total, exponent.astype(np.int32))


def compute_log(x: np.ndarray) -> np.ndarray:
    """Return the natural logarithm of positive `x`."""
    mantissa, exponent = np.frexp(x)
    ratio, total = (mantissa - 1) / (mantissa + 1), np.zeros_like(x)
    for term in range(31, 0, -2):
        total = 1 / term + total * ratio * ratio
    return 2 * ratio * total + exponent * _LN2


def compute_cos_turns(turns: np.ndarray) -> np.ndarray:
    """Return cos(2 pi turns)."""
    angle, total = 2 * np.pi * (turns - np.rint(turns)), np.ones_like(turns)
    for term in range(28, 0, -2):
        total = 1 - total * angle * angle / (term * (term - 1))
    return total
