"""A perceptron with one hidden layer, on the square roots of the features."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.utils import check_random_state

from irsight_export.datasets.splits import generate_splits
from irsight_export.heads.calibrated import CalibratedHead, count_calibration_folds, fit_calibration
from irsight_export.heads.onnx_export import Graph
from irsight_export.utils.distances import compute_signed_root, standardise_columns
from irsight_export.utils.progress import show_progress

_BATCH_SIZE = 128
_CHUNK_SIZE = 4096
"""The number of samples copied and perturbed at once."""
_MIN_STEP_COUNT = 200


class Perceptron(CalibratedHead):
    """`noise` is added to the standardised inputs in training, and `penalty` is scikit-learn's `alpha`.

    The weights are averaged over the last half of the epochs, so no validation set is needed for early stopping.
    """

    def __init__(
        self,
        hidden: int = 64,
        *,
        epochs: int = 30,
        noise: float = 0.7,
        penalty: float = 0.03,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.noise = noise
        self.penalty = penalty
        self.random_state = random_state

    def _fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> None:
        random = check_random_state(self.random_state)
        inputs = compute_signed_root(features)
        means, gains = standardise_columns(inputs, equalisation=0.7)
        scores, validation_labels = np.empty((0, len(self.classes_))), labels[:0]
        for train, test in generate_splits(labels, groups, min(2, count_calibration_folds(len(labels)))):
            scores = np.vstack(
                [
                    scores,
                    _compute_forward_pass(inputs[test], *self._fit_layers(inputs, labels, train, random)),
                ]
            )
            validation_labels = np.append(validation_labels, labels[test])
        (slope,) = fit_calibration(lambda slope: slope * scores, validation_labels, [1.0])
        hidden_weights, hidden_biases, output_weights, output_biases = self._fit_layers(
            inputs, labels, np.arange(len(labels)), random
        )
        hidden_weights = hidden_weights * gains[:, None]
        self.layers_ = (
            hidden_weights,
            hidden_biases - means @ hidden_weights,
            slope * output_weights,
            slope * output_biases,
        )

    def _fit_layers(
        self, inputs: np.ndarray, labels: np.ndarray, rows: np.ndarray, random: np.random.RandomState
    ) -> list[np.ndarray]:
        generator, classes = np.random.default_rng(random.randint(2**31)), np.arange(len(self.classes_))
        # A small set is repeated, to reach the minimum step count.
        rows = np.tile(rows, -(-_MIN_STEP_COUNT * _BATCH_SIZE // (self.epochs * len(rows))))
        network = MLPClassifier(
            (self.hidden,),
            alpha=self.penalty,
            batch_size=min(_BATCH_SIZE, len(rows)),
            learning_rate_init=2e-3,
            shuffle=False,
            random_state=random,
        )
        # Generating noise for every chunk would take longer than the training step.
        noise_rows = self.noise * generator.standard_normal(
            (2 * min(len(rows), _CHUNK_SIZE), inputs.shape[1]), "f"
        )
        snapshots = []
        for epoch in show_progress(range(self.epochs), "Training the head"):
            for chunk in np.array_split(generator.permutation(rows), -(-len(rows) // _CHUNK_SIZE)):
                start = generator.integers(len(noise_rows) - len(chunk))
                network.partial_fit(
                    inputs[chunk] + noise_rows[start : start + len(chunk)], labels[chunk], classes=classes
                )
                _flush_denormals(network)
            if epoch >= self.epochs // 2:
                pairs = zip(network.coefs_, network.intercepts_, strict=True)
                snapshots.append([values.copy() for pair in pairs for values in pair])
        layers = [np.mean(values, axis=0, dtype=float) for values in zip(*snapshots, strict=True)]
        if len(classes) == 2:  # scikit-learn then has one output, the log odds
            layers[2:] = [values * [-0.5, 0.5] for values in layers[2:]]
        return layers

    def _compute_logits(self, features: np.ndarray) -> np.ndarray:
        return _compute_forward_pass(compute_signed_root(features), *self.layers_)

    def write_graph(self, graph: Graph, features: str) -> str:
        """Add the nodes for `predict_proba`; see `onnx_export`."""
        hidden = graph.add("Gemm", graph.add_signed_root(features, self.is_signed_), *self.layers_[:2])
        return graph.add("Softmax", graph.add("Gemm", graph.add("Relu", hidden), *self.layers_[2:]), axis=1)


def _compute_forward_pass(inputs: np.ndarray, *layers: np.ndarray) -> np.ndarray:
    return np.maximum(inputs @ layers[0] + layers[1], 0) @ layers[2] + layers[3]


def _flush_denormals(network: MLPClassifier) -> None:
    """An inactive unit's weights decay to denormal values, on which arithmetic is many times slower."""
    for weights in network.coefs_:
        weights[np.abs(weights) < 1e-9] = 0
