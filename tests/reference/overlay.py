"""Reference implementations of the overlay kernels."""

import numpy as np


def compare_shifted_patch(reference, image, top, left, height, width, radius):
    patch = reference[top : top + height, left : left + width].astype(float)
    search_area = image[top - radius : top + height + radius, left - radius : left + width + radius]
    windows = np.lib.stride_tricks.sliding_window_view(search_area, patch.shape)
    return (windows - patch).var(axis=(2, 3)) * patch.size**2


def compute_gradients(image):
    gradients = np.zeros((*image.shape, 2))
    image = image.astype(float)
    gradients[1:-1, 1:-1] = np.dstack(
        [image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]]
    )
    return gradients


def find_static_blocks(reference, image, size):
    blocks = np.zeros([side // size for side in image.shape], bool)
    gradients = compute_gradients(reference), compute_gradients(image)
    for row, column in np.ndindex(blocks.shape):
        window = np.s_[row * size : (row + 1) * size, column * size : (column + 1) * size]
        previous, current = (each[window].reshape(-1, 2) for each in gradients)
        blocks[row, column] = (
            np.ptp(image[window]) >= 40
            and np.linalg.eigvalsh(current.T @ current)[0] >= (10 * size) ** 2
            and (previous * current).sum() >= 0.95 * np.linalg.norm(previous) * np.linalg.norm(current)
        )
    return blocks
