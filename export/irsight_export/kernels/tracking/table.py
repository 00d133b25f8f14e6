"""The track table's columns, and the measurements that the tracking kernels share.

A track is one row of float64, which holds ids and times exactly for years. The tracking kernels are scalar
code: there are few tracks, and each takes its own branches.
"""

import math

from irsight.native.tracking_abi import CONTINUITY_COUNT, IS_STILL, MIN_CONTINUITY_COUNT
from irsight_export.kernels.abi import F32_1, F64_1, inline

# Motion: centre, velocity relative to the scene in pixels per frame, size, and one covariance for both axes.
X, Y, VX, VY, WIDTH, HEIGHT, VAR_POSITION, COVARIANCE, VAR_VELOCITY = range(9)
# Life cycle: TRACK_ID is 0 until the track is reported, and CONFIRMATION_ORDER until it is confirmed.
TRACK_ID, CONFIRMATION_ORDER, HIT_COUNT, MISS_COUNT, DETECTION_TIME, REPORT_TIME, RANK = range(9, 16)
# Evidence: LOG_ODDS is accumulated; FINDER_LOG_ODDS is the finder's output just after the last classification.
LOG_ODDS, FINDER_LOG_ODDS, SCORE, IS_CONVERGED = range(16, 20)
CLASSIFICATION_COUNT, CLASSIFICATION_TIME, CLASSIFICATION_SIZE = range(20, 23)
# This frame: the index of the track's box or NONE, and whether that box may contain another track's target.
BOX_INDEX, IS_MERGED = 23, 24

NONE = -1
UNKNOWN_LOG_ODDS = 99.0
CONFIRMATION_HITS = 3
COAST_TIMEOUT_S = 0.11
"""How long a track is still reported after its last box."""


@inline
def is_continuous(state: F64_1) -> bool:
    """If not, no box is suppressed, skipped or smoothed, and the tracker only assigns ids."""
    return state[IS_STILL] == 0 or state[CONTINUITY_COUNT] >= MIN_CONTINUITY_COUNT


@inline
def is_confirmed(track: F64_1) -> bool:
    return track[CONFIRMATION_ORDER] > 0


@inline
def compute_size(track: F64_1) -> float:
    return math.sqrt(track[WIDTH] * track[HEIGHT])


@inline
def compute_measurement_variance(track: F64_1) -> float:
    """Return the variance of a box's centre about the target's."""
    return (1.0 + 0.06 * (track[WIDTH] + track[HEIGHT])) ** 2


@inline
def compute_size_mismatch(track: F64_1, box: F32_1) -> float:
    """Return 0 for equal sizes and about 0.2 for double. Two pixels are added because tiny boxes are coarse."""
    width_error = (box[2] - track[WIDTH]) / (box[2] + track[WIDTH] + 4.0)
    height_error = (box[3] - track[HEIGHT]) / (box[3] + track[HEIGHT] + 4.0)
    return width_error * width_error + height_error * height_error
