"""Resizing, HOG and HOG+LCM, as they are defined."""

import cv2
import numpy as np


def resize(image, size):
    """Unrounded means over a window as wide as a new pixel or an old one, whichever is wider."""

    def weights(source, target):
        window = max(source / target, 1)
        starts = np.clip((np.arange(target) + 0.5) * source / target - window / 2, 0, source - window)
        return np.diff(np.clip(np.arange(source + 1) - starts[:, None], 0, window)) / window

    return weights(image.shape[0], size[0]) @ image @ weights(image.shape[1], size[1]).T


def compute_normalised_blocks(gx, gy, cell, clip):
    bins = (np.degrees(np.arctan2(gy, gx)) % 180 // 20).astype(int) % 9
    down, across = gx.shape[0] // cell, gx.shape[1] // cell
    y, x = np.indices((down * cell, across * cell))
    index = (y // cell * across + x // cell) * 9 + bins[y, x]
    cells = np.bincount(index.ravel(), np.hypot(gx, gy)[y, x].ravel(), down * across * 9)
    cells = cells.reshape(down, across, 9)
    blocks = np.concatenate([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], axis=2)
    blocks = blocks.reshape(-1, 36)
    blocks = blocks / np.sqrt((blocks**2).sum(1, keepdims=True) + 1e-10)
    if clip:
        blocks = np.minimum(blocks, 0.2)
        blocks = blocks / np.sqrt((blocks**2).sum(1, keepdims=True) + 1e-10)
    return blocks


def compute_hog(chip, cell, clip):
    chip = chip.astype(float)
    gx, gy = np.zeros_like(chip), np.zeros_like(chip)
    gx[:, 1:-1] = chip[:, 2:] - chip[:, :-2]
    gy[1:-1] = chip[2:] - chip[:-2]
    return compute_normalised_blocks(gx, gy, cell, clip)


def compute_roberts_hog(layer):
    gx, gy = np.zeros_like(layer), np.zeros_like(layer)
    gx[:-1, :-1] = layer[1:, 1:] - layer[:-1, :-1]
    gy[:-1, :-1] = layer[:-1, 1:] - layer[1:, :-1]
    return compute_normalised_blocks(gx, gy, 32, clip=True).ravel()


def compute_local_contrast(image):
    tiles = image.reshape(16, 16, 16, 16).astype(float)
    peaks, means = tiles.max((1, 3)), tiles.mean((1, 3))
    contrast = np.empty((16, 16))
    for i, j in np.ndindex(16, 16):
        window = means[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2]
        contrast[i, j] = (peaks[i, j] + 1) / ((window.sum() - means[i, j]) / (window.size - 1) + 1)
    return (abs(contrast - 1) / (abs(contrast - 1) + 0.1)).ravel()


def compute_hog_lcm(image):
    """For a 256x256 image, with the Gaussian at full resolution."""
    base = cv2.GaussianBlur(image.astype(float), (101, 101), 20, borderType=cv2.BORDER_REPLICATE)
    return np.concatenate(
        [compute_roberts_hog(base), compute_roberts_hog(image - base), compute_local_contrast(image)]
    )
