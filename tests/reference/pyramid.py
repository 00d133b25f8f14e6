import numpy as np
from scipy.ndimage import map_coordinates


def compute_level(image, level_index):
    for _ in range(level_index):
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = (
            image[: 2 * height, : 2 * width].reshape(height, 2, width, 2).sum(axis=(1, 3), dtype=int) + 2
        ) // 4
    return image


def crop_chip(image, region, size):
    x, y, width, height = map(float, region)
    level_index = 0
    while width * height / (size[0] * size[1]) >= 2 * 4**level_index and min(image.shape) >> (
        level_index + 1
    ):
        level_index += 1
    rows = (y + (np.arange(size[0]) + 0.5) * height / size[0]) / 2**level_index - 0.5
    columns = (x + (np.arange(size[1]) + 0.5) * width / size[1]) / 2**level_index - 0.5
    grid = np.meshgrid(rows, columns, indexing="ij")
    return map_coordinates(compute_level(image, level_index).astype(float), grid, order=1, mode="nearest")
