import numpy as np
import onnx
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from irsight.classification.classifier import Classifier
from irsight.native.onnx_session import OnnxSession
from irsight_export.heads import multi_kernel
from irsight_export.heads.onnx_export import export_head
from irsight_export.heads.tradaboost import MkTrAdaBoost, compute_auxiliary_decay
from irsight_export.training.classifier.train import train_classifier
from tests.support.pedestrian_images import create_figure_chips


def sample_blobs(count, classes=2, seed=0, shift=0.0):
    labels = np.arange(count) % classes
    centres = np.random.default_rng(99).normal(size=(classes, 60)) * 0.4
    return centres[labels] + np.random.default_rng(seed).normal(size=(count, 60)) + shift, labels


@parametrize_with_checks([MkTrAdaBoost(rounds=1)])
def test_follows_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_auxiliary_decay_matches_the_paper():
    assert compute_auxiliary_decay(1440, 10) == pytest.approx(0.4533, abs=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_shifted_auxiliary_set_halves_the_errors(classes):
    primary, test = sample_blobs(3 * classes, classes), sample_blobs(600, classes, seed=1)
    without_auxiliary = MkTrAdaBoost(4, random_state=0).fit(*primary)
    with_auxiliary = MkTrAdaBoost(4, random_state=0).fit(
        *primary, auxiliary=sample_blobs(300, classes, seed=2, shift=3)
    )
    assert 1 - with_auxiliary.score(*test) < (1 - without_auxiliary.score(*test)) / 2


def test_mislabelled_auxiliary_samples_lose_their_weight():
    auxiliary, labels = sample_blobs(200, seed=2)
    labels[::9] ^= 1
    weights = (
        MkTrAdaBoost(scarce_count=None, random_state=0)
        .fit(*sample_blobs(40), auxiliary=(auxiliary, labels))
        .sample_weights_
    )
    assert np.median(weights[40:][::9]) < np.median(weights[40:]) / 10
    assert weights[:40].mean() == pytest.approx(1)


def test_boosting_stops_when_a_round_is_no_better_than_chance():
    features = np.random.default_rng(0).normal(size=(60, 5))
    head = MkTrAdaBoost(50, random_state=0).fit(features, np.arange(60) % 2)
    assert len(head.errors_) < 50 and head.errors_.max() < 0.5
    assert abs(head.predict_proba(features) - 0.5).max() < 0.3


@pytest.mark.parametrize("classes", [2, 3])
def test_the_graph_has_one_kernel_row_for_all_rounds(classes):
    head = MkTrAdaBoost(6, random_state=0).fit(
        *sample_blobs(30, classes), auxiliary=sample_blobs(90, classes, seed=2)
    )
    probes = sample_blobs(50, classes, seed=3)[0].astype(np.float32)
    graph = export_head(head, probes)
    assert [node.op_type for node in onnx.load_from_string(graph).graph.node].count("Exp") == 1
    np.testing.assert_allclose(OnnxSession(graph)(probes), head.predict_proba(probes), atol=1e-4)


def test_reduced_set_keeps_the_scores(monkeypatch):
    def fit():
        return MkTrAdaBoost(2, random_state=0).fit(*sample_blobs(100), auxiliary=sample_blobs(700, seed=2))

    reduced, test = fit(), sample_blobs(300, seed=1)[0]
    monkeypatch.setattr(multi_kernel, "_REDUCED_SET_SIZES", ())
    unreduced = fit()
    assert 2 * len(reduced.expansion_.vectors) < len(unreduced.expansion_.vectors)
    np.testing.assert_allclose(reduced.predict_proba(test), unreduced.predict_proba(test), atol=0.1)


def test_one_sample_a_class_and_an_auxiliary_set_of_one_class():
    features, _ = sample_blobs(3, 3)
    auxiliary = sample_blobs(30, 3, seed=2)[0][::3], ["car"] * 10
    head = MkTrAdaBoost(random_state=0).fit(features, ["car", "bird", "dog"], auxiliary=auxiliary)
    assert head.predict(features).tolist() == ["car", "bird", "dog"]


@pytest.mark.parametrize("auxiliary", [(np.zeros((4, 59)), [0, 1, 0, 1]), (np.zeros((2, 60)), [0, 7])])
def test_incompatible_auxiliary_set_is_rejected(auxiliary):
    with pytest.raises(ValueError, match="auxiliary set"):
        MkTrAdaBoost().fit(*sample_blobs(10), auxiliary=auxiliary)


@pytest.mark.parametrize(
    ("features", "head"),
    [("msmf-clbp+hog-fv", "mk-tradaboost"), ("oc-lbp", "mk-tradaboost"), ("msmf-clbp+hog-fv", "chi2-nn")],
)
def test_features_and_heads_combine_freely(features, head):
    (chips, labels), (test, expected) = create_figure_chips(16), create_figure_chips(20, seed=1)
    trained = train_classifier(
        chips,
        labels,
        np.arange(16),
        "ab",
        features=features,
        head=head,
        select=None,
        auxiliary=create_figure_chips(20, 2),
    )
    scores = Classifier.from_dict(trained.to_dict()).probabilities(test)
    assert np.mean(scores.argmax(axis=1) == expected) >= 0.95
