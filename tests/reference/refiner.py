"""The cascade refiner's pre- and post-processing, one window at a time."""

import numpy as np
from scipy.special import expit, softmax

from irsight.core import boxes


def build_inputs(chip, window):
    deviation = chip.std() + 6
    size = 3 - 24 / np.sqrt(np.sqrt(window[2] * window[3]) + 16)
    return np.append(
        (chip - chip.mean()) / deviation, [(chip.mean() - 128) / 64, np.sqrt(deviation) / 2 - 2.5, size]
    )


def order_duplicates_last(windows):
    centres, widths = windows[:, :2] + windows[:, 2:] / 2, windows[:, 2]

    def is_duplicate(i):
        return any(
            abs(centres[i] - centres[j]).max() <= 0.15 * max(widths[i], widths[j])
            and 0.5 <= widths[i] / widths[j] <= 2
            for j in range(i)
        )

    return sorted(range(len(windows)), key=is_duplicate)


def decode_prediction(window, prediction):
    centre = window[:2] + window[2:] * (0.5 + prediction[1:3] / 8)
    sides = window[2:] / 2 * np.exp(prediction[3:5] / 4)
    return np.concatenate([prediction[:1], centre - sides / 2, sides, softmax(prediction[5:])])


def centre_window(box, size, levels):
    pixel_size = 2 ** np.clip(np.round(np.log2(4 * box[2] * box[3] / (size[0] * size[1])) / 2), *levels)
    sides = np.array(size[::-1]) * pixel_size
    return np.append(np.round((box[:2] + box[2:] / 2) / pixel_size) * pixel_size - sides / 2, sides)


def compute_intersection(first, second):
    return boxes.compute_intersections(first[None, 1:5], second[None, 1:5]).item()


def compute_iou(first, second):
    return boxes.compute_iou(first[None, 1:5], second[None, 1:5]).item()


def merge_predictions(predictions, shape, targets_are_disjoint):
    """Return rows of log-odds, box and class probabilities."""
    remaining, merged = sorted((row for row in predictions if row[0] >= -4.5), key=lambda row: -row[0]), []
    while remaining:
        best = remaining[0]
        voters = np.array([row for row in remaining if compute_iou(best, row) >= 0.55])
        box = np.average(voters[:, 1:5], axis=0, weights=expit(voters[:, 0]))
        low, high = np.maximum(box[:2], 0), np.minimum(box[:2] + box[2:], shape[::-1])
        if (high - low >= 1).all():
            merged.append(np.concatenate([best[:1], low, high - low, best[5:]]))
        remaining = [
            row
            for row in remaining
            if compute_iou(best, row) < 0.45
            and not (
                targets_are_disjoint
                and compute_intersection(best, row) >= 0.5 * min(best[3] * best[4], row[3] * row[4])
            )
            and not (
                compute_intersection(best, row) >= 0.8 * row[3] * row[4]
                and row[5:].argmax() == best[5:].argmax()
            )
        ]
    return np.reshape(merged, (-1, predictions.shape[1]))
