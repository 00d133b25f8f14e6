"""Training of the track-history classifier from clips with labelled track ids."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from irsight.imaging.normalisation import IntensityNormaliser
from irsight.native import kernels
from irsight.native.tracking_abi import CLASS_VOTES, HISTORY
from irsight.tracking.history import FEATURE_COUNT, HistoryClassifier
from irsight_export.datasets.labelled import LabelledFrame, load_images

log = logging.getLogger(__name__)

MIN_SEQUENCES_PER_CLASS = 6
MIN_ERROR_REDUCTION = 0.3
"""The fraction of a constant guess's errors that the classifier must remove in cross-validation."""
_SAMPLE_INTERVAL = 30
_FOLD_COUNT = 5
_FEATURE_SCALE = 0.5
"""The features' standard deviation, which sets the strength of the default L2 penalty."""


def extract_features(
    frames: Sequence[LabelledFrame], normaliser: IntensityNormaliser
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features (n, FEATURE_COUNT), labels and sequence names of samples along each track."""
    rng, samples, frame_counts = np.random.default_rng(0), [], Counter[tuple[str, int]]()
    histories: dict[tuple[str, int], np.ndarray] = defaultdict(lambda: np.zeros(CLASS_VOTES - HISTORY))
    frames = [frame for frame in frames if frame.tracks is not None and len(frame.boxes)]
    for frame, image in zip(frames, load_images(frames), strict=True):
        normalised = normaliser.apply(image)
        # A detector's boxes jitter, whereas labels are often interpolated.
        boxes = frame.boxes + rng.normal(0, 0.5, frame.boxes.shape).astype(np.float32)
        for box, label, track in zip(boxes, frame.labels, np.asarray(frame.tracks), strict=True):
            key, features = (frame.sequence, track), np.empty(FEATURE_COUNT)
            kernels.update_history(normalised, box, histories[key], features)
            frame_counts[key] += 1
            if frame_counts[key] % _SAMPLE_INTERVAL == 0:
                samples.append((features, label, frame.sequence))
    features, labels, sequences = (np.array([sample[k] for sample in samples]) for k in range(3))
    return features, labels, sequences


def fit_history_classifier(
    frames: Sequence[LabelledFrame], class_count: int, normaliser: IntensityNormaliser
) -> HistoryClassifier | None:
    """Return a classifier, or None if there are too few clips or it fails cross-validation by clip."""
    if class_count < 2 or len({f.sequence for f in frames if f.tracks is not None}) < MIN_SEQUENCES_PER_CLASS:
        return None
    features, labels, sequences = extract_features(frames, normaliser)
    if any(len(set(sequences[labels == label])) < MIN_SEQUENCES_PER_CLASS for label in range(class_count)):
        return None
    mean, scale = features.mean(axis=0), _FEATURE_SCALE / (features.std(axis=0) + 1e-6)
    features, regression = (features - mean) * scale, LogisticRegression(class_weight="balanced")
    predictions = cross_val_predict(
        regression, features, labels, groups=sequences, cv=GroupKFold(_FOLD_COUNT)
    )
    recall = np.mean([np.mean(predictions[labels == label] == label) for label in range(class_count)])
    log.info("track history alone: mean recall %.2f, cross-validated by clip", recall)
    if 1 - recall > (1 - MIN_ERROR_REDUCTION) * (1 - 1 / class_count):
        return None
    coefficients = regression.fit(features, labels).coef_ * scale
    weights = np.column_stack([coefficients, regression.intercept_ - coefficients @ mean])
    return HistoryClassifier(np.vstack([-weights / 2, weights / 2]) if class_count == 2 else weights)
