"""Seeded images for the feature and head tests."""

import cv2
import numpy as np


def create_texture(size, seed=0, blur=1.5):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=size), (0, 0), blur)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def create_figure_chips(count, seed=0, size=(64, 32)):
    """Return chips of clutter, of which every second has a warm upright figure, and their labels."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    chips = np.stack([create_texture(size, 1000 * seed + n) // 2 for n in range(count)])
    for chip in chips[1::2]:
        centre = (size[1] // 2 + int(random.integers(-2, 3)), size[0] // 2)
        cv2.ellipse(chip, centre, (size[1] // 5, size[0] // 3), 0, 0, 360, 220, -1)
    return chips, labels


def create_town_image(seed):
    """Return a frame of roofs seen from above."""
    random, image = np.random.default_rng(seed), create_texture((256, 320), seed, 6) // 3 + 50
    for _ in range(80):
        x, y, width, height = random.integers((0, 0, 4, 4), (320, 256, 50, 50)).tolist()
        corners = cv2.boxPoints(((x, y), (width, height), 25 + 10 * seed))
        cv2.fillPoly(image, [corners.astype(np.int32)], int(random.integers(30, 230)))
    return cv2.GaussianBlur(image, (0, 0), 0.8)
