"""The nearest neighbour under chi-square, as in Wu et al. (2015), found through a shortlist.

The squared distance between square roots is within a factor of two of chi-square, and their leading principal
components preserve most of it. A small matrix product therefore selects a shortlist, and exact distances are
computed only for that. A class's probability is a negative power of the distance to its nearest member.
"""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.extmath import randomized_svd

from irsight_export.datasets.splits import assign_folds, sample_balanced_rows
from irsight_export.heads.calibrated import CalibratedHead, fit_calibration
from irsight_export.heads.onnx_export import Graph
from irsight_export.utils.distances import CHI_SQUARE_EPSILON, compute_chi_square_terms, compute_signed_root

_MAX_CALIBRATION_SAMPLES = 2000
_BATCH_SIZE = 32


class ChiSquareNeighbour(CalibratedHead):
    """The gallery is the training set, reduced to `max_gallery` rows by subsampling the largest classes."""

    def __init__(
        self,
        shortlist: int = 24,
        *,
        components: int = 128,
        max_gallery: int = 20_000,
        random_state: Any = None,
    ) -> None:
        self.shortlist = shortlist
        self.components = components
        self.max_gallery = max_gallery
        self.random_state = random_state

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        random = check_random_state(self.random_state)
        rows = sample_balanced_rows(labels, self.max_gallery, random)
        self.gallery_, self.labels_, folds = features[rows], labels[rows], assign_folds(labels, groups)[rows]
        roots = compute_signed_root(self.gallery_)
        self.centre_ = roots.mean(axis=0)
        roots -= self.centre_
        component_count = min(self.components, *roots.shape)
        self.axes_ = randomized_svd(roots, component_count, n_iter=2, random_state=random)[2].T
        projected = roots @ self.axes_
        self.projected_ = np.ascontiguousarray(projected.T)
        self.offsets_ = -0.5 * np.square(projected).sum(axis=1)
        # Bounds the logit of an exact match.
        self.distance_floor_ = 1e-3 * float(np.square(roots).sum(axis=1).mean()) + 1e-12

        validation_rows = np.flatnonzero(folds >= 0)
        validation_rows = np.sort(random.permutation(validation_rows)[:_MAX_CALIBRATION_SAMPLES])
        nearest, furthest = self._search_gallery(
            self.gallery_[validation_rows], folds[validation_rows], folds
        )
        self.power_, self.extrapolation_ = fit_calibration(
            lambda power, extrapolation: _convert_distances_to_logits(
                nearest, furthest, power, extrapolation
            ),
            self.labels_[validation_rows],
            [10.0, 0.2],
        )

    def _compute_similarity(self, queries: np.ndarray) -> np.ndarray:
        return (compute_signed_root(queries) - self.centre_) @ self.axes_ @ self.projected_ + self.offsets_

    def _search_gallery(
        self, queries: np.ndarray, folds: np.ndarray | None = None, gallery_folds: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the distance to query_rows class (infinite if not shortlisted), and the shortlist's maximum."""
        count = min(self.shortlist, len(self.gallery_))
        nearest, furthest = np.full((len(queries), len(self.classes_)), np.inf), np.empty((len(queries), 1))
        for batch in gen_batches(len(queries), _BATCH_SIZE) if len(queries) else ():
            similarity = self._compute_similarity(queries[batch])
            if folds is not None:
                similarity[folds[batch, None] == gallery_folds] = -np.inf
            shortlisted = np.argpartition(similarity, -count, axis=1)[:, -count:]
            distances = (
                compute_chi_square_terms(queries[batch, None], self.gallery_[shortlisted]).sum(axis=2)
                + self.distance_floor_
            )
            is_allowed = np.isfinite(np.take_along_axis(similarity, shortlisted, axis=1))
            query_rows = np.arange(len(shortlisted))[:, None]
            np.minimum.at(
                nearest[batch],
                (query_rows, self.labels_[shortlisted]),
                np.where(is_allowed, distances, np.inf),
            )
            furthest[batch, 0] = distances.max(axis=1, where=is_allowed, initial=self.distance_floor_)
        return nearest, furthest

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        return _convert_distances_to_logits(*self._search_gallery(features), self.power_, self.extrapolation_)

    def find_stable_rows(self, probes: np.ndarray) -> np.ndarray:
        """Return a mask of the rows whose shortlist cannot be changed by rounding errors."""
        if len(self.gallery_) <= self.shortlist:
            return np.ones(len(probes), bool)
        ordered = np.sort(self._compute_similarity(probes), axis=1)
        differences = ordered[:, -self.shortlist] - ordered[:, -self.shortlist - 1]
        return differences > 1e-5 * (np.abs(ordered[:, -1]) + np.abs(self.offsets_).mean())

    def write_graph(self, graph: Graph, features: str) -> str:
        """Add the nodes for `predict_proba`; see `onnx_export`."""
        add = graph.add
        centred = add("Sub", graph.add_signed_root(features, self.is_signed_), self.centre_)
        similarity = add("Gemm", add("MatMul", centred, self.axes_), self.projected_, self.offsets_)
        count = min(self.shortlist, len(self.gallery_))
        _, shortlisted = graph.add_many("TopK", 2, similarity, [count], axis=1, sorted=0)

        members = add("Gather", self.gallery_, shortlisted)
        query = add("Unsqueeze", features if self.is_signed_ else add("Relu", features), [1])
        differences = add("Sub", members, query)
        magnitudes = [add("Abs", operand) if self.is_signed_ else operand for operand in (members, query)]
        terms = add(
            "Div",
            add("Mul", differences, differences),
            add("Add", magnitudes[0], add("Add", magnitudes[1], CHI_SQUARE_EPSILON)),
        )
        distances = add("Add", add("ReduceSum", terms, [2]), self.distance_floor_)

        unlisted_distance = add("Mul", add("ReduceMax", distances, [1]), 1 + self.extrapolation_)
        is_class_member = add(
            "Equal", add("Gather", self.labels_[:, None], shortlisted), np.arange(len(self.classes_))
        )
        nearest = add(
            "ReduceMin", add("Where", is_class_member, distances, unlisted_distance), [1], keepdims=0
        )
        return add("Softmax", add("Mul", add("Log", nearest), -self.power_), axis=1)


def _convert_distances_to_logits(
    nearest: np.ndarray, furthest: np.ndarray, power: float, extrapolation: float
) -> np.ndarray:
    """A class outside the shortlist is assigned (1 + `extrapolation`) times the shortlist's maximum distance."""
    return -power * np.log(np.minimum(nearest, (1 + extrapolation) * furthest))
