"""Kernel of `irsight.model.score_fusion`."""

import numpy as np

from irsight_export.kernels.abi import F32_1, F32_2, I32_1, I64_1, inline, kernel

EPSILON = 1e-4
"""Added to every probability, which bounds each stage's log-odds."""
MAX_LOG_ODDS_INCREASE = 1.0
"""The most that the recogniser adds to the finder's log-odds under `keep_confident`."""
# Indices into `settings`: the fields of `Weights`, the index of `unknown` or -1, and `keep_confident`.
FINDER_ONLY_GAIN, FINDER_ONLY_OFFSET, FINDER, RECOGNISER, OFFSET = range(5)
FINDER_CLASS, RECOGNISER_CLASS, UNKNOWN_INDEX, KEEP_CONFIDENT = range(5, 9)


@inline
def _scale_row(row: F32_1, log_odds: float) -> None:
    """Scale `row` so that its sum is the probability with these log-odds."""
    total = 0.0
    for c in range(len(row)):
        total += row[c]
    factor = 1.0 / ((1.0 + np.exp(-log_odds)) * total)
    for c in range(len(row)):
        row[c] *= factor


@inline
def _is_covered(prior: F32_1, class_transitions: F32_2) -> bool:
    """Return whether the most probable class in `prior` has a non-zero row in `class_transitions`."""
    best = 0
    for f in range(len(prior)):
        if prior[f] > prior[best]:
            best = f
    total = 0.0
    for c in range(class_transitions.shape[1]):
        total += class_transitions[best, c]
    return total > 0


@inline
def _apply_transitions(
    prior: F32_1, class_transitions: F32_2, class_indices: I32_1, target: float, row: F32_1
) -> None:
    """Multiply the recogniser's class probabilities in `row` by the finder's, mapped to the output classes."""
    for c in range(len(row)):
        likelihood, mapped = 1.0, EPSILON * EPSILON
        for r in range(len(class_indices)):
            if class_indices[r] == c:
                likelihood = row[c] / target
        for f in range(len(prior)):
            mapped += prior[f] * class_transitions[f, c]
        row[c] = likelihood * mapped


@kernel
def fuse_scores(
    log_odds: F32_1,
    prior: F32_2,
    examined: I64_1,
    recognised: F32_2,
    class_indices: I32_1,
    class_transitions: F32_2,
    settings: F32_1,
    result: F32_2,
) -> None:
    """`prior` holds the finder's class probabilities. It and `class_transitions` may have no rows."""
    candidate_count, class_count = result.shape
    unknown, keep_confident = np.int64(settings[UNKNOWN_INDEX]), settings[KEEP_CONFIDENT] > 0
    for i in range(candidate_count):
        for c in range(class_count):
            if len(prior):
                result[i, c] = prior[i, c] if c < prior.shape[1] else 0.0
            else:
                result[i, c] = unknown < 0 or c == unknown
        calibrated = settings[FINDER_ONLY_GAIN] * log_odds[i] + settings[FINDER_ONLY_OFFSET]
        _scale_row(result[i], log_odds[i] if keep_confident else calibrated)
    for k in range(len(examined)):
        i = examined[k]
        if len(class_transitions) and not _is_covered(prior[i], class_transitions):
            continue
        row, target, background = result[i], EPSILON, EPSILON
        for c in range(class_count):
            row[c] = EPSILON
        for r in range(len(class_indices)):
            if class_indices[r] < 0:
                background += recognised[k, r]
            else:
                target += recognised[k, r]
                row[class_indices[r]] += recognised[k, r]
        if len(class_transitions):
            _apply_transitions(prior[i], class_transitions, class_indices, target, row)
        else:
            for c in range(class_count):
                evidence = settings[RECOGNISER_CLASS] * np.log(row[c] / target)
                if len(prior):
                    evidence += settings[FINDER_CLASS] * np.log(
                        (prior[i, c] if c < prior.shape[1] else 0.0) + EPSILON
                    )
                row[c] = np.exp(evidence)
        fused = (
            settings[FINDER] * log_odds[i]
            + settings[RECOGNISER] * np.log(target / background)
            + settings[OFFSET]
        )
        if keep_confident:
            fused = min(fused, log_odds[i] + MAX_LOG_ODDS_INCREASE)
            fused = max(fused, log_odds[i] if log_odds[i] >= 0 else 2.0 * log_odds[i])
            if background > target:
                for c in range(class_count):
                    row[c] = c == unknown
        _scale_row(row, fused)
