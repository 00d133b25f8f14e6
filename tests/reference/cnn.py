"""NumPy implementations of the CNN finder's box decoding and non-maximum suppression."""

import numpy as np

from irsight.core.boxes import compute_intersections, compute_iou


def decode_cells(output, decoding, stride, frame_shape, pixel_size=1, side_range=(0, np.inf)):
    """Return rows of x, y, width, height, score, label and class probabilities, for a (h, w, c) `output`."""
    shuffle, count = decoding.shuffle, decoding.class_count
    rows, threshold = [], decoding.min_log_odds
    logits = output[..., : count * shuffle**2].reshape(-1, count, shuffle**2).max(axis=1)
    while threshold < -2 and np.count_nonzero(logits >= threshold) > 384:
        threshold = min(threshold + 0.125, -2)
    for y, x, dy, dx in np.ndindex(*output.shape[:2], shuffle, shuffle):
        values = output[y, x, : decoding.channel_count].reshape(-1, shuffle, shuffle)[:, dy, dx].astype(float)
        if values[:count].max() < threshold:
            continue
        cell = np.array([x * shuffle + dx, y * shuffle + dy])
        centre = (cell + 0.5) * stride / shuffle + values[count : count + 2] * decoding.offset_scale
        size = decoding.size_scale * np.exp(values[count + 2 :].clip(-4, 4))
        start = np.maximum((centre - size / 2) * pixel_size, 0)
        end = np.minimum((centre + size / 2) * pixel_size, frame_shape[::-1])
        if side_range[0] <= size.max() <= side_range[1] and (end - start).min() >= 0.5:
            sigmoids = 1 / (1 + np.exp(-values[:count]))
            rows.append(
                [*start, *(end - start), sigmoids.max(), sigmoids.argmax(), *(sigmoids / sigmoids.sum())]
            )
    return np.array(rows, np.float32).reshape(-1, 6 + count)


def measure_saliency(image, box):
    x, y, width, height = box
    padded = np.pad(image.astype(float), 3, mode="edge")
    shifts = [padded[dy : dy + len(image), dx : dx + image.shape[1]] for dy in (0, 3, 6) for dx in (0, 3, 6)]
    differences = np.abs(image - (sum(shifts) - image) / 8)
    differences[:, :3] = differences[:, -3:] = 0
    return differences[max(y, 0) : y + height, max(x, 0) : x + width].max(initial=0)


def suppress_overlaps(rows, iou_threshold, cross_class_iou_threshold, part_fraction=np.inf):
    remaining, kept = rows[np.argsort(-rows[:, 4], kind="stable")], []
    while len(remaining):
        thresholds = np.where(remaining[:, 5] == remaining[0, 5], iou_threshold, cross_class_iou_threshold)
        is_merged = compute_iou(remaining[:1, :4], remaining[:, :4])[0] > thresholds
        is_merged[0] = True
        box = np.average(remaining[is_merged, :4], axis=0, weights=remaining[is_merged, 4])
        kept.append([*box, *remaining[0, 4:]])
        intersections = compute_intersections(remaining[:1, :4], remaining[:, :4])[0]
        is_part = intersections > part_fraction * remaining[:, 2] * remaining[:, 3]
        remaining = remaining[~(is_merged | (is_part & (remaining[:, 5] == remaining[0, 5])))]
    return np.array(kept, np.float32).reshape(-1, rows.shape[1])
