import numpy as np

from irsight.classification.scene_smoother import SceneSmoother


def smooth_labels(fog_probabilities, familiarities):
    smoother, labels = SceneSmoother(("calm", "fog")), []
    for step, (fog, familiarity) in enumerate(zip(fog_probabilities, familiarities, strict=True)):
        smoother.add_prediction(np.array([1 - fog, fog]), familiarity, step / 4)
        labels.append(smoother.scene and smoother.scene.label)
    return labels


def test_label_ignores_one_outlier_and_follows_a_change():
    labels = smooth_labels([0] * 8 + [1] + [0] * 4 + [1] * 12, [1] * 25)
    assert set(labels[:14]) == {"calm"} and labels[-1] == "fog"


def test_scene_is_none_for_unfamiliar_frames_but_not_for_one_outlier():
    labels = smooth_labels([0] * 26, [0.1] + [1] * 8 + [0] + [1] * 4 + [0] * 12)
    assert labels[0] is None and set(labels[2:15]) == {"calm"} and labels[-1] is None


def test_low_score_selects_default_thresholds():
    smoother = SceneSmoother(("calm", "fog"))
    smoother.add_prediction(np.array([0.55, 0.45]), 1.0, 0)
    assert smoother.scene.label == "calm" and smoother.get_confident_label() is None
