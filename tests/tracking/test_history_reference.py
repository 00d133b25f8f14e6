import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight import Frame, Pipeline
from irsight.finders.contrast import ContrastFinder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight.native import kernels
from irsight.native.tracking_abi import CLASS_VOTES, HISTORY
from irsight.tracking.history import FEATURE_COUNT
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector import history
from tests.reference import history as reference

BOX = np.float32([[22, 24, 20, 16]])


@given(st.integers(0, 2**32 - 1))
def test_features_match_reference(seed):
    rng = np.random.default_rng(seed)
    images, box = rng.integers(0, 256, (5, 40, 44), np.uint8), rng.integers(1, 30, 4)
    state, features = np.zeros(CLASS_VOTES - HISTORY), np.empty(FEATURE_COUNT)
    for image in images:
        kernels.update_history(image, np.float32(box), state, features)
    np.testing.assert_allclose(features, reference.compute_features(images, box), atol=1e-4)


def render_clip(seed, is_flapping):
    rng = np.random.default_rng(seed)
    size, phase = rng.uniform(5, 7), rng.uniform(0, 6)
    for index in range(60):
        axes = size, size * (0.6 + 0.3 * np.sin(phase + index * is_flapping))
        image = cv2.ellipse(
            np.full((64, 64), 60, np.uint8), ((32, 32), (2 * axes[0], 2 * axes[1]), 0), 180, -1
        )
        yield image + rng.integers(0, 4, image.shape, np.uint8)


def fit_classifier(monkeypatch, is_flapping_by_label):
    clips = [(str(seed), seed % 2, render_clip(seed, is_flapping_by_label[seed % 2])) for seed in range(12)]
    frames = [
        LabelledFrame("", name, i, BOX, [label], np.ones(1, int))
        for name, label, _ in clips
        for i in range(60)
    ]
    monkeypatch.setattr(history, "load_images", lambda _: (image for *_, clip in clips for image in clip))
    return history.fit_history_classifier(frames, 2, IntensityNormaliser())


@pytest.mark.parametrize(("is_flapping", "expected"), [(False, "drone"), (True, "bird")])
def test_a_stored_classifier_labels_tracks_by_their_change(monkeypatch, tmp_path, is_flapping, expected):
    classifier = fit_classifier(monkeypatch, [False, True])
    Model(finder=ContrastFinder(), decision=ScoreFusion(("drone", "bird")), history=classifier).save(
        tmp_path / "m"
    )
    pipeline, plain = Pipeline.load(tmp_path / "m"), Pipeline.load("hotspot")
    for index, image in enumerate(render_clip(99, is_flapping)):
        targets, expected_targets = (
            p.process(Frame(image, index, index / 30)).targets for p in (pipeline, plain)
        )
    assert [target.label for target in targets] == [expected]
    assert targets[0].score == pytest.approx(expected_targets[0].score, abs=1e-4)


def test_no_classifier_is_returned_when_history_does_not_separate_the_classes(monkeypatch):
    assert fit_classifier(monkeypatch, [True, True]) is None
