"""Tracking metrics: IDF1 (Ristani et al., 2016), id switches and class accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irsight.core.boxes import compute_iou
from irsight.native import kernels
from irsight_export.datasets.labelled import LabelledFrame, MotRows
from irsight_export.evaluation.matching import IGNORED, Comparison, Detections, FrameBoxes, concatenate_column

_MIN_DISTRACTOR_IOU = 0.5 - np.finfo(float).eps


@dataclass(frozen=True, slots=True)
class TrackingMetrics:
    """The field names are keys of `evaluate --json`."""

    tracks: int
    """The number of labelled tracks."""
    idf1: float
    """As TrackEval computes it for MOTChallenge data, with all classes as one."""
    idf1_by_centre: float
    """With matching by centre, over the completely labelled frames."""
    id_switches: int
    tracks_found: int
    """The number of labelled tracks with at least one match."""
    class_accuracy: float
    """The fraction of labelled tracks of whose matches most have the right class."""


def _number_tracks(frames: Sequence[LabelledFrame], track_ids: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate each frame's ids, renumbered from 0 so that sequences share none. An id of -1 is kept."""
    sequences = np.unique([frame.sequence for frame in frames], return_inverse=True)[1]
    ids = concatenate_column(track_ids)
    keys = np.repeat(sequences, [len(each) for each in track_ids]) * (ids.max(initial=0) + 2) + ids
    return np.where(ids < 0, -1, np.unique(keys, return_inverse=True)[1])


def _get_track_ids(detections: Detections) -> np.ndarray:
    return np.full(len(detections.scores), -1) if detections.tracks is None else detections.tracks


def _find_matching_pairs(detections: FrameBoxes, targets: FrameBoxes, by_centre: bool) -> np.ndarray:
    """Return the (detection index, target index) rows that share a frame and satisfy the match criterion."""
    starts = np.searchsorted(targets.frame_indices, detections.frame_indices)
    counts = np.searchsorted(targets.frame_indices, detections.frame_indices, "right") - starts
    detection_indices = np.repeat(np.arange(len(detections)), counts)
    target_indices = (
        np.arange(len(detection_indices)) - (np.cumsum(counts) - counts - starts)[detection_indices]
    )
    pairs = np.stack([detection_indices, target_indices], axis=1)
    is_match = np.empty(len(pairs), np.uint8)
    kernels.mark_matching_pairs(detections.boxes, targets.boxes, pairs, by_centre, is_match)
    return pairs[is_match == 1]


def _count_identity_matches(detection_tracks: np.ndarray, target_tracks: np.ndarray) -> int:
    """Return IDTP: the most matching pairs that a one-to-one assignment of tracks explains."""
    from scipy.sparse import coo_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(target_tracks):
        return 0
    counts = coo_array((np.ones(len(target_tracks)), (target_tracks, detection_tracks))).tocsr()
    # Extra columns of negligible weight let a labelled track remain unassigned.
    weights = hstack([counts, eye_array(counts.shape[0]) * 1e-9], format="csr")
    return round(weights[min_weight_full_bipartite_matching(weights, maximize=True)].sum())


def _get_mot_rows(frame: LabelledFrame) -> MotRows:
    """For a frame from another format, ignored regions stand for distractors."""
    if frame.mot_rows is not None:
        return frame.mot_rows
    tracks = concatenate_column([np.asarray(frame.tracks), np.full(len(frame.ignore), -1)])
    return MotRows(np.vstack([frame.boxes, frame.ignore]), tracks, np.arange(len(tracks)) >= len(frame.boxes))


def _remove_distractor_matches(detections: Detections, rows: MotRows) -> Detections:
    """Apply TrackEval's preprocessing: remove the detections that the optimal assignment gives to distractors."""
    from scipy.optimize import linear_sum_assignment

    if not rows.is_distractor.any():
        return detections
    ious = compute_iou(rows.boxes, detections.boxes)
    ious[ious < _MIN_DISTRACTOR_IOU] = 0
    row_indices, detection_indices = linear_sum_assignment(-ious)
    is_removed = rows.is_distractor[row_indices] & (ious[row_indices, detection_indices] > 0)
    return detections[np.delete(np.arange(len(detections.boxes)), detection_indices[is_removed])]


def _compute_idf1(frames: Sequence[LabelledFrame], detections: Sequence[Detections]) -> float:
    all_rows = [_get_mot_rows(frame) for frame in frames]
    # A MOTChallenge result file cannot hold a box without a track id.
    scored = [
        _remove_distractor_matches(each[_get_track_ids(each) >= 0], rows)
        for each, rows in zip(detections, all_rows, strict=True)
    ]
    detection_tracks = _number_tracks(frames, [_get_track_ids(each) for each in scored])
    target_tracks = _number_tracks(frames, [rows.tracks[rows.tracks >= 0] for rows in all_rows])
    pairs = _find_matching_pairs(
        FrameBoxes.from_frames([each.boxes for each in scored]),
        FrameBoxes.from_frames([rows.boxes[rows.tracks >= 0] for rows in all_rows]),
        by_centre=False,
    )
    match_count = _count_identity_matches(detection_tracks[pairs[:, 0]], target_tracks[pairs[:, 1]])
    return 2 * match_count / max(len(detection_tracks) + len(target_tracks), 1)


def compute_tracking_metrics(
    frames: Sequence[LabelledFrame], detections: Sequence[Detections]
) -> TrackingMetrics | None:
    """Score the frames that have labelled tracks, which must be in order. Return None if they have no target."""
    indices = [index for index, frame in enumerate(frames) if frame.tracks is not None]
    frames, detections = [frames[index] for index in indices], [detections[index] for index in indices]
    comparison = Comparison(frames, detections)
    if not len(comparison.targets):
        return None
    target_tracks = _number_tracks(
        comparison.frames, [np.asarray(frame.tracks) for frame in comparison.frames]
    )
    detection_tracks = _number_tracks(
        comparison.frames, list(map(_get_track_ids, comparison.frame_detections))
    )
    matches = comparison.match_any_class()

    pairs = _find_matching_pairs(comparison.detections, comparison.targets, by_centre=True)
    pairs = pairs[detection_tracks[pairs[:, 0]] >= 0]
    is_scored = matches != IGNORED
    is_scored[pairs[:, 0]] = True
    match_count = _count_identity_matches(detection_tracks[pairs[:, 0]], target_tracks[pairs[:, 1]])

    matched = np.flatnonzero(matches >= 0)
    matched = matched[np.argsort(target_tracks[matches[matched]], kind="stable")]
    matched_tracks, track_count = target_tracks[matches[matched]], int(target_tracks.max()) + 1
    has_right_class = comparison.labels[matched] == comparison.target_labels[matches[matched]]
    class_votes = np.bincount(matched_tracks, np.where(has_right_class, 1, -1), track_count)
    has_id = detection_tracks[matched] >= 0
    is_switch = (np.diff(matched_tracks[has_id]) == 0) & (np.diff(detection_tracks[matched][has_id]) != 0)
    return TrackingMetrics(
        tracks=track_count,
        idf1=_compute_idf1(frames, detections),
        idf1_by_centre=2 * match_count / (len(target_tracks) + int(is_scored.sum())),
        id_switches=int(is_switch.sum()),
        tracks_found=len(np.unique(matched_tracks)),
        class_accuracy=float(np.mean(class_votes > 0)),
    )
