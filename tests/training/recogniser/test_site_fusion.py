from types import SimpleNamespace

import numpy as np
import pytest

from irsight.finders.candidates import Candidates
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight_export.training.recogniser.examples import Example
from irsight_export.training.recogniser.fusion import create_fusion, fit_recogniser_weight
from irsight_export.training.recogniser.mining import select_examples

BASE = Model(finder=SimpleNamespace(class_count=3), decision=ScoreFusion(("person", "vehicle", "animal")))


def fuse_one_candidate_per_class(fusion, recognised):
    """Return the fused probabilities of a person, a vehicle and an animal, each with a finder score of 0.5."""
    classes = np.float32(0.01 + 0.97 * np.eye(3))
    candidates = Candidates(np.zeros((3, 4), np.float32), np.zeros(3, np.float32), classes)
    return fusion.probabilities(candidates, np.arange(3), np.float32([recognised] * 3))


@pytest.mark.parametrize("finder_label", ["person", None])
def test_classes_without_chips_are_unchanged(finder_label):
    fusion = create_fusion(BASE, ("background", "Person"), np.arange(20) % 2, [finder_label] * 20)
    probabilities = fuse_one_candidate_per_class(fusion, [0.99, 0.01])
    assert fusion.classes == BASE.classes
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    assert probabilities.sum(axis=1) == pytest.approx([0.01, 0.5, 0.5], abs=0.01)


def test_new_class_replaces_only_the_finder_class_it_was_marked_on():
    fusion = create_fusion(BASE, ("deer", "person"), np.repeat([0, 1], 10), ["animal"] * 10 + ["person"] * 10)
    probabilities = fuse_one_candidate_per_class(fusion, [0.7, 0.3])
    assert [fusion.classes[index] for index in probabilities.argmax(axis=1)] == ["person", "vehicle", "deer"]
    assert probabilities.sum(axis=1) == pytest.approx(0.5)


def test_unequal_class_counts_do_not_shift_the_scores():
    fusion = create_fusion(BASE, ("background", "person"), np.repeat([0, 1], [90, 10]), ["person"] * 100)
    assert fuse_one_candidate_per_class(fusion, [0.9, 0.1])[0].sum() == pytest.approx(0.5, abs=0.001)


def test_weight_rises_with_the_recognisers_accuracy():
    is_target, log_odds = np.arange(200) % 2 == 0, np.zeros(200)
    noise = np.random.default_rng(0).uniform(0.05, 0.95, 200)
    assert fit_recogniser_weight(log_odds, noise, is_target) == 0.2
    assert fit_recogniser_weight(log_odds, np.where(is_target, 0.9, 0.1), is_target) > 1


def test_static_false_alarm_does_not_fill_the_quota():
    crops = np.random.default_rng(0).integers(0, 256, (6, 16, 16), np.uint8)
    examples = [Example(crops[max(index - 94, 0)], "background", str(index)) for index in range(100)]
    selected, others = select_examples(examples, 6, seed=0)
    assert len({example.crop.tobytes() for example in selected}) == 6 and len(others) == 94
