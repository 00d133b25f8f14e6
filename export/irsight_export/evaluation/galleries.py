"""Selection of a detector's worst errors of each kind, and their thumbnails."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irsight.core.boxes import compute_centres, compute_iou
from irsight.imaging.normalisation import IntensityNormaliser
from irsight_export.datasets.labelled import read_frames
from irsight_export.evaluation.detector import DetectorEvaluation
from irsight_export.evaluation.error_analysis import LOOSELY_BOXED, MISCLASSIFIED, MISSED, ErrorAnalysis
from irsight_export.evaluation.matching import Comparison, FrameBoxes, compute_centre_offsets

MAX_EXAMPLE_COUNT = 12
THUMBNAIL_SIZE = 192
_MAX_FALSE_ALARM_GALLERIES = 8
_MIN_CROP_SIZE = 48
_CLIP_INTERVAL_S = 2
_TRACK_CONFIRMATION_FRAMES = 2
# BGR: sky blue and orange from the Okabe-Ito palette.
_LABEL_COLOUR, _DETECTION_COLOUR = (233, 180, 86), (0, 159, 230)


@dataclass(frozen=True, eq=False)
class Example:
    """One error."""

    frame_index: int
    """An index into the comparison's frames."""
    box: np.ndarray
    caption: str


@dataclass(frozen=True, eq=False)
class Gallery:
    """The worst errors of one kind."""

    title: str
    description: str
    error_count: int
    examples: list[Example]


def _select_diverse(comparison: Comparison, boxes: FrameBoxes, order: np.ndarray) -> list[int]:
    """Return the first indices of `order`: one per still or clip interval, from each sequence in turn."""
    seen_intervals, sequence_counts, ranked = set(), Counter[str](), []
    for rank, index in enumerate(order.tolist()):
        frame = comparison.frames[boxes.frame_indices[index]]
        interval = frame.sequence, frame.index if frame.time is None else frame.time // _CLIP_INTERVAL_S
        if interval not in seen_intervals:
            seen_intervals.add(interval)
            ranked.append((sequence_counts[frame.sequence], rank))
            sequence_counts[frame.sequence] += 1
    return order[sorted(rank for _, rank in sorted(ranked)[:MAX_EXAMPLE_COUNT])].tolist()


def _find_track_starts(comparison: Comparison) -> np.ndarray:
    """Return whether each target is among the first of its track, which a tracker needs for confirmation."""
    counts, is_start = Counter[tuple[str, int]](), []
    for frame in comparison.frames:
        for track in [-1] * len(frame.boxes) if frame.tracks is None else frame.tracks.tolist():
            counts[frame.sequence, track] += 1
            is_start.append(counts[frame.sequence, track] <= _TRACK_CONFIRMATION_FRAMES)
    return np.array(is_start, bool)


def _create_target_galleries(evaluation: DetectorEvaluation) -> list[Gallery]:
    analysis, all_scores = evaluation.reported, evaluation.all_scores
    comparison, targets = analysis.comparison, analysis.comparison.targets
    matches, best_scores = all_scores.match_any_class(), np.zeros(len(targets))
    best_scores[matches[matches >= 0]] = all_scores.scores[matches >= 0]
    missed, misclassified, loose = (
        np.flatnonzero(analysis.outcomes == outcome) for outcome in (MISSED, MISCLASSIFIED, LOOSELY_BOXED)
    )
    is_start = _find_track_starts(comparison) & evaluation.figures["tracked"]
    missed = missed[
        np.lexsort((-targets.boxes[missed, 2:].prod(axis=1), best_scores[missed], is_start[missed]))
    ]
    misclassified = misclassified[
        np.argsort(-comparison.scores[analysis.detection_indices[misclassified]], kind="stable")
    ]
    ious = np.zeros(len(targets))
    for index in loose:
        detected = comparison.detections.boxes[analysis.detection_indices[index], None]
        ious[index] = compute_iou(targets.boxes[index, None], detected).item()

    def describe(index: int) -> str:
        name, detection = analysis.classes[comparison.target_labels[index]], analysis.detection_indices[index]
        if analysis.outcomes[index] == MISSED:
            return f"{name}, " + (
                f"scored {best_scores[index]:.2f}" if best_scores[index] else "no candidate"
            )
        if analysis.outcomes[index] == LOOSELY_BOXED:
            return f"{name}, IoU {ious[index]:.2f}"
        reported_name = analysis.get_class_name(comparison.labels[detection])
        return f"{name} as {reported_name} {comparison.scores[detection]:.2f}"

    return [
        Gallery(
            title,
            description,
            len(order),
            [
                Example(targets.frame_indices[index], targets.boxes[index], describe(index))
                for index in _select_diverse(comparison, targets, order)
            ],
        )
        for title, description, order in (
            ("Missed", "No detection on the label. Lowest scores first, then the largest.", missed),
            ("Misclassified", "Found, but as another class. Highest scores first.", misclassified),
            (
                "Loosely boxed",
                "Found with the right class, below IoU 0.5. Lowest IoU first.",
                loose[np.argsort(ious[loose])],
            ),
        )
    ]


def _create_false_alarm_gallery(analysis: ErrorAnalysis, label: int) -> Gallery:
    comparison, detections = analysis.comparison, analysis.comparison.detections
    indices = analysis.false_alarms[comparison.labels[analysis.false_alarms] == label]
    order = indices[np.argsort(-comparison.scores[indices], kind="stable")]
    examples = []
    for index in _select_diverse(comparison, detections, order):
        frame_index = detections.frame_indices[index]
        is_duplicate = compute_centre_offsets(
            detections.boxes[index, None], comparison.frames[frame_index].boxes
        )[0].any()
        caption = f"score {comparison.scores[index]:.2f}" + ", duplicate" * bool(is_duplicate)
        examples.append(Example(frame_index, detections.boxes[index], caption))
    description = "Highest scores first. Some may be targets without a label."
    return Gallery(f"False alarms: {analysis.get_class_name(label)}", description, len(indices), examples)


def create_galleries(evaluation: DetectorEvaluation) -> list[Gallery]:
    """Return the missed, misclassified and loosely boxed targets, then the false alarms of each class."""
    analysis = evaluation.reported
    label_counts = Counter(analysis.comparison.labels[analysis.false_alarms].tolist())
    return _create_target_galleries(evaluation) + [
        _create_false_alarm_gallery(analysis, label)
        for label, _ in label_counts.most_common(_MAX_FALSE_ALARM_GALLERIES)
    ]


def encode_thumbnail(image: np.ndarray) -> bytes:
    """Return `image` as a square PNG of `THUMBNAIL_SIZE` pixels, padded with white."""
    padding = [(0, max(THUMBNAIL_SIZE - side, 0)) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
    return cv2.imencode(".png", np.pad(image, padding, constant_values=255))[1].tobytes()


def scale_to_thumbnail(image: np.ndarray) -> np.ndarray:
    """Resize `image` so that its longer side is `THUMBNAIL_SIZE`. Enlarged pixels stay distinct."""
    scale = THUMBNAIL_SIZE / max(image.shape)
    size = [max(round(side * scale), 1) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT if scale >= 1 else cv2.INTER_AREA)


def _draw_example(
    image: np.ndarray, box: np.ndarray, labels: np.ndarray, detections: np.ndarray
) -> np.ndarray:
    size = np.minimum(int(max(3 * box[2:].max(), _MIN_CROP_SIZE)), image.shape[::-1])
    origin = np.clip(compute_centres(box[None])[0] - size / 2, 0, image.shape[::-1] - size).astype(int)
    crop = image[origin[1] : origin[1] + size[1], origin[0] : origin[0] + size[0]]
    thumbnail, scale = cv2.cvtColor(scale_to_thumbnail(crop), cv2.COLOR_GRAY2BGR), THUMBNAIL_SIZE / size.max()
    # The margins keep coincident boxes apart.
    for boxes, colour, margin in ((labels, _LABEL_COLOUR, 1), (detections, _DETECTION_COLOUR, 3)):
        for each in boxes:
            start, end = (
                (each[:2] - origin) * scale - margin,
                (each[:2] + each[2:] - origin) * scale + margin - 1,
            )
            corners = np.rint([start, end]).astype(int).tolist()
            cv2.rectangle(thumbnail, corners[0], corners[1], colour, 2 if np.allclose(each, box) else 1)
    return thumbnail


def draw_examples(
    examples: Sequence[Example], evaluation: DetectorEvaluation, normaliser: IntensityNormaliser
) -> dict[Example, tuple[bytes, str]]:
    """Return each example's PNG thumbnail of the normalised frame, and its caption with the file name."""
    comparison = evaluation.reported.comparison
    frame_indices = sorted({example.frame_index for example in examples})
    frames = [comparison.frames[index] for index in frame_indices]
    thumbnails = {}
    for index, frame, decoded in zip(
        frame_indices, frames, read_frames(frames, evaluation.source_options), strict=True
    ):
        image = normaliser.apply(decoded.image)
        for example in (example for example in examples if example.frame_index == index):
            thumbnail = _draw_example(
                image, example.box, frame.boxes, comparison.frame_detections[index].boxes
            )
            thumbnails[example] = encode_thumbnail(thumbnail), f"{example.caption}: {Path(frame.name).name}"
    return thumbnails
