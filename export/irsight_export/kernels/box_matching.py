"""Kernels of `irsight_export.evaluation`: match detections to labelled boxes over a whole data set.

They are scalar because each match depends on the earlier ones, and float64 to agree with pycocotools.
"""

import math

from irsight_export.kernels.abi import F64_1, F64_2, I64_1, I64_2, U8_1, inline, kernel
from irsight_export.kernels.boxes import compute_centre, compute_intersection

FALSE_ALARM, IGNORED = -1, -2
MIN_IOU = 0.5
HIT_RADIUS = 3.0


@inline
def _compare_centres(box: F64_1, region: F64_1) -> tuple[bool, float]:
    """Return whether the centre of `box` is inside `region`, and the distance between their centres."""
    box_x, box_y = compute_centre(box)
    region_x, region_y = compute_centre(region)
    dx, dy = abs(box_x - region_x), abs(box_y - region_y)
    return dx <= region[2] / 2 and dy <= region[3] / 2, math.sqrt(dx * dx + dy * dy)


@inline
def _compute_similarity(box: F64_1, target: F64_1, by_centre: bool) -> float:
    """Return the negated centre distance or the IoU, or minus infinity if the boxes do not match."""
    if by_centre:
        is_inside, distance = _compare_centres(box, target)
        return -distance if is_inside or distance <= HIT_RADIUS else -math.inf
    intersection = compute_intersection(box, target)
    iou = intersection / (box[2] * box[3] + target[2] * target[3] - intersection)
    return iou if iou >= MIN_IOU else -math.inf


@kernel
def match_boxes(
    boxes: F64_2,
    order: I64_1,
    targets: F64_2,
    ignore: F64_2,
    starts: I64_2,
    by_centre: bool,
    is_matched: U8_1,
    matches: I64_1,
) -> None:
    """Match each box, in `order`, to the most similar unmatched target of its frame.

    `starts[f]` holds the first index of frame f in `order`, `targets` and `ignore`.
    """
    for frame in range(len(starts) - 1):
        start, end = starts[frame], starts[frame + 1]
        for i in order[start[0] : end[0]]:
            match, max_similarity = FALSE_ALARM, -math.inf
            for j in range(start[1], end[1]):
                if not is_matched[j]:
                    similarity = _compute_similarity(boxes[i], targets[j], by_centre)
                    # A tie goes to the last target, as in pycocotools.
                    if similarity >= max_similarity and similarity > -math.inf:
                        match, max_similarity = j, similarity
            if match >= 0:
                is_matched[match] = 1
            else:
                for j in range(start[2], end[2]):
                    coverage = compute_intersection(boxes[i], ignore[j]) / (boxes[i, 2] * boxes[i, 3])
                    if _compare_centres(boxes[i], ignore[j])[0] if by_centre else coverage >= MIN_IOU:
                        match = IGNORED
            matches[i] = match


@kernel
def mark_matching_pairs(boxes: F64_2, targets: F64_2, pairs: I64_2, by_centre: bool, is_match: U8_1) -> None:
    """For each (box index, target index) row of `pairs`, write whether the two satisfy the match criterion."""
    for k in range(len(pairs)):
        is_match[k] = _compute_similarity(boxes[pairs[k, 0]], targets[pairs[k, 1]], by_centre) > -math.inf
