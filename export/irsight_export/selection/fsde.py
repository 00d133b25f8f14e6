"""FSDE: feature selection by differential evolution, with a fitness that includes computation time.

Khushaba, Al-Ani and Al-Jumaily, "Feature subset selection using differential evolution and a statistical
repair mechanism", 2011. Departures from the paper:

- a generation's trials are all created, then all evaluated;
- the error is `fitness.SubsetError`, which is continuous;
- it searches a shortlist from `rank_features`, since 5,000 trials explore too little of 4,608 bins to beat a
  random selection. `shortlist=None` searches all bins, as the authors do;
- with `costs`, the fitness is error x time ^ `cost_weight`. Time falls only when every bin of a radius, group or
  region is dropped, which single mutations never achieve, so those units are eliminated before the evolution.
"""

from typing import Any, Protocol

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.selection.evolution import evolve_subset
from irsight_export.selection.fitness import SubsetError, compute_neighbour_error
from irsight_export.selection.ranking import rank_features
from irsight_export.utils.progress import map_in_parallel

MAX_SAMPLES = 3000
_MAX_ELIMINATION_SAMPLES = 1200
_MIN_POOL_RATIO = 2
"""The candidate bins must outnumber the requested bins by this factor, or selection has little to gain."""


class BinCosts(Protocol):
    """The computation time of a descriptor's bins, such as `pattern_costs.PatternCosts`."""

    def estimate_time(self, bins: np.ndarray) -> float:
        """Return the relative time to compute the bin indices `bins`."""

    def list_removals(self, bins: np.ndarray) -> list[np.ndarray]:
        """Return the subsets of `bins` that each omit one unit of work."""


class Fsde(SelectorMixin, BaseEstimator):
    """Keeps `count` columns, or all if there are no more, from a shortlist `shortlist` times as long.

    With `costs`, units of work are removed until the time is at most `max_time_fraction` of that for all columns,
    and then while the fitness improves. After fitting, `bins_` holds the selected columns and `errors_` each
    generation's minimum error.
    """

    def __init__(
        self,
        count: int = 576,
        *,
        population: int = 50,
        generations: int = 100,
        elites: int = 5,
        shortlist: float | None = 1.25,
        costs: BinCosts | None = None,
        cost_weight: float = 0.03,
        max_time_fraction: float = 0.46,
        random_state: Any = None,
    ) -> None:
        self.count = count
        self.population = population
        self.generations = generations
        self.elites = elites
        self.shortlist = shortlist
        self.costs = costs
        self.cost_weight = cost_weight
        self.max_time_fraction = max_time_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: np.ndarray | None = None) -> "Fsde":
        """Select columns of the (n, d) features `X`. `groups` are as in `datasets.splits`."""
        X, y = validate_data(self, X, y, dtype=np.float32)
        if min(self.count, self.population, self.elites) < 1:
            raise ValueError(
                f"count, population and elites must be positive, got {self.count}, {self.population}, {self.elites}"
            )
        random = check_random_state(self.random_state)
        rows = sample_balanced_rows(y, MAX_SAMPLES, random)
        X, y, folds = X[rows], y[rows], assign_folds(y, groups)[rows]
        pool = np.arange(X.shape[1])
        self.errors_: list[float] = []
        if len(pool) > self.count:
            if self.costs is not None:
                rows = sample_balanced_rows(y, _MAX_ELIMINATION_SAMPLES, random)
                pool = self._eliminate_units(self.costs, X[rows], y[rows], folds[rows])
            if self.shortlist is not None:
                shortlist_length = max(self.count, round(self.shortlist * self.count))
                pool = pool[rank_features(X[:, pool], y, shortlist_length)[:shortlist_length]]
        if len(pool) > self.count:
            compute_errors = SubsetError(X[:, pool], y, folds)
            mask, self.errors_ = evolve_subset(
                compute_errors, len(pool), self.count, self.population, self.generations, self.elites, random
            )
            pool = pool[mask]
        self.bins_ = np.sort(pool).astype(np.int32)
        return self

    def _eliminate_units(
        self, costs: BinCosts, X: np.ndarray, y: np.ndarray, folds: np.ndarray
    ) -> np.ndarray:
        """Return the columns that remain after greedy backward elimination of units of work."""
        ranks = np.argsort(rank_features(X, y, _MIN_POOL_RATIO * self.count))

        def evaluate_pool(pool: np.ndarray) -> tuple[float, float]:
            bins = pool[np.argsort(ranks[pool])[: self.count]]
            time = costs.estimate_time(bins)
            # One extra error stops chance differences on a small or easy set from deciding.
            return (compute_neighbour_error(X[:, bins], y, folds) + 1 / len(y)) * time**self.cost_weight, time

        pool = np.arange(X.shape[1])
        max_time, (fitness, time) = self.max_time_fraction * costs.estimate_time(pool), evaluate_pool(pool)
        while pools := [
            subset for subset in costs.list_removals(pool) if len(subset) >= _MIN_POOL_RATIO * self.count
        ]:
            results = map_in_parallel(evaluate_pool, pools, "Weighing costs")
            best = min(range(len(pools)), key=results.__getitem__)
            if time <= max_time and results[best][0] >= fitness:
                break
            pool, (fitness, time) = pools[best], results[best]
        return pool

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.bins_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
