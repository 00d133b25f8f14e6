"""Fit the score fusion weights and the thresholds on validation samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from irsight.classification.classifier import Classifier
from irsight.classification.recogniser import classify_boxes
from irsight.finders.base import Finder
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight.model.score_fusion import MAX_FINDER_THRESHOLD, ScoreFusion, Thresholds, Weights
from irsight_export.evaluation.detection_metrics import Curve
from irsight_export.evaluation.matching import IGNORED, match_centres
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.proposals import Proposer

MIN_SCENE_FRAMES = 12
MIN_TARGETS = 12
"""A scene with fewer validation frames or targets than these keeps the default thresholds."""
_PRIOR_WEIGHTS = np.array([1.0, 0.0, 0.8, 0.3, 0.0, 1.0, 0.5])
"""The fields of `Weights`. Regularisation pulls the fit towards them."""
_WEIGHT_BOUNDS = ((0.2, 4), (-8, 8), (0.1, 4), (0, 3), (-8, 8), (0, 3), (0.05, 3))


@dataclass(frozen=True, eq=False)
class StageOutputs:
    """The outputs of the finder and the recogniser for one sample."""

    sample: Sample
    candidates: Candidates
    recogniser_outputs: np.ndarray
    """float32 (candidates, recogniser classes); empty without a recogniser."""
    labels: np.ndarray
    """The true class of each candidate, FALSE_ALARM or IGNORED."""

    def compute_probabilities(self, fusion: ScoreFusion, use_recogniser: bool = True) -> np.ndarray:
        """Return the fused (candidates, classes) probabilities."""
        classified = np.arange(len(self.recogniser_outputs) * use_recogniser)
        return fusion.probabilities(self.candidates, classified, self.recogniser_outputs)


def run_stages(
    samples: Iterable[Sample], finder: Finder, recogniser: Classifier | None, fusion: ScoreFusion
) -> list[StageOutputs]:
    """Run the finder on each sample, and the recogniser on every candidate."""
    results, proposer = [], Proposer(finder)
    for sample in samples:
        candidates, matches = proposer.propose(sample)
        outputs = np.zeros((0, 0), np.float32)
        if recogniser:
            outputs = classify_boxes(
                recogniser, fusion.crop_settings, Pyramid(sample.image), candidates.boxes
            )
        labels = matches.copy()
        labels[matches >= 0] = sample.target_labels[matches[matches >= 0]]
        results.append(StageOutputs(sample, candidates, outputs, labels))
    return results


def calibrate_fusion(
    fusion: ScoreFusion, outputs: Sequence[StageOutputs], scenes: Sequence[str | None]
) -> ScoreFusion:
    """Return `fusion` with fitted weights and thresholds. `scenes` holds each sample's scene label or None."""
    fusion = replace(fusion, weights=_fit_weights(fusion, outputs))
    scene_thresholds = {}
    for scene in sorted(set(filter(None, scenes))):
        group = [output for output, label in zip(outputs, scenes, strict=True) if label == scene]
        if len(group) >= MIN_SCENE_FRAMES and _count_targets(group) >= MIN_TARGETS:
            scene_thresholds[scene] = _fit_thresholds(fusion, group)
    return replace(fusion, default=_fit_thresholds(fusion, outputs), scenes=scene_thresholds)


def compute_f1(recall: float, false_alarms_per_frame: float, frame_count: int, target_count: int) -> float:
    """Return the harmonic mean of recall and precision."""
    return 2 * recall / (1 + recall + false_alarms_per_frame * frame_count / max(target_count, 1))


def _count_targets(outputs: Sequence[StageOutputs]) -> int:
    return sum(len(output.sample.target_boxes) for output in outputs)


def _fit_weights(fusion: ScoreFusion, outputs: Sequence[StageOutputs]) -> Weights:
    """Maximise the likelihood under the runtime's fusion, with the recogniser and without it."""
    non_empty = [output for output in outputs if len(output.candidates)]
    if not non_empty:
        return fusion.weights
    parts = [output.candidates for output in non_empty]
    candidates = Candidates(
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.log_odds for part in parts]),
        None if parts[0].classes is None else np.concatenate([part.classes for part in parts]),
    )
    labels = np.concatenate([output.labels for output in non_empty])
    recogniser_outputs = np.concatenate([output.recogniser_outputs for output in non_empty])
    joined = StageOutputs(non_empty[0].sample, candidates, recogniser_outputs, labels)
    is_hit, is_counted = labels >= 0, labels != IGNORED

    def compute_loss(values: np.ndarray) -> float:
        trial = replace(fusion, weights=Weights(*values), keep_confident=False)
        loss = 3 * np.sum((values - _PRIOR_WEIGHTS) ** 2)
        for use_recogniser in (False, True):
            probabilities = joined.compute_probabilities(trial, use_recogniser).astype(np.float64)
            scores = probabilities.sum(axis=1)
            loss -= np.log(np.abs(np.where(is_hit, scores, 1 - scores))[is_counted] + 1e-5).sum()
        return loss - np.log(probabilities[is_hit, labels[is_hit]] / scores[is_hit] + 1e-5).sum()

    result = minimize(
        compute_loss, _PRIOR_WEIGHTS, method="L-BFGS-B", bounds=_WEIGHT_BOUNDS, options={"eps": 1e-3}
    )
    return Weights(*result.x.tolist())


def _fit_thresholds(fusion: ScoreFusion, outputs: Sequence[StageOutputs]) -> Thresholds:
    """Return the median of the scores with nearly the best F1, and a finder threshold that rarely precludes it."""
    scores = [output.compute_probabilities(fusion).sum(axis=1) for output in outputs]
    matches = [
        match_centres(
            each.candidates.boxes, score, each.sample.target_boxes, each.sample.boxes[each.sample.ignored]
        )
        for each, score in zip(outputs, scores, strict=True)
    ]
    curve = Curve.from_matches(scores, matches, _count_targets(outputs))
    trials = np.linspace(0.2, 0.5 if fusion.keep_confident else 0.9, 36)
    f1 = np.array(
        [compute_f1(*curve.get_rates(trial), curve.frame_count, curve.target_count) for trial in trials]
    )
    threshold = float(np.median(trials[f1 >= f1.max() - 0.01]))
    log_odds = np.concatenate([each.candidates.log_odds for each in outputs])[
        np.concatenate(scores) >= threshold
    ]
    if len(log_odds) < MIN_TARGETS:
        return Thresholds(score=threshold)
    return Thresholds(min(float(np.quantile(log_odds, 0.01)) - 1, MAX_FINDER_THRESHOLD - 1), threshold)
