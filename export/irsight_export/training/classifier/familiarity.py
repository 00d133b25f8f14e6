"""Fit the head that estimates whether a frame resembles a scene classifier's training data.

It is the minimum of two tests on pooled HOG+LCM features. The distance to the nearest prototype is selective
when the training frames come from few sites. For varied training frames it accepts almost anything, so the
frame must also have one of their viewpoints, according to the `auto` model's classifier.
"""

import numpy as np

from irsight.classification.classifier import MIN_FAMILIARITY
from irsight.native.onnx_session import OnnxSession
from irsight_export.datasets.splits import generate_splits
from irsight_export.heads.multi_kernel import find_cluster_centres
from irsight_export.heads.onnx_export import Graph
from irsight_export.utils.distances import compute_signed_root, compute_squared_distances, standardise_columns

DEFAULT_DISTANCE_MARGIN = 1.5
_PROTOTYPE_COUNT = 32
_OUTLIER_FRACTION = 0.01
"""The fraction of the training frames that may lie beyond each threshold before its margin is applied."""
_MIN_VIEWPOINT_FRACTION = 0.02
"""A viewpoint belongs to the training data if it is the most probable for this fraction of the frames."""
_DISTANCE_EXPONENT = 8.0
"""Familiarity is 1 / (1 + (squared distance / threshold) ^ exponent)."""


def fit_familiarity_head(
    features: np.ndarray,
    groups: np.ndarray,
    viewpoint_head: OnnxSession | None,
    *,
    distance_margin: float = DEFAULT_DISTANCE_MARGIN,
    seed: int = 0,
) -> OnnxSession:
    """Return a `Classifier.familiarity_head` for the training frames' pooled HOG+LCM `features`.

    `groups` are as in `datasets.splits`. The distance threshold is `distance_margin` times the 99th percentile
    of the out-of-fold squared distances. `viewpoint_head=None` omits the viewpoint test.
    """
    graph = Graph()
    familiarity = _add_distance_test(graph, features, groups, distance_margin, seed)
    if viewpoint_head is not None:
        familiarity = graph.add("Min", familiarity, _add_viewpoint_test(graph, features, viewpoint_head))
    return OnnxSession(graph.serialize_model(features.shape[1], familiarity, 1))


def _add_distance_test(
    graph: Graph, features: np.ndarray, groups: np.ndarray, margin: float, seed: int
) -> str:
    samples, labels = compute_signed_root(features), np.zeros(len(features), int)
    means, gains = standardise_columns(samples, equalisation=0.7)
    distances = [
        compute_squared_distances(
            samples[validation], find_cluster_centres(samples[training], _PROTOTYPE_COUNT, seed)
        ).min(axis=1)
        # With a single group, consecutive frames are the only available folds.
        for training, validation in list(generate_splits(labels, groups)) or generate_splits(labels, None)
    ]
    # The lower bound covers training frames that are all identical.
    threshold = max(margin * float(np.quantile(np.concatenate(distances), 1 - _OUTLIER_FRACTION)), 1.0)
    rows = graph.add(
        "Mul", graph.add("Sub", graph.add_signed_root("features", is_signed=False), means), gains
    )
    prototypes = find_cluster_centres(samples, _PROTOTYPE_COUNT, seed)
    nearest = graph.add("ReduceMin", graph.add_squared_distances(rows, prototypes), [1])
    ratio = graph.add("Div", graph.add("Relu", nearest), threshold)
    return graph.add("Reciprocal", graph.add("Add", graph.add("Pow", ratio, _DISTANCE_EXPONENT), 1.0))


def _add_viewpoint_test(graph: Graph, features: np.ndarray, viewpoint_head: OnnxSession) -> str:
    probabilities = viewpoint_head(features)
    counts = np.bincount(probabilities.argmax(axis=1), minlength=viewpoint_head.outputs)
    is_present = counts >= _MIN_VIEWPOINT_FRACTION * len(features)
    threshold = min(float(np.quantile(probabilities @ is_present, _OUTLIER_FRACTION)), MIN_FAMILIARITY)
    weights = is_present[:, None] * (MIN_FAMILIARITY / max(threshold, 0.05))
    return graph.add("MatMul", graph.add_model(viewpoint_head.graph, "features"), weights)
