"""Reference implementations of the kernels that match detections to labels."""

import math
from itertools import permutations


def get_centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def contains_point(box, point):
    return box[0] <= point[0] <= box[0] + box[2] and box[1] <= point[1] <= box[1] + box[3]


def matches_by_centre(box, target):
    return contains_point(target, get_centre(box)) or math.dist(get_centre(box), get_centre(target)) <= 3


def matches_by_iou(box, target):
    width, height = (
        max(min(box[axis] + box[axis + 2], target[axis] + target[axis + 2]) - max(box[axis], target[axis]), 0)
        for axis in (0, 1)
    )
    return 3 * width * height >= box[2] * box[3] + target[2] * target[3]


def match_centres(boxes, scores, targets, ignore):
    matches = {}
    for i in sorted(range(len(boxes)), key=lambda i: -scores[i]):
        centre = get_centre(boxes[i])
        unmatched = [
            j
            for j, target in enumerate(targets)
            if matches_by_centre(boxes[i], target) and j not in matches.values()
        ]
        is_ignored = any(contains_point(region, centre) for region in ignore)
        matches[i] = min(
            unmatched, key=lambda j: math.dist(centre, get_centre(targets[j])), default=-1 - is_ignored
        )
    return [matches[i] for i in range(len(boxes))]


def compute_idf1(frames, frame_detections, track_ids, is_match):
    """Try every assignment of `track_ids` to themselves."""
    match_count = max(
        sum(
            is_match(box, target) and assignment[track_ids.index(target_id)] == track_id
            for frame, detections in zip(frames, frame_detections, strict=True)
            for target, target_id in zip(frame.boxes, frame.tracks, strict=True)
            for box, track_id in zip(detections.boxes, detections.tracks, strict=True)
        )
        for assignment in permutations(track_ids)
    )
    return 2 * match_count / sum(len(item.boxes) for item in (*frames, *frame_detections))
