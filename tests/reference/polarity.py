"""Reference implementations of the polarity kernels."""

import numpy as np


def sum_curvature(image, radius):
    image, inner, span = image.astype(np.int64), slice(radius, -radius), 2 * radius
    vertical_sum, horizontal_sum = (
        image[:-span, inner] + image[span:, inner],
        image[inner, :-span] + image[inner, span:],
    )
    curvatures = 2 * image[inner, inner] - np.stack([vertical_sum, horizontal_sum])
    peaks, pits, strength = (
        curvatures.min(0).clip(0),
        curvatures.max(0).clip(None, 0),
        np.abs(curvatures).sum(0),
    )
    return [
        (peaks**4).sum(),
        (pits**4).sum(),
        strength.sum(),
        (strength * (vertical_sum + horizontal_sum)).sum(),
    ]


def sum_powers(image):
    return [(image.astype(np.int64) ** power).sum() for power in (1, 2, 3)]
