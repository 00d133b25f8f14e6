"""The track update: correct each track, accumulate its evidence, and report targets and ended tracks."""

import math

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, F64_1, F64_2, I32_2, U8_1, inline, kernel
from irsight_export.kernels.boxes import compute_centre
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.evidence import (
    accumulate_evidence,
    compute_logit,
    compute_probability,
    count_continuous_stills,
    get_argmax,
    is_outlier,
)
from irsight_export.kernels.tracking.grid import NEXT_BOX, OWNER, get_cell_range
from irsight_export.kernels.tracking.motion import correct_track, initialise_track
from irsight_export.kernels.tracking.overlap import is_duplicate

HOLD_OFF_CONFIRMATION_HITS = 8
"""The boxes that confirm a track just after a flat-field correction."""
LOST_TIMEOUT_S, TENTATIVE_TIMEOUT_S, LOW_SCORE_TIMEOUT_S = 1.0, 0.25, 2.0
MIN_COAST_HITS = 10
MISS_PENALTY = 0.3
"""The log-odds that a score loses for each frame without a box."""
NEW_TRACK_RADIUS, ESTABLISHED_TRACK_RADIUS = 0.1, 0.04
"""The second association pass's search radius, as a fraction of the frame's width plus height."""
MAX_SECOND_PASS_MISMATCH = 0.1


@inline
def _write_report(track: F64_1, score: float, row: F64_1) -> None:
    row[0], row[1] = track[t.X] - 0.5 * track[t.WIDTH], track[t.Y] - 0.5 * track[t.HEIGHT]
    row[2], row[3] = track[t.WIDTH], track[t.HEIGHT]
    row[abi.REPORT_SCORE], row[abi.REPORT_TRACK_ID] = score, track[t.TRACK_ID]
    row[abi.REPORT_CLASS] = get_argmax(track[abi.CLASS_VOTES :])


@inline
def _end_track(state: F64_1, track: F64_1, ended: F64_2) -> None:
    row = ended[int(state[abi.ENDED_COUNT])]
    state[abi.ENDED_COUNT] += 1
    _write_report(track, track[t.SCORE], row)
    # A track that has left the frame is reported at the edge that it crossed.
    row[2], row[3] = min(row[2], state[abi.FRAME_WIDTH]), min(row[3], state[abi.FRAME_HEIGHT])
    row[0] = min(max(row[0], 0.0), state[abi.FRAME_WIDTH] - row[2])
    row[1] = min(max(row[1], 0.0), state[abi.FRAME_HEIGHT] - row[3])
    track[t.TRACK_ID] = track[t.CONFIRMATION_ORDER] = 0


@kernel
def end_all_tracks(state: F64_1, table: F64_2, ended: F64_2) -> None:
    """Empty the table, and write a row of `ended` for each track that was reported."""
    state[abi.ENDED_COUNT] = 0
    for i in range(int(state[abi.TRACK_COUNT])):
        if table[i, t.TRACK_ID] > 0:
            _end_track(state, table[i], ended)
    state[abi.TRACK_COUNT] = 0


@inline
def _associate_unmatched(
    state: F64_1,
    tracks: F64_2,
    index: int,
    boxes: F32_2,
    probabilities: F32_2,
    min_score: float,
    grid: I32_2,
    links: I32_2,
) -> None:
    """Give a track the nearest unassigned, high-scoring box outside its gate: the target is fast or turned."""
    track = tracks[index]
    is_new = track[t.HIT_COUNT] == 1
    frame_size = state[abi.FRAME_WIDTH] + state[abi.FRAME_HEIGHT]
    radius = (
        (NEW_TRACK_RADIUS if is_new else ESTABLISHED_TRACK_RADIUS) * frame_size
        + track[t.WIDTH]
        + track[t.HEIGHT]
    )
    left, right, top, bottom = get_cell_range(state, track[t.X], track[t.Y], radius)
    best_index, min_distance = t.NONE, radius * radius
    for row in range(top, bottom):
        for column in range(left, right):
            i = int(grid[row, column])
            while i != t.NONE:
                if links[OWNER, i] == t.NONE and compute_probability(probabilities[i]) >= min_score:
                    x, y = compute_centre(boxes[i])
                    distance = (x - track[t.X]) ** 2 + (y - track[t.Y]) ** 2
                    mismatch = t.compute_size_mismatch(track, boxes[i])
                    if distance < min_distance and mismatch < MAX_SECOND_PASS_MISMATCH:
                        best_index, min_distance = i, distance
                i = int(links[NEXT_BOX, i])
    if best_index != t.NONE:
        links[OWNER, best_index], track[t.BOX_INDEX], track[t.IS_CONVERGED] = index, best_index, 0
        track[t.VAR_POSITION] += 4 * min_distance
        track[t.VAR_VELOCITY] += 4 * min_distance if is_new else 0.25 * min_distance
        track[t.COVARIANCE] += 4 * min_distance if is_new else 0.0


@inline
def _is_lost(state: F64_1, track: F64_1) -> bool:
    if track[t.MISS_COUNT] == 0:
        return False
    if not t.is_confirmed(track) and track[t.MISS_COUNT] > track[t.HIT_COUNT]:
        return True
    width, height = state[abi.FRAME_WIDTH], state[abi.FRAME_HEIGHT]
    is_outside = abs(2 * track[t.X] - width) > width + track[t.WIDTH]
    is_outside |= abs(2 * track[t.Y] - height) > height + track[t.HEIGHT]
    timeout = LOST_TIMEOUT_S * (2 if track[t.IS_MERGED] else 1)
    if is_outside or not t.is_confirmed(track):
        timeout = TENTATIVE_TIMEOUT_S
    return track[t.MISS_COUNT] > 2 and state[abi.CLOCK] - track[t.DETECTION_TIME] > timeout


@inline
def _can_coast(state: F64_1, track: F64_1) -> bool:
    """An established track is reported at its predicted position through a brief miss."""
    width, height = state[abi.FRAME_WIDTH], state[abi.FRAME_HEIGHT]
    is_inside = abs(2 * track[t.X] - width) <= width - track[t.WIDTH]
    is_inside &= abs(2 * track[t.Y] - height) <= height - track[t.HEIGHT]
    is_recent = state[abi.CLOCK] - track[t.DETECTION_TIME] <= t.COAST_TIMEOUT_S
    is_established = t.is_confirmed(track) and track[t.HIT_COUNT] >= MIN_COAST_HITS
    return is_recent and is_inside and is_established and not track[t.IS_MERGED]


@inline
def _report_detection(state: F64_1, track: F64_1, box: F32_1, probabilities: F32_1, row: F64_1) -> bool:
    """Confirm a track that has enough boxes. Return whether it is reported, in `row`."""
    required_hits = HOLD_OFF_CONFIRMATION_HITS if state[abi.HOLD_OFF_S] > 0 else t.CONFIRMATION_HITS
    if not t.is_confirmed(track) and track[t.HIT_COUNT] >= required_hits:
        state[abi.CONFIRMED_COUNT] += 1
        track[t.CONFIRMATION_ORDER] = state[abi.CONFIRMED_COUNT]
    if t.is_continuous(state) and not t.is_confirmed(track):
        return False
    if track[t.TRACK_ID] == 0:
        state[abi.LAST_TRACK_ID] += 1
        track[t.TRACK_ID] = state[abi.LAST_TRACK_ID]
    _write_report(track, track[t.SCORE], row)
    for k in range(4):
        row[k] = box[k]  # the finder's own box, because the filter's lags in a turn
    if not t.is_continuous(state):
        row[abi.REPORT_CLASS] = get_argmax(probabilities)
    return True


@inline
def _age_tracks(
    state: F64_1, tracks: F64_2, threshold: float, targets: F64_2, target_count: int, ended: F64_2
) -> int:
    """Report coasting tracks, end lost ones and compact the table. Return the new number of targets."""
    kept_count = 0
    for i in range(len(tracks)):
        track = tracks[i]
        if track[t.BOX_INDEX] == t.NONE:
            track[t.MISS_COUNT] += 1
            score = 1 / (1 + math.exp(MISS_PENALTY * track[t.MISS_COUNT] - track[t.LOG_ODDS]))
            if score >= threshold and t.is_continuous(state) and _can_coast(state, track):
                _write_report(track, score, targets[target_count])
                target_count += 1
        is_lost = _is_lost(state, track)
        has_faded = track[t.MISS_COUNT] == 0 and state[abi.CLOCK] - track[t.REPORT_TIME] > LOW_SCORE_TIMEOUT_S
        if track[t.TRACK_ID] > 0 and (is_lost or has_faded):
            _end_track(state, track, ended)
        if not is_lost:
            if kept_count < i:
                for k in range(len(track)):
                    tracks[kept_count, k] = track[k]
            kept_count += 1
    state[abi.TRACK_COUNT] = kept_count
    return target_count


@kernel
def update_tracks(
    boxes: F32_2,
    probabilities: F32_2,
    is_classified: U8_1,
    threshold: float,
    state: F64_1,
    table: F64_2,
    grid: I32_2,
    links: I32_2,
    targets: F64_2,
    ended: F64_2,
) -> int:
    """Return the number of rows written to `targets`. `table` needs capacity for a new track per box."""
    state[abi.ENDED_COUNT] = 0
    if state[abi.IS_CUT]:
        end_all_tracks(state, table, ended)
    track_count, is_continuous = int(state[abi.TRACK_COUNT]), t.is_continuous(state)
    min_log_odds = compute_logit(threshold)
    # The new count takes effect in the next frame.
    continuity_count = count_continuous_stills(state, boxes, probabilities, threshold, table, links)
    for i in range(track_count if is_continuous else 0):
        track = table[i]
        box = int(track[t.BOX_INDEX])
        if box != t.NONE and is_outlier(track, boxes[box], probabilities[box], is_classified[box] != 0):
            track[t.BOX_INDEX] = links[OWNER, box] = t.NONE
        is_unmatched = track[t.BOX_INDEX] == t.NONE and track[t.MISS_COUNT] == 0 and not track[t.IS_MERGED]
        is_eligible = t.is_confirmed(track) or track[t.HIT_COUNT] == 1
        if is_unmatched and is_eligible and track[t.LOG_ODDS] >= min_log_odds:
            min_score = max(threshold, 0.5 * track[t.SCORE])
            _associate_unmatched(state, table, i, boxes, probabilities, min_score, grid, links)

    target_count = 0
    for box in range(len(boxes)):
        if links[OWNER, box] == t.NONE:
            track, links[OWNER, box] = table[track_count], track_count
            track_count += 1
            initialise_track(state, track, boxes, box)
        else:
            track = table[links[OWNER, box]]
            correct_track(track, boxes[box], box)
        accumulate_evidence(state, track, probabilities[box], is_classified[box] != 0, min_log_odds)
        track[t.HIT_COUNT] += 1
        track[t.MISS_COUNT], track[t.DETECTION_TIME] = 0, state[abi.CLOCK]
        score = (
            1 / (1 + math.exp(-track[t.LOG_ODDS]))
            if is_continuous
            else compute_probability(probabilities[box])
        )
        if score < threshold:
            continue
        if track[t.HIT_COUNT] >= t.CONFIRMATION_HITS and is_duplicate(state, table, box, boxes, grid, links):
            track[t.HIT_COUNT] = t.CONFIRMATION_HITS if t.is_confirmed(track) else 1
            if is_continuous:
                continue
        track[t.SCORE], track[t.REPORT_TIME] = score, state[abi.CLOCK]
        target_count += _report_detection(state, track, boxes[box], probabilities[box], targets[target_count])
    target_count = _age_tracks(state, table[:track_count], threshold, targets, target_count, ended)
    state[abi.CONTINUITY_COUNT] = continuity_count
    return target_count
