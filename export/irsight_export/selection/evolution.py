"""FSDE's search: differential evolution over subsets of fixed size, with statistical repair of duplicates."""

from collections.abc import Callable

import numpy as np

from irsight_export.utils.progress import show_progress


def evolve_subset(
    compute_errors: Callable[[np.ndarray], np.ndarray],
    feature_count: int,
    subset_size: int,
    population_size: int,
    generation_count: int,
    elite_count: int,
    random: np.random.RandomState,
) -> tuple[np.ndarray, list[float]]:
    """Return the best subset as a boolean (feature_count,) mask, and each generation's minimum error.

    `compute_errors` maps boolean (population_size, feature_count) masks to one error each.
    """
    members = np.array(
        [random.permutation(feature_count)[:subset_size] for _ in range(population_size)], float
    )
    masks = _create_masks(members, feature_count)
    errors, previous_factors, min_errors = compute_errors(masks), None, []
    rank_probabilities = np.arange(population_size, 0, -1) / (population_size * (population_size + 1) / 2)
    for _ in show_progress(range(generation_count), "Selecting bins"):
        ranked = members[errors.argsort(kind="stable")]
        offsets = random.randint(1, max(population_size, 2), population_size)
        others = members[(np.arange(population_size) + offsets) % population_size]
        elites = ranked[random.randint(min(elite_count, population_size), size=population_size)]
        mates = ranked[random.choice(population_size, population_size, p=rank_probabilities)]
        # The authors index features from 1, which keeps the divisor positive.
        mutants = members + 0.5 * (elites - others) / (elites + others + 2)
        trials = np.where(random.random_sample(members.shape) < 0.5, mutants, mates)
        is_out_of_range = (trials < 0) | (trials > feature_count - 1)
        trials[is_out_of_range] = random.randint(feature_count, size=np.count_nonzero(is_out_of_range))

        factors = compute_distribution_factors(masks, errors, subset_size)
        previous_factors = factors if previous_factors is None else previous_factors
        repair_duplicates(trials, (factors - previous_factors) * factors + previous_factors, random)
        previous_factors = factors

        trial_masks = _create_masks(trials, feature_count)
        trial_errors = compute_errors(trial_masks)
        accepted = trial_errors <= errors
        members[accepted], masks[accepted] = trials[accepted], trial_masks[accepted]
        errors[accepted] = trial_errors[accepted]
        min_errors.append(float(errors.min()))
    return masks[errors.argmin()], min_errors


def compute_distribution_factors(masks: np.ndarray, errors: np.ndarray, subset_size: int) -> np.ndarray:
    """Return a factor up to 1 for each feature: high if low-error members contain it, or few members do."""
    low_error_counts, counts = masks[errors < errors.mean()].sum(axis=0), masks.sum(axis=0)
    exploration = (1 - subset_size / masks.shape[1]) * (1 - counts / counts.max())
    factors = (
        1
        + low_error_counts / np.maximum(counts, 1)
        + 1.55 * low_error_counts / max(low_error_counts.max(), 1)
    )
    factors += exploration
    return factors / factors.max()


def repair_duplicates(trials: np.ndarray, factors: np.ndarray, random: np.random.RandomState) -> None:
    """Replace each trial's repeated features, in place, by unused ones drawn in proportion to `factors`."""
    weights = np.maximum(factors - 0.5 * random.random_sample(len(factors)) * (1 - factors), 1e-6)
    for trial in trials:
        present, first_positions = np.unique(np.rint(trial).astype(int), return_index=True)
        is_duplicate = np.ones(len(trial), bool)
        is_duplicate[first_positions] = False
        # The smallest exponential keys are a weighted sample without replacement.
        keys = random.standard_exponential(len(factors)) / weights
        keys[present] = np.inf
        duplicate_count = len(trial) - len(present)
        trial[is_duplicate] = keys.argpartition(duplicate_count)[:duplicate_count]


def _create_masks(members: np.ndarray, feature_count: int) -> np.ndarray:
    masks = np.zeros((len(members), feature_count), bool)
    np.put_along_axis(masks, np.rint(members).astype(int), True, axis=1)
    return masks
