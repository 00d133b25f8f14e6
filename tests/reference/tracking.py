"""Reference implementations of the tracker's kernels."""

import math

import numpy as np


def _sample_rows(image):
    step = math.ceil(len(image) / 320)
    return image[::step][: len(image) // step]


def compute_profile(image, axis):
    """Gradients of the column means (axis 0) or row means (axis 1), in sixteenths of a grey level."""
    image = _sample_rows(image)
    sums = image.sum(axis=axis, dtype=np.int64)
    step = math.ceil(len(sums) / 320)
    sums = sums[: len(sums) // step * step].reshape(-1, step).sum(axis=1)
    gradients = np.convolve(sums, [1, 1, 1, -1, -1, -1], "valid").astype(np.float32)
    return (gradients * (np.float32(16) / np.float32(image.shape[axis] * step))).astype(np.int16)


def compute_thumbnail(image):
    step = math.ceil(len(image) / 320)
    cell = max(math.ceil(max(image.shape) / 40 / step) * step, 4)
    rows, columns = image.shape[0] // cell, image.shape[1] // cell
    blocks = (
        image[: rows * cell : step, : columns * cell]
        .reshape(rows, cell // step, columns, cell)
        .sum(axis=(1, 3))
    )
    return (blocks.astype(np.float32) * (np.float32(16) / np.float32(cell * cell // step))).astype(np.int16)


def compute_change(before, after):
    """Between two frames that did not move, in thousandths."""
    thumbnails = np.array([compute_thumbnail(before), compute_thumbnail(after)], float)
    gradients = np.array([np.diff(thumbnails, axis=1)[:, :, :-1], np.diff(thumbnails, axis=2)[:, :-1]])
    differences = np.abs(gradients[:, 0] - gradients[:, 1])
    return int(1000 * differences.sum() / (np.abs(gradients).sum() + 24 * differences.size + 1))


def assign_greedily(pairs):
    """From (cost, track, box) to {track: box}."""
    assignment = {}
    for _, track, box in sorted(pairs):
        if track not in assignment and box not in assignment.values():
            assignment[track] = box
    return assignment


def predict_centre(centres, side, frame_sides):
    """The centre predicted for the frame after `centres`, in matrices, for a square box of constant side."""
    noise, process_noise = (1 + 0.12 * side) ** 2, (0.25 + 0.02 * side) ** 2
    transition, disturbance = (
        np.array([[1.0, 1], [0, 1]]),
        process_noise * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]),
    )
    state = np.array([centres[0], (0, 0)], float)
    covariance = np.diag([noise, (0.006 * frame_sides + 0.3 * side) ** 2])
    for centre in centres[1:]:
        state, covariance = transition @ state, transition @ covariance @ transition.T + disturbance
        gain = covariance[:, :1] / (covariance[0, 0] + noise)
        state, covariance = state + gain * (centre - state[0]), covariance - gain @ covariance[:1]
    return (transition @ state)[0]
