"""Box geometry. Boxes are x, y, width, height in pixels from the top left; arrays of them are (n, 4)."""

import numpy as np

Box = tuple[float, float, float, float]


def contains_centre(region: Box, box: Box) -> bool:
    """Return whether the centre of `box` lies in `region`."""
    left, top, width, height = region
    return left <= box[0] + box[2] / 2 < left + width and top <= box[1] + box[3] / 2 < top + height


def is_mostly_inside(box: Box, region: Box) -> bool:
    """Return whether at least half of the area of `box` lies in `region`."""
    if not contains_centre(region, box):
        return False
    return compute_intersections(np.array([box]), np.array([region])).item() >= box[2] * box[3] / 2


def compute_centres(boxes: np.ndarray) -> np.ndarray:
    """Return the (n, 2) centres."""
    return boxes[:, :2] + boxes[:, 2:] / 2


def compute_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the (len(first), len(second)) areas of intersection."""
    starts = np.maximum(first[:, None, :2], second[None, :, :2])
    ends = np.minimum((first[:, :2] + first[:, 2:])[:, None], (second[:, :2] + second[:, 2:])[None])
    return np.maximum(ends - starts, 0).prod(axis=2)


def compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the (len(first), len(second)) ratios of intersection to union; 0 for two empty boxes."""
    intersections = compute_intersections(first, second)
    unions = first[:, 2:].prod(axis=1)[:, None] + second[:, 2:].prod(axis=1) - intersections
    return intersections / np.maximum(unions, 1e-12)
