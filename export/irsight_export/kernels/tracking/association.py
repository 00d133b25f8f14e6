"""Association: predict each track, compensate for camera motion, and match tracks to boxes."""

import math

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import (
    F32_2,
    F64_1,
    F64_2,
    F64_3,
    I16_3,
    I32_1,
    I32_2,
    U8_1,
    U8_2,
    U16_1,
    inline,
    kernel,
)
from irsight_export.kernels.boxes import compute_centre
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.camera_motion import (
    compute_frame_signature,
    compute_image_change,
    estimate_profile_shift,
    is_explained_by_shift,
)
from irsight_export.kernels.tracking.evidence import get_priority
from irsight_export.kernels.tracking.grid import NEXT_BOX, OWNER, build_grid, get_cell_range
from irsight_export.kernels.tracking.motion import (
    compute_search_variance,
    estimate_camera_shift,
    predict_track,
    select_anchors,
)
from irsight_export.kernels.tracking.overlap import mark_merged_tracks

GATE = 13.0
"""Squared standard deviations within which a box may continue a track."""
MAX_MISMATCH = 0.6
STILL_CUT_THRESHOLD, VIDEO_CUT_THRESHOLD = 0.45, 0.55
"""The image change that makes a frame unrelated to the previous one."""
HOLD_OFF_DURATION_S = 0.5
"""How long after a flat-field correction the image may jump without being a cut."""
SIZE_COST, RANK_COST = 15, 5
"""The weights of a size mismatch and of a change in score rank, beside the squared Mahalanobis distance."""


@inline
def _approximate_log(value: float) -> float:
    """Within 6% of the logarithm from 1 to 10,000, and identical on every processor."""
    root = math.sqrt(math.sqrt(math.sqrt(value)))
    return 16.0 * (root - 1.0) / (root + 1.0) * (1.0 + 0.33 * ((root - 1.0) / (root + 1.0)) ** 2)


@inline
def _build_shortlist(
    state: F64_1, track: F64_1, boxes: F32_2, grid: I32_2, links: I32_2, shortlists: F64_2
) -> None:
    """Write the track's lowest-cost boxes in order, as rows of cost (twice a negative log-likelihood) and index."""
    variance = compute_search_variance(state, track)
    # Established tracks come first, so that a flicker beside a target cannot take its box.
    base = (
        2 * _approximate_log(variance)
        - 0.5 * min(track[t.HIT_COUNT], 6.0)
        - (4.0 if t.is_confirmed(track) else 0.0)
    )
    for k in range(len(shortlists)):
        shortlists[k, 0], shortlists[k, 1] = math.inf, t.NONE
    left, right, top, bottom = get_cell_range(state, track[t.X], track[t.Y], math.sqrt(GATE * variance))
    for row in range(top, bottom):
        for column in range(left, right):
            i = grid[row, column]
            while i != t.NONE:
                x, y = compute_centre(boxes[i])
                distance = (x - track[t.X]) ** 2 + (y - track[t.Y]) ** 2
                mismatch = (
                    t.compute_size_mismatch(track, boxes[i]) if distance < GATE * variance else MAX_MISMATCH
                )
                if mismatch < MAX_MISMATCH:
                    # Boxes come strongest first, so their rank tells a target from the clutter around it.
                    rank = abs(i - track[t.RANK]) / (i + track[t.RANK] + 3)
                    cost = base + distance / variance + SIZE_COST * mismatch + RANK_COST * rank
                    k = len(shortlists) - 1
                    if cost < shortlists[k, 0]:
                        while k > 0 and cost < shortlists[k - 1, 0]:
                            shortlists[k, 0], shortlists[k, 1] = shortlists[k - 1, 0], shortlists[k - 1, 1]
                            k -= 1
                        shortlists[k, 0], shortlists[k, 1] = cost, i
                i = links[NEXT_BOX, i]


@kernel
def assign_greedily(shortlists: F64_3, owners: I32_1) -> None:
    """Compute the greedy lowest-cost assignment by deferred acceptance, which needs no sort.

    A track's first row ends up as the box that it holds, or NONE.
    """
    for first in range(len(shortlists)):
        proposer = first
        while shortlists[proposer, 0, 1] != t.NONE:
            box = int(shortlists[proposer, 0, 1])
            holder = int(owners[box])
            if holder == t.NONE or shortlists[proposer, 0, 0] < shortlists[holder, 0, 0]:
                owners[box], proposer = proposer, holder
                if proposer == t.NONE:
                    break
            rejected = shortlists[proposer]
            for k in range(len(rejected) - 1):
                rejected[k, 0], rejected[k, 1] = rejected[k + 1, 0], rejected[k + 1, 1]
            rejected[len(rejected) - 1, 1] = t.NONE


@kernel
def associate_tracks(
    image: U8_2,
    boxes: F32_2,
    seconds: float,
    step_count: float,
    flags: int,
    state: F64_1,
    table: F64_2,
    signatures: I16_3,
    strip_sums: U16_1,
    sums: I32_1,
    grid: I32_2,
    links: I32_2,
    shortlists: F64_3,
    priorities: U8_1,
) -> int:
    """Return 1 if the frame is unrelated to the previous one. `sums` is reused for the anchor indices."""
    height, width = image.shape
    is_cut = flags & abi.FLAG_CUT != 0 or height != state[abi.FRAME_HEIGHT] or width != state[abi.FRAME_WIDTH]
    state[abi.FRAME_WIDTH], state[abi.FRAME_HEIGHT], state[abi.IS_STILL] = (
        width,
        height,
        flags & abi.FLAG_STILL,
    )
    state[abi.CLOCK] += seconds
    if flags & abi.FLAG_SKIPS_FRAMES:
        state[abi.CONTINUITY_COUNT] = 0
    state[abi.HOLD_OFF_S] = (
        HOLD_OFF_DURATION_S if flags & abi.FLAG_AFTER_SHUTTER else max(state[abi.HOLD_OFF_S] - seconds, 0.0)
    )
    state[abi.SIGNATURE_INDEX] = 1 - state[abi.SIGNATURE_INDEX]
    before, after = (
        signatures[1 - int(state[abi.SIGNATURE_INDEX])],
        signatures[int(state[abi.SIGNATURE_INDEX])],
    )
    compute_frame_signature(image, strip_sums, sums, after)
    build_grid(state, boxes, grid, links)
    tracks = table[: int(state[abi.TRACK_COUNT])]
    for i in range(len(boxes)):
        priorities[i] = abi.PRIORITY_NORMAL

    if not is_cut:
        state[abi.SHIFT_X] *= step_count
        state[abi.SHIFT_Y] *= step_count
        for i in range(len(tracks)):
            predict_track(tracks[i], step_count)
        dx = estimate_profile_shift(before[abi.COLUMN_PROFILE], after[abi.COLUMN_PROFILE], width)
        dy = estimate_profile_shift(before[abi.ROW_PROFILE], after[abi.ROW_PROFILE], height)
        anchors = sums[: select_anchors(tracks, sums)]
        inlier_fraction = estimate_camera_shift(
            state, tracks, anchors, boxes, grid, links, float(dx), float(dy)
        )
        # Video is presumed to continue, so its image is compared only when the tracks do not match.
        if state[abi.HOLD_OFF_S] == 0 and (flags & abi.FLAG_STILL or inlier_fraction < 0.3):
            dx, dy = int(state[abi.SHIFT_X]), int(state[abi.SHIFT_Y])
            state[abi.IMAGE_CHANGE] = compute_image_change(before, after, height, width, dx, dy)
            is_cut = state[abi.IMAGE_CHANGE] > (
                STILL_CUT_THRESHOLD if not t.is_continuous(state) else VIDEO_CUT_THRESHOLD
            )
            if is_cut and t.is_continuous(state):
                is_cut = not is_explained_by_shift(before, after, height, width, STILL_CUT_THRESHOLD)
            if is_cut:
                state[abi.IS_STILL] = 1  # It may be a slide show, whose targets would never be confirmed.
    state[abi.IS_CUT] = is_cut
    if is_cut:
        state[abi.SHIFT_X] = state[abi.SHIFT_Y] = state[abi.CONTINUITY_COUNT] = 0
        return 1

    for i in range(len(tracks)):
        tracks[i, t.X] += state[abi.SHIFT_X]
        tracks[i, t.Y] += state[abi.SHIFT_Y]
        _build_shortlist(state, tracks[i], boxes, grid, links, shortlists[i])
    state[abi.SHIFT_X] /= step_count
    state[abi.SHIFT_Y] /= step_count
    assign_greedily(shortlists[: len(tracks)], links[OWNER])
    for i in range(len(tracks)):
        box = int(shortlists[i, 0, 1])
        tracks[i, t.BOX_INDEX] = box
        if box != t.NONE:
            priorities[box] = get_priority(state, tracks[i], math.sqrt(boxes[box, 2] * boxes[box, 3]))
        elif t.is_confirmed(tracks[i]):
            mark_merged_tracks(state, tracks, tracks[i], boxes, grid, links)
    return 0
