"""NumPy `.npy` files of one image or a stack."""

import mmap
from collections.abc import Iterator
from tokenize import TokenError

import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import validate_size


def read_npy_images(path: str) -> Iterator[np.ndarray]:
    """Yield each image as (height, width), or with a last axis of channels in BGR order."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError):
        raise InputError(
            f"{path}: truncated, or not a numeric array; save it again with numpy.save"
        ) from None
    has_channels = array.ndim > 2 and array.shape[-1] <= 4
    stack = array if array.ndim - has_channels == 3 else array[None]
    if stack.ndim - has_channels != 3 or array.dtype.kind not in "uif":
        raise InputError(
            f"{path}: an array of shape {array.shape} and type {array.dtype} is not an image; "
            "save numbers as (height, width) or (frames, height, width)"
        )
    validate_size(stack.shape[2], stack.shape[1], path)
    for image in stack:
        is_rgb = has_channels and image.shape[2] >= 3
        yield np.array(image[..., 2::-1] if is_rgb else image)
        array.base.madvise(mmap.MADV_DONTNEED)  # Otherwise resident memory grows to the size of the stack.
