"""Validation of stored values. Kernels do not check indices or sizes, so a model's are checked on loading."""

from typing import Any

import numpy as np


def require(condition: Any, message: str) -> None:
    """Raise `ValueError(message)` unless `condition` is true."""
    if not condition:
        raise ValueError(message)


def validate_number(value: Any, low: float, high: float, kind: type = float) -> Any:
    """Return `value` as `kind` (int or float), if it lies from `low` to `high`."""
    allowed = (int, np.integer) if kind is int else (int, float, np.integer, np.floating)
    require(isinstance(value, allowed) and low <= value <= high, f"{value!r} is not from {low} to {high}")
    return kind(value)


def validate_array(
    value: Any, dtype: Any, shape: tuple[int | None, ...], low: float = -np.inf, high: float = np.inf
) -> np.ndarray:
    """Return `value` if it has this type and shape (None is any length) and finite values in range."""
    require(isinstance(value, np.ndarray) and value.dtype == dtype, f"an array is not {np.dtype(dtype)}")
    has_shape = value.ndim == len(shape) and all(
        w in (None, s) for w, s in zip(shape, value.shape, strict=True)
    )
    require(has_shape, f"an array has shape {value.shape}, not {shape}")
    require(
        np.all(np.isfinite(value) & (value >= low) & (value <= high)),
        f"an array holds values outside {low} to {high}",
    )
    return np.ascontiguousarray(value)


def validate_names(value: Any) -> tuple[str, ...]:
    """Return `value` as a tuple of one or more distinct names."""
    require(
        isinstance(value, list | tuple) and all(isinstance(name, str) for name in value),
        "names must be strings",
    )
    require(0 < len(value) == len(set(value)), "names must be non-empty and distinct")
    return tuple(value)
