"""Track motion: a Kalman filter, and compensation for camera motion."""

import math

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, F64_1, F64_2, I32_1, I32_2, inline
from irsight_export.kernels.boxes import compute_centre
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.grid import NEXT_BOX, get_cell_range

MAX_ANCHORS = 12
"""The number of tracks used to verify the camera's motion."""


@inline
def initialise_track(state: F64_1, track: F64_1, boxes: F32_2, box: int) -> None:
    for i in range(len(track)):
        track[i] = 0
    track[t.X], track[t.Y] = compute_centre(boxes[box])
    track[t.WIDTH], track[t.HEIGHT], track[t.RANK], track[t.BOX_INDEX] = (
        boxes[box, 2],
        boxes[box, 3],
        box,
        box,
    )
    speed = 0.006 * (state[abi.FRAME_WIDTH] + state[abi.FRAME_HEIGHT]) + 0.15 * (
        boxes[box, 2] + boxes[box, 3]
    )
    track[t.VAR_POSITION], track[t.VAR_VELOCITY] = t.compute_measurement_variance(track), speed * speed


@inline
def predict_track(track: F64_1, step_count: float) -> None:
    """A constant-velocity Kalman step. Large targets are near, so they accelerate more in the image."""
    process_noise = (0.25 + 0.01 * (track[t.WIDTH] + track[t.HEIGHT])) ** 2 * step_count
    track[t.X] += track[t.VX] * step_count
    track[t.Y] += track[t.VY] * step_count
    track[t.VAR_POSITION] += step_count * (
        2 * track[t.COVARIANCE] + step_count * (track[t.VAR_VELOCITY] + process_noise / 3)
    )
    track[t.COVARIANCE] += step_count * (track[t.VAR_VELOCITY] + process_noise / 2)
    track[t.VAR_VELOCITY] += process_noise
    track[t.BOX_INDEX], track[t.IS_MERGED] = t.NONE, 0


@inline
def correct_track(track: F64_1, box: F32_1, rank: int) -> None:
    x, y = compute_centre(box)
    variance = track[t.VAR_POSITION] + t.compute_measurement_variance(track) * (
        50.0 if track[t.IS_MERGED] else 1.0
    )
    position_gain, velocity_gain = track[t.VAR_POSITION] / variance, track[t.COVARIANCE] / variance
    dx, dy = x - track[t.X], y - track[t.Y]
    track[t.X] += position_gain * dx
    track[t.Y] += position_gain * dy
    track[t.VX] += velocity_gain * dx
    track[t.VY] += velocity_gain * dy
    track[t.VAR_VELOCITY] -= velocity_gain * track[t.COVARIANCE]
    track[t.COVARIANCE] *= 1 - position_gain
    track[t.VAR_POSITION] *= 1 - position_gain
    if not track[t.IS_MERGED]:
        track[t.WIDTH] += 0.3 * (box[2] - track[t.WIDTH])
        track[t.HEIGHT] += 0.3 * (box[3] - track[t.HEIGHT])
        track[t.RANK] += 0.3 * (min(rank, 2 * track[t.RANK] + 3) - track[t.RANK])


@inline
def compute_search_variance(state: F64_1, track: F64_1) -> float:
    """Return the innovation variance, capped so that a long-lost track cannot match any box."""
    limit = 0.02 * (state[abi.FRAME_WIDTH] + state[abi.FRAME_HEIGHT]) + 0.25 * (
        track[t.WIDTH] + track[t.HEIGHT]
    )
    return min(track[t.VAR_POSITION], limit * limit) + t.compute_measurement_variance(track)


@inline
def compute_prediction_error(track: F64_1, box: F32_1) -> float:
    x, y = compute_centre(box)
    return ((x - track[t.X]) ** 2 + (y - track[t.Y]) ** 2) / t.compute_measurement_variance(
        track
    ) + 15 * t.compute_size_mismatch(track, box)


@inline
def _compute_support(
    state: F64_1,
    tracks: F64_2,
    anchors: I32_1,
    boxes: F32_2,
    grid: I32_2,
    links: I32_2,
    dx: float,
    dy: float,
) -> float:
    """Return the soft count of anchors that match a box of their size if the image moved by (dx, dy)."""
    total = 0.0
    for anchor in anchors:
        track = tracks[anchor]
        x, y, tolerance = track[t.X] + dx, track[t.Y] + dy, 9 * t.compute_measurement_variance(track)
        left, right, top, bottom = get_cell_range(state, x, y, math.sqrt(tolerance))
        best = 0.0
        for row in range(top, bottom):
            for column in range(left, right):
                i = grid[row, column]
                while i != t.NONE:
                    cx, cy = compute_centre(boxes[i])
                    distance = ((cx - x) ** 2 + (cy - y) ** 2) / tolerance
                    best = max(best, 1 - distance - 2 * t.compute_size_mismatch(track, boxes[i]))
                    i = links[NEXT_BOX, i]
        total += best
    return total


@inline
def select_anchors(tracks: F64_2, anchors: I32_1) -> int:
    """Select among the tracks matched in the previous frame: confirmed, then stable, else any. Return the count."""
    count = 0
    for tier in range(3):
        if tier == 2 and count > 0:
            break
        for i in range(len(tracks)):
            track = tracks[i]
            own_tier = 0 if t.is_confirmed(track) else 1 if track[t.HIT_COUNT] >= 3 else 2
            if count < MAX_ANCHORS and own_tier == tier and track[t.MISS_COUNT] == 0:
                anchors[count] = i
                count += 1
    return count


@inline
def estimate_camera_shift(
    state: F64_1,
    tracks: F64_2,
    anchors: I32_1,
    boxes: F32_2,
    grid: I32_2,
    links: I32_2,
    dx: float,
    dy: float,
) -> float:
    """Select the camera's shift, and return the fraction of the anchors that it explains.

    The shift (dx, dy) from the image is only one hypothesis: stripes, overlays or one large target can mislead it.
    The others are the previous frame's shift, zero and, when all fail, a consensus of the boxes.
    """
    best, best_x, best_y = 1.25 * _compute_support(state, tracks, anchors, boxes, grid, links, dx, dy), dx, dy
    for weight in range(2):
        x, y = weight * state[abi.SHIFT_X], weight * state[abi.SHIFT_Y]
        if (x != dx or y != dy) and (weight == 0 or x != 0 or y != 0):
            support = _compute_support(state, tracks, anchors, boxes, grid, links, x, y)
            if support > best + 0.1:
                best, best_x, best_y = support, x, y
    if len(anchors) >= 2 and best < 0.4 * len(anchors) and t.is_continuous(state):
        radius = 0.125 * (state[abi.FRAME_WIDTH] + state[abi.FRAME_HEIGHT])
        remaining_trials = 48
        for anchor in anchors[:3]:
            for i in range(len(boxes)):
                x, y = compute_centre(boxes[i])
                x, y = x - tracks[anchor, t.X], y - tracks[anchor, t.Y]
                if (
                    remaining_trials > 0
                    and abs(x) + abs(y) < radius
                    and t.compute_size_mismatch(tracks[anchor], boxes[i]) < 0.05
                ):
                    remaining_trials -= 1
                    support = _compute_support(state, tracks, anchors, boxes, grid, links, x, y)
                    if support > max(best + 0.9, 1.5, 0.5 * len(anchors)):
                        best, best_x, best_y = support - 0.9, x, y
    state[abi.SHIFT_X], state[abi.SHIFT_Y] = best_x, best_y
    return best / len(anchors) if len(anchors) else 1.0
