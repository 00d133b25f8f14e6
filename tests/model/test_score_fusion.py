import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight.finders.candidates import Candidates
from irsight.model.score_fusion import MAX_SCENE_THRESHOLD, ScoreFusion, Thresholds, Weights
from tests.reference import score_fusion as reference


def create_candidates(log_odds, classes=None):
    return Candidates(np.zeros((len(log_odds), 4), np.float32), np.array(log_odds, np.float32), classes)


@given(st.integers(0, 999), st.booleans())
def test_fusion_matches_reference(seed, has_transitions):
    random = np.random.default_rng(seed)
    weights, class_indices = Weights(*random.uniform(0.1, 2, 7)), np.array([2, -1, 0, 1, -1], np.int32)
    classes, transitions = ("a", "b", "c"), None
    if has_transitions:
        classes, class_indices = (*classes, "d"), np.array([3, -1, 0, 0, -1], np.int32)
        transitions = (random.uniform(0.1, 2, (3, 4)) * [[1], [0], [1]]).astype(np.float32)
    candidates = create_candidates(random.normal(0, 3, 6), random.dirichlet(np.ones(3), 6).astype(np.float32))
    examined, recognised = np.array([4, 1, 2]), random.dirichlet(np.ones(5), 3).astype(np.float32)
    fusion = ScoreFusion(classes, weights, class_indices, class_transitions=transitions)
    result = ScoreFusion.from_dict(fusion.to_dict()).probabilities(candidates, examined, recognised)
    outputs = dict(zip(examined, recognised, strict=True))
    expected = [
        reference.fuse_scores(weights, class_indices, log_odds, prior, outputs.get(index), transitions)
        for index, (log_odds, prior) in enumerate(zip(candidates.log_odds, candidates.classes, strict=True))
    ]
    assert result == pytest.approx(np.array(expected), abs=1e-5)


def test_transitions_for_another_finder_are_rejected_before_the_kernel():
    fusion = ScoreFusion(("a", "b"), class_transitions=np.ones((2, 2), np.float32))
    assert fusion.accepts_finder(2) and not fusion.accepts_finder(0)
    with pytest.raises(ValueError, match="expected 2 finder classes, got 0"):
        fusion.probabilities(create_candidates([0.0]), np.arange(1), np.ones((1, 1), np.float32))


def test_confident_candidate_is_relabelled_unknown_and_never_discarded():
    fusion = ScoreFusion(
        ("boat", "unknown"), Weights(recogniser=3), np.array([0, -1], np.int32), keep_confident=True
    )
    background = np.array([[0, 1], [0, 1]], np.float32)
    strong, weak = fusion.probabilities(create_candidates([2, -1]), np.arange(2), background)
    assert strong == pytest.approx([0, 1 / (1 + np.exp(-2))])
    assert weak.sum() < 0.2


def test_scene_thresholds_are_limited():
    fusion = ScoreFusion(scenes={"fog": Thresholds(-1, 0.99), "calm": Thresholds(-2, 0.3)})
    assert fusion.thresholds("fog").score == MAX_SCENE_THRESHOLD
    assert fusion.thresholds("calm") == Thresholds(-2, 0.3)
    assert fusion.thresholds(None) == fusion.thresholds("waves") == fusion.default
    with pytest.raises(ValueError):
        Thresholds.from_dict([5.0, 0.5])
