"""Derive the score fusion between a base model's finder and a new chip classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from irsight.classification.classifier import UNKNOWN, Classifier
from irsight.model import Model
from irsight.model.score_fusion import MAX_FINDER_THRESHOLD, ScoreFusion, Thresholds, Weights
from irsight_export.datasets.class_names import get_class_indices, is_background

MIN_CANDIDATE_SCORE = 0.1
"""Weaker candidates are many, and seldom promoted to targets, so they are not worth the recogniser's time."""
_WEIGHT_RANGE = (0.2, 1.5)
_WEIGHT_SHRINKAGE = 0.35
"""The marked chips over-represent the finder's errors, so a weight fitted to them is too high for other frames."""


def get_finder_classes(model: Model) -> tuple[str, ...]:
    """Return the classes that the finder itself distinguishes; none for the contrast finder."""
    return model.classes[: getattr(model.finder, "class_count", 0)]


def get_finder_weights(model: Model) -> Weights:
    """Return the weights whose `finder_only_gain` and `finder_only_offset` calibrate the finder's log-odds."""
    return Weights() if model.decision is None or model.decision.keep_confident else model.decision.weights


def convert_score_to_log_odds(model: Model, score: float) -> float:
    """Return the finder's log-odds for a candidate that `model` reports with `score`, without a recogniser."""
    weights = get_finder_weights(model)
    return (
        float(logit(np.clip(score, 5e-4, 1 - 5e-4)) - weights.finder_only_offset) / weights.finder_only_gain
    )


def get_min_log_odds(model: Model) -> float:
    """Return the finder's log-odds from which a site recogniser classifies candidates."""
    return float(np.clip(convert_score_to_log_odds(model, MIN_CANDIDATE_SCORE), -100, MAX_FINDER_THRESHOLD))


def create_fusion(
    base: Model,
    chip_classes: Sequence[str],
    labels: np.ndarray,
    finder_labels: Sequence[str | None],
    weight: float = 1.0,
) -> ScoreFusion:
    """Return the fusion of the finder of `base` with a classifier of `chip_classes`.

    `labels` index `chip_classes` for each training chip, and `finder_labels` hold the class that `base` reported
    for it, or None. The recogniser's log-likelihood ratio, times `weight`, is added to the finder's log-odds.
    """
    assert base.decision is not None
    finder_classes, counts = get_finder_classes(base), np.bincount(labels, minlength=len(chip_classes))
    is_target = np.array([not is_background(name) for name in chip_classes])
    indices = get_class_indices(chip_classes, finder_classes)
    new_classes = [
        name
        for name, index in zip(chip_classes, indices, strict=True)
        if index < 0 and not is_background(name)
    ]
    # A candidate that the recogniser has no time for needs a class, which the contrast finder does not give.
    needs_unknown = not finder_classes and len(new_classes) > 1
    classes = tuple(dict.fromkeys([*finder_classes, *new_classes, *[UNKNOWN] * needs_unknown]))
    class_indices = np.where(is_target, get_class_indices(chip_classes, classes), -1).astype(np.int32)

    previous = get_finder_weights(base)
    # A classifier that has seen no background says nothing about whether there is a target.
    weight = 0.0 if is_target.all() else weight
    prior_log_odds = np.log(counts[is_target].sum() / counts[~is_target].sum()) if weight else 0.0
    weights = replace(
        previous,
        finder=previous.finder_only_gain,
        recogniser=weight,
        offset=float(previous.finder_only_offset - weight * prior_log_odds),
        finder_class=1.0,
        recogniser_class=1.0,
    )
    transitions = None
    if finder_classes:
        finder_indices = get_class_indices([label or "" for label in finder_labels], finder_classes)
        transitions = _estimate_transitions(
            np.array(finder_indices), class_indices[labels], len(finder_classes), len(classes)
        )

    return ScoreFusion(
        classes,
        weights,
        class_indices,
        default=Thresholds(get_min_log_odds(base), base.decision.default.score),
        class_transitions=transitions,
    )


def fit_recogniser_weight(
    finder_log_odds: np.ndarray, target_probabilities: np.ndarray, is_target: np.ndarray
) -> float:
    """Return the `weight` for `create_fusion`, from the recogniser's out-of-fold probabilities of a target.

    It is a logistic regression in which the calibrated `finder_log_odds` have a fixed coefficient of 1.
    """
    signs, log_odds = np.where(is_target, 1, -1), logit(np.clip(target_probabilities, 1e-4, 1 - 1e-4))

    def compute_loss(parameters: np.ndarray) -> float:
        return float(
            np.logaddexp(0, -signs * (finder_log_odds + parameters[0] * log_odds + parameters[1])).sum()
        )

    weight = minimize(compute_loss, [1.0, 0.0], bounds=[(0, 4), (-10, 10)]).x[0]
    return float(np.clip(_WEIGHT_SHRINKAGE * weight, *_WEIGHT_RANGE))


def attach_recogniser(
    base: Model, recogniser: Classifier, fusion: ScoreFusion | None, metadata: dict[str, str]
) -> Model:
    """Return `base` with this recogniser, without the validation metrics that it invalidates."""
    about = {stage: entries for stage, entries in base.about.items() if stage != "chips"}
    if "detector" in about:
        about["detector"] = {key: value for key, value in about["detector"].items() if key != "held_out"}
    return replace(base, recogniser=recogniser, decision=fusion, about=about | {"chips": metadata})


def _estimate_transitions(
    finder_indices: np.ndarray, true_indices: np.ndarray, finder_class_count: int, class_count: int
) -> np.ndarray:
    """Return P(class | finder class) / P(class), with zero rows for the finder classes without chips.

    In `finder_indices`, -1 is an unknown class. In `true_indices` it is background.
    """
    is_finder_class = (true_indices >= 0) & (true_indices < finder_class_count)
    finder_indices = np.where((finder_indices < 0) & is_finder_class, true_indices, finder_indices)
    is_known, is_target = finder_indices >= 0, true_indices >= 0
    is_covered = np.isin(np.arange(finder_class_count), finder_indices) | ~is_known.any()
    counts = np.eye(finder_class_count, class_count)
    np.add.at(counts, (finder_indices[is_known & is_target], true_indices[is_known & is_target]), 1)
    # Chips of a new class without a finder class are spread over the covered finder classes.
    counts += np.bincount(true_indices[is_target & ~is_known], minlength=class_count) / is_covered.sum()
    priors = np.bincount(true_indices[is_target], minlength=class_count) / is_target.sum()
    transitions = counts / counts.sum(axis=1, keepdims=True) / np.where(priors > 0, priors, 1)
    return (transitions * is_covered[:, None]).astype(np.float32)
