"""A track's accumulated evidence, and when the recogniser should classify it again."""

import math

import numpy as np

from irsight.native import tracking_abi as abi
from irsight_export.kernels.abi import F32_1, F32_2, F64_1, F64_2, I32_2, inline
from irsight_export.kernels.tracking import table as t
from irsight_export.kernels.tracking.grid import OWNER
from irsight_export.kernels.tracking.motion import compute_prediction_error

CLASSIFICATION_INTERVAL_S = 1.0
MAX_SIZE_RATIO = 1.3
MAX_CLASSIFICATIONS = 12
"""After this many, even an ambiguous track counts as converged."""
RISE_WEIGHT, FALL_WEIGHT = 0.3, 0.12
"""The weight of one frame in the accumulated log-odds, which fall slowly because real targets flicker."""
LOW_LOG_ODDS, SIGNIFICANT_CHANGE = -2.0, 2.5
"""In log-odds: a box too weak to be classified, and a change that suggests a different object."""
MAX_VIDEO_CHANGE = 0.15
"""Still images that differ by less than this may be consecutive video frames."""


@inline
def compute_logit(probability: float) -> float:
    probability = min(max(probability, 1e-7), 1 - 1e-7)
    return math.log(probability / (1 - probability))


@inline
def _clip_log_odds(log_odds: float) -> float:
    """Variation beyond these limits carries no information."""
    return min(max(log_odds, -4.0), 4.0)


@inline
def compute_probability(row: F32_1) -> float:
    total = 0.0
    for value in row:
        total += value
    return min(total, 1.0)


@inline
def get_argmax(votes: np.ndarray) -> int:
    best = 0
    for i in range(1, len(votes)):
        if votes[i] > votes[best]:
            best = i
    return best


@inline
def get_priority(state: F64_1, track: F64_1, box_size: float) -> int:
    if track[t.CLASSIFICATION_COUNT] == 0 or not t.is_continuous(state):
        return abi.PRIORITY_NORMAL
    # Single boxes jitter, so average with the track's size. Two pixels are added because tiny boxes are coarse.
    growth = (0.5 * (t.compute_size(track) + box_size) + 2) / (track[t.CLASSIFICATION_SIZE] + 2)
    if (
        state[abi.CLOCK] - track[t.CLASSIFICATION_TIME] >= CLASSIFICATION_INTERVAL_S - 1e-6
        or max(growth, 1 / growth) > MAX_SIZE_RATIO
    ):
        track[t.IS_CONVERGED] = 0
        return abi.PRIORITY_OVERDUE
    if track[t.MISS_COUNT] >= 3:
        track[t.IS_CONVERGED] = 0
    return abi.PRIORITY_SKIP if track[t.IS_CONVERGED] else abi.PRIORITY_NORMAL


@inline
def is_outlier(track: F64_1, box: F32_1, row: F32_1, is_classified: bool) -> bool:
    """Clutter that would capture a track during a miss has a far lower score and a large prediction error."""
    if compute_prediction_error(track, box) < 2 or track[t.HIT_COUNT] < t.CONFIRMATION_HITS:
        return False
    is_skipped = (
        not is_classified
        and track[t.CLASSIFICATION_COUNT] > 0
        and track[t.FINDER_LOG_ODDS] != t.UNKNOWN_LOG_ODDS
    )
    return (
        compute_logit(compute_probability(row))
        < _clip_log_odds(track[t.FINDER_LOG_ODDS if is_skipped else t.LOG_ODDS]) - 1.5 * SIGNIFICANT_CHANGE
    )


@inline
def accumulate_evidence(
    state: F64_1, track: F64_1, row: F32_1, is_classified: bool, min_log_odds: float
) -> None:
    """Add one frame's evidence. The finder's output does not dilute the recogniser's."""
    evidence = compute_logit(compute_probability(row))
    if not is_classified and track[t.CLASSIFICATION_COUNT] > 0:
        if not track[t.IS_CONVERGED] and evidence < LOW_LOG_ODDS:
            track[t.LOG_ODDS] += FALL_WEIGHT * (evidence - track[t.LOG_ODDS])
        elif track[t.FINDER_LOG_ODDS] == t.UNKNOWN_LOG_ODDS:
            track[t.FINDER_LOG_ODDS] = evidence
        elif abs(_clip_log_odds(evidence) - _clip_log_odds(track[t.FINDER_LOG_ODDS])) > SIGNIFICANT_CHANGE:
            track[t.IS_CONVERGED] = 0  # it may be another object at the same position
        return
    votes = track[abi.CLASS_VOTES :]
    if is_classified and track[t.CLASSIFICATION_COUNT] == 0:
        for i in range(len(votes)):
            votes[i] = 0
    count = track[t.CLASSIFICATION_COUNT] if is_classified else track[t.HIT_COUNT]
    # A classification after an interval has more weight, since it represents the skipped frames.
    interval = min(state[abi.CLOCK] - track[t.CLASSIFICATION_TIME], 0.35) if is_classified else 0.0
    innovation = evidence - track[t.LOG_ODDS]
    weight = max(1 / (count + 1), RISE_WEIGHT if innovation > 0 else FALL_WEIGHT, interval)
    track[t.LOG_ODDS] += weight * innovation
    if not track[t.IS_MERGED] or count == 0:
        for i in range(len(votes)):
            votes[i] = 0.99 * votes[i] + row[i]
    if is_classified:
        track[t.CLASSIFICATION_COUNT] += 1
        track[t.CLASSIFICATION_TIME], track[t.CLASSIFICATION_SIZE] = state[abi.CLOCK], t.compute_size(track)
        track[t.FINDER_LOG_ODDS] = t.UNKNOWN_LOG_ODDS
        vote_sum = 0.0
        for vote in votes:
            vote_sum += vote
        margin = track[t.LOG_ODDS] - min_log_odds
        has_clear_class = (
            votes[get_argmax(votes)] > 0.8 * vote_sum or track[t.CLASSIFICATION_COUNT] >= MAX_CLASSIFICATIONS
        )
        agrees = (evidence >= min_log_odds) == (margin >= 0)
        is_confident = abs(margin) > 1 or track[t.CLASSIFICATION_COUNT] >= MAX_CLASSIFICATIONS
        track[t.IS_CONVERGED] = (
            agrees
            and is_confident
            and (track[t.CLASSIFICATION_COUNT] >= 3 and has_clear_class if margin >= 0 else count >= 1)
        )


@inline
def count_continuous_stills(
    state: F64_1, boxes: F32_2, probabilities: F32_2, threshold: float, tracks: F64_2, links: I32_2
) -> float:
    """Return the new continuity count, which rises while stills barely change and their targets persist."""
    count = state[abi.CONTINUITY_COUNT]
    if not state[abi.IS_STILL] or state[abi.IS_CUT]:
        return count
    continued_count, new_count = 0, 0
    for i in range(len(probabilities)):
        if compute_probability(probabilities[i]) >= threshold:
            owner = links[OWNER, i]
            if (
                owner != t.NONE
                and tracks[owner, t.MISS_COUNT] == 0
                and compute_prediction_error(tracks[owner], boxes[i]) < 4
            ):
                continued_count += 1
            else:
                new_count += 1
    if state[abi.IMAGE_CHANGE] > 2 * MAX_VIDEO_CHANGE or new_count > continued_count:
        return max(count - 3, 0.0)
    if state[abi.IMAGE_CHANGE] < MAX_VIDEO_CHANGE and continued_count > 4 * new_count:
        return min(count + 1, 2.0 * abi.MIN_CONTINUITY_COUNT)
    return max(count - 1, 0.0) if count < abi.MIN_CONTINUITY_COUNT else count
