import numpy as np
import onnx
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.utils import estimator_checks

from irsight.native.onnx_session import OnnxSession
from irsight_export.heads import create_head, linear_svm
from irsight_export.heads.chi_square import ChiSquareNeighbour
from irsight_export.heads.onnx_export import export_head

NAMES = ("chi2-nn", "mlp", "linear-svm", "rbf-svm")


def sample_histograms(count, classes, seed=0, bins=24, draws=60):
    means = np.random.default_rng(0).dirichlet(np.full(bins, 6), classes)
    labels = np.arange(count) % classes
    return (np.random.default_rng(seed).multinomial(draws, means[labels]) / draws).astype(np.float32), labels


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("classes", "offset"), [(2, 0), (5, 0), (4, -0.01)])
def test_onnx_gives_the_estimators_probabilities(name, classes, offset):
    (train, labels), (test, expected) = sample_histograms(150, classes), sample_histograms(100, classes, 1)
    head = create_head(name).fit(train + offset, labels)
    graph = export_head(head, train + offset)
    scores = OnnxSession(graph)(test + offset)
    assert (scores.shape, scores.dtype) == ((100, classes), np.float32)
    assert scores.min() >= 0
    np.testing.assert_allclose(scores.sum(axis=1), 1, 1e-5)
    np.testing.assert_allclose(scores, head.predict_proba(test + offset), atol=2e-3)
    assert np.mean(scores.argmax(axis=1) == expected) > 1 / classes + 0.3
    model = onnx.load_from_string(graph)
    assert model.ir_version <= 10
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 18)]


@pytest.mark.parametrize("name", NAMES)
def test_scores_are_calibrated(name):
    head = create_head(name).fit(*sample_histograms(450, 3, draws=12))
    test, expected = sample_histograms(1500, 3, 1, draws=12)
    scores = head.predict_proba(test)
    accuracy = np.mean(scores.argmax(axis=1) == expected)
    assert 0.45 < accuracy < 0.9
    assert scores.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("name", NAMES)
def test_heads_follow_scikit_learn(name):
    head = create_head(name)
    for check in ("no_attributes_set_in_init", "estimators_unfitted", "classifiers_one_label"):
        getattr(estimator_checks, f"check_{check}")(name, head)
    features, labels = sample_histograms(30, 2)
    names = np.array(["fox", "cat"])[labels]
    first, second = (clone(head).fit(features, names) for _ in range(2))
    assert first.score(features, names) > 0.9
    np.testing.assert_array_equal(first.predict_proba(features), second.predict_proba(features))


@pytest.mark.parametrize("name", NAMES)
def test_one_example_of_each_class_is_enough(name):
    features, labels = sample_histograms(2, 2)
    assert OnnxSession(export_head(create_head(name).fit(features, labels), features))(features).argmax(
        1
    ).tolist() == [0, 1]


def test_export_rejects_a_graph_with_different_scores(monkeypatch):
    features, labels = sample_histograms(60, 3)
    head = create_head("linear-svm").fit(features, labels)
    monkeypatch.setattr(head, "predict_proba", lambda rows: np.full((len(rows), 3), 1 / 3))
    with pytest.raises(RuntimeError, match="ONNX scores differ"):
        export_head(head, features)


def test_the_shortlist_finds_the_chi_square_neighbour():
    (gallery, labels), (queries, _) = (
        sample_histograms(600, 6, draws=300),
        sample_histograms(200, 6, 1, draws=300),
    )
    labels = np.random.default_rng(0).permutation(labels)
    exact = labels[additive_chi2_kernel(queries, gallery).argmax(axis=1)]
    assert np.mean(ChiSquareNeighbour(random_state=0).fit(gallery, labels).predict(queries) == exact) >= 0.995


def test_tied_neighbours_and_empty_bins_export():
    features, labels = sample_histograms(8, 2)
    gallery = np.vstack([features.repeat(40, axis=0), np.zeros((1, 24), np.float32)])
    head = ChiSquareNeighbour(random_state=0).fit(gallery, np.append(labels.repeat(40), 1))
    scores = OnnxSession(export_head(head, gallery))(gallery[::40].copy())
    assert scores.argmax(axis=1).tolist() == [*labels, 1]


def test_a_full_gallery_keeps_the_rare_class():
    head = ChiSquareNeighbour(max_gallery=40, random_state=0).fit(
        sample_histograms(200, 2)[0], np.arange(200) < 10
    )
    assert np.bincount(head.labels_).tolist() == [30, 10]


def test_large_svms_agree_with_exact_ones(monkeypatch):
    training, (test, _) = sample_histograms(600, 3), sample_histograms(300, 3, 1)
    exact = create_head("linear-svm").fit(*training).predict(test)
    monkeypatch.setattr(linear_svm, "_MAX_EXACT_SAMPLES", 10)
    assert np.mean(create_head("linear-svm").fit(*training).predict(test) == exact) > 0.95
