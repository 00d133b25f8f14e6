"""`--model auto`, with a classifier that reads its label from an image's first pixel."""

import logging

import numpy as np
import pytest

from irsight import Frame, InputError, Pipeline
from irsight.model import Model
from irsight.rules import TargetFilter

SEA, SKY, UNCERTAIN = range(3)
HOTSPOT = Model.load("hotspot")


class FakeClassifier:
    classes = ("sea", "sky")

    def __init__(self):
        self.call_count = 0

    def classify(self, image):
        self.call_count += 1
        return [("sea", 0.9), ("sky", 0.9), ("sky", 0.3)][image[0, 0] - 100]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(Model, "load", lambda name: Model(finder=HOTSPOT.finder, name=name))
    return Model(scene=FakeClassifier(), name="auto", selects_model=True)


def run_frames(model, labels, **frame_options):
    pipeline, results = Pipeline(model), []
    for index, label in enumerate(labels):
        image = np.random.default_rng(index).integers(100, 103, (64, 64), np.uint8)
        image[0, 0], image[30:34, 30:34] = 100 + label, 220
        results.append(pipeline.process(Frame(image, index, index / 10, **frame_options)))
    return results, [(event.event, event.track) for result in results for event in result.events]


def test_a_few_bad_frames_end_no_track_and_most_frames_are_not_classified(model):
    results, events = run_frames(model, [SEA] * 30 + [SKY] * 5 + [SEA] * 20 + [UNCERTAIN] * 20 + [SEA] * 25)
    assert {result.model for result in results} == {"sea"} and events == [("start", 1)]
    assert model.scene.call_count < 20


def test_a_lasting_change_switches_the_model_and_track_ids_stay_unique(model, caplog):
    caplog.set_level(logging.INFO)
    results, events = run_frames(model, [SEA] * 20 + [SKY] * 40)
    assert (results[25].model, results[-1].model) == ("sea", "sky")
    assert events == [("start", 1), ("end", 1), ("start", 2)]
    assert caplog.messages == ["auto selected sea", "auto selected sky"]


def test_stills_are_classified_one_by_one_and_uncertain_ones_use_hotspot(model):
    results, _ = run_frames(model, [SEA, SKY, UNCERTAIN, SEA], still=True, skips_frames=True)
    assert [result.model for result in results] == ["sea", "sky", "hotspot", "sea"]
    assert [[target.track for target in result.targets] for result in results] == [[1], [2], [3], [4]]


def test_rules_may_name_the_classes_of_any_selectable_model(model):
    assert Pipeline(model, rules=[TargetFilter(classes=["hotspot"])]).rules
    with pytest.raises(InputError, match="'sea' is not among"):
        Pipeline(model, rules=[TargetFilter(classes=["sea"])])
