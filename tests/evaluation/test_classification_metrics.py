import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from irsight_export.evaluation.classification_metrics import compute_classification_metrics


@pytest.mark.parametrize("class_count", [2, 5])
def test_metrics_equal_scikit_learn(class_count):
    random = np.random.default_rng(class_count)
    labels = random.integers(class_count, size=300)
    one_hot = np.eye(class_count)[labels]
    probabilities = np.round(random.dirichlet(np.ones(class_count), 300) + 0.3 * one_hot, 1)
    predictions = probabilities.argmax(axis=1)
    metrics = compute_classification_metrics(probabilities, labels, "abcde"[:class_count])
    assert metrics["accuracy"] == sklearn_metrics.accuracy_score(labels, predictions)
    assert metrics["mean_recall"] == pytest.approx(
        sklearn_metrics.balanced_accuracy_score(labels, predictions)
    )
    assert metrics["f1"] == pytest.approx(sklearn_metrics.f1_score(labels, predictions, average="macro"))
    assert metrics["auc"] == pytest.approx(sklearn_metrics.roc_auc_score(one_hot, probabilities))
    assert metrics["confusion"] == sklearn_metrics.confusion_matrix(labels, predictions).tolist()


def test_single_class_has_no_auc():
    metrics = compute_classification_metrics(np.array([[0.2, 0.8], [0.6, 0.4]]), np.array([1, 1]), ["a", "b"])
    assert (metrics["accuracy"], metrics["auc"], list(metrics["by_class"])) == (0.5, None, ["b"])
