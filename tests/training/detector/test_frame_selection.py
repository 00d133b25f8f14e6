import numpy as np
import pytest

from irsight import InputError
from irsight_export.datasets.labelled import ANY_CLASS, LabelledFrame
from irsight_export.training.detector.class_mapping import extend_base_classes, map_recogniser_classes
from irsight_export.training.detector.frame_selection import remove_unused_classes, split_frames

BOX = np.float32([[0, 0, 8, 8]])


def test_validation_frames_are_not_adjacent_to_training_frames():
    frames = [LabelledFrame(str(i), "clip", i, BOX, np.zeros(1, int)) for i in range(700)]
    training, validation = split_frames(frames, 7)
    assert 60 <= len(validation) <= 110
    assert min(abs(a.index - b.index) for a in training for b in validation) > 1


def test_removing_a_class_renumbers_targets_and_ignored_regions():
    regions = {"ignore": BOX.repeat(3, axis=0), "ignore_labels": np.array([0, 1, ANY_CLASS])}
    frames, classes = remove_unused_classes(
        [LabelledFrame("a", "a", 0, BOX, np.ones(1, int), **regions)] * 5, ("car", "person"), "data"
    )
    assert classes == ("person",)
    assert (frames[0].labels.tolist(), frames[0].ignore_labels.tolist()) == ([0], [0, ANY_CLASS])


def test_base_classes_keep_their_indices():
    assert extend_base_classes(("person", "vehicle"), ("deer", "Person")) == (
        ("person", "vehicle", "deer"),
        [2, 0],
    )


def test_chip_model_classes_are_matched_by_name():
    assert map_recogniser_classes(("Car", "background", "Person"), ("person", "car")).tolist() == [1, -1, 0]
    assert map_recogniser_classes(("background", "pedestrian"), ("person",)).tolist() == [-1, 0]
    with pytest.raises(InputError, match="lack the detector's person"):
        map_recogniser_classes(("cat", "dog"), ("person",))
