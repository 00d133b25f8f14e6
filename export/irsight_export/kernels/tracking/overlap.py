"""Two targets in one box, and two boxes on one target."""

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, F64_1, F64_2, I32_2, inline
from irsight_export.kernels.boxes import compute_centre, compute_intersection
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.grid import NEXT_BOX, OWNER, get_cell_range

MIN_CONTAINMENT = 0.7
"""The fraction of the smaller box that lies in the larger."""
MAX_AREA_RATIO = 9


@inline
def mark_merged_tracks(
    state: F64_1, tracks: F64_2, lost: F64_1, boxes: F32_2, grid: I32_2, links: I32_2
) -> None:
    """Crossing targets merge into one box. Neither track should then update its motion or class from it."""
    left, right, top, bottom = get_cell_range(state, lost[t.X], lost[t.Y], lost[t.WIDTH] + lost[t.HEIGHT])
    for row in range(top, bottom):
        for column in range(left, right):
            i = grid[row, column]
            while i != t.NONE:
                x, y = compute_centre(boxes[i])
                near_x = abs(x - lost[t.X]) < 0.5 * boxes[i, 2] + 0.75 * lost[t.WIDTH]
                near_y = abs(y - lost[t.Y]) < 0.5 * boxes[i, 3] + 0.75 * lost[t.HEIGHT]
                if near_x and near_y and links[OWNER, i] != t.NONE:
                    other = tracks[links[OWNER, i]]
                    if t.is_confirmed(other):
                        lost[t.IS_MERGED] = 1
                        relative_speed = (other[t.VX] - lost[t.VX]) ** 2 + (other[t.VY] - lost[t.VY]) ** 2
                        if relative_speed > 0.25 and lost[t.HIT_COUNT] >= 5:
                            other[t.IS_MERGED] = 1
                i = links[NEXT_BOX, i]


@inline
def _is_same_target(track: F64_1, box: F32_1, older_track: F64_1, other: F32_1) -> bool:
    """Return whether the boxes are nested and similar in size, and their tracks agree in motion and class."""
    min_area, max_area = min(box[2] * box[3], other[2] * other[3]), max(box[2] * box[3], other[2] * other[3])
    if compute_intersection(box, other) <= MIN_CONTAINMENT * min_area or max_area > MAX_AREA_RATIO * min_area:
        return False
    relative_speed = (track[t.VX] - older_track[t.VX]) ** 2 + (track[t.VY] - older_track[t.VY]) ** 2
    dot_product, norm, older_norm = 0.0, 0.0, 0.0
    for i in range(abi.CLASS_VOTES, len(track)):
        dot_product, norm, older_norm = (
            dot_product + track[i] * older_track[i],
            norm + track[i] ** 2,
            older_norm + older_track[i] ** 2,
        )
    return dot_product * dot_product > 0.1 * norm * older_norm and (
        not t.is_confirmed(track) or relative_speed < 0.5 * t.compute_measurement_variance(older_track)
    )


@inline
def is_duplicate(state: F64_1, tracks: F64_2, box: int, boxes: F32_2, grid: I32_2, links: I32_2) -> bool:
    """Return whether `box` is a second detection of a target that an older track already reports."""
    track = tracks[links[OWNER, box]]
    x, y = compute_centre(boxes[box])
    left, right, top, bottom = get_cell_range(state, x, y, max(boxes[box, 2], boxes[box, 3]))
    for row in range(top, bottom):
        for column in range(left, right):
            i = grid[row, column]
            while i != t.NONE:
                if links[OWNER, i] != t.NONE:
                    older_track = tracks[links[OWNER, i]]
                    is_older = t.is_confirmed(older_track) and (
                        not t.is_confirmed(track)
                        or older_track[t.CONFIRMATION_ORDER] < track[t.CONFIRMATION_ORDER]
                    )
                    is_current = state[abi.CLOCK] - older_track[t.REPORT_TIME] <= t.COAST_TIMEOUT_S
                    if is_older and is_current and _is_same_target(track, boxes[box], older_track, boxes[i]):
                        return True
                i = links[NEXT_BOX, i]
    return False
