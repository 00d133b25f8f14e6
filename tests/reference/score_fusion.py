import numpy as np
from scipy.special import expit

EPSILON = 1e-4


def fuse_scores(weights, class_indices, log_odds, prior, recognised, transitions=None):
    """Return one candidate's class probabilities. `recognised` is None if it was not classified."""
    class_count = len(prior) if transitions is None else transitions.shape[1]
    if recognised is None or (transitions is not None and not transitions[prior.argmax()].any()):
        padded = np.pad(prior, (0, class_count - len(prior)))
        return expit(weights.finder_only_gain * log_odds + weights.finder_only_offset) * padded
    by_class = np.array([recognised[class_indices == index].sum() for index in range(class_count)])
    target = by_class.sum() + EPSILON
    odds = target / (recognised[class_indices < 0].sum() + EPSILON)
    if transitions is None:
        classes = (by_class + EPSILON) ** weights.recogniser_class * (prior + EPSILON) ** weights.finder_class
    else:
        is_known = np.isin(np.arange(class_count), class_indices)
        classes = np.where(is_known, (by_class + EPSILON) / target, 1) * (prior @ transitions)
    fused = weights.finder * log_odds + weights.recogniser * np.log(odds) + weights.offset
    return expit(fused) * classes / classes.sum()
