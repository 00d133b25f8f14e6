import json
import logging
import os
import sys

import numpy as np
import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import read_dataset
from irsight_export.teacher import labeller
from irsight_export.teacher.class_groups import group_classes
from irsight_export.teacher.network import Predictions
from tests.support.runs import run_cli, write_raw_clip

TEACHER_CLASSES = {0: "person", 1: "car", 2: "truck", 3: "dog", 4: "boat"}


class FakeNetwork:
    """Predicts `rows` (x, score, group) in images of one polarity, and nothing in the others."""

    class_names, has_softmax_scores = TEACHER_CLASSES, True

    def __init__(self, rows, needs_black_hot=True, max_call_count=np.inf):
        self.rows, self.needs_black_hot, self.max_call_count = rows, needs_black_hot, max_call_count
        self.call_count = 0

    def predict(self, image, groups, min_score):
        self.call_count += 1
        if self.call_count > self.max_call_count:
            raise KeyboardInterrupt
        is_black_hot = image[44, 60] < np.median(image)
        x, scores, labels = (
            np.array(self.rows if is_black_hot == self.needs_black_hot else []).reshape(-1, 3).T
        )
        boxes = np.array([(left, 6, 8, 12) for left in x]).reshape(-1, 4)
        return Predictions(boxes, scores, labels.astype(int))[scores > min_score]


@pytest.fixture
def run_dataset(tmp_path, monkeypatch, caplog):
    def run_command(network, *arguments):
        caplog.set_level(logging.INFO)
        monkeypatch.setattr(labeller, "TeacherNetwork", lambda name: network)
        return run_cli(
            "dataset",
            *write_raw_clip(tmp_path),
            "-o",
            tmp_path / "set",
            "--count",
            12,
            *arguments,
            "--teacher",
        )

    return run_command


@pytest.mark.parametrize("needs_black_hot", [False, True])
def test_scores_select_labels_ignored_regions_and_classes(
    needs_black_hot, run_dataset, tmp_path, capsys, caplog
):
    rows = [(10, 0.99, 0), (11, 0.95, 0), (30, 0.7, 0), (50, 0.3, 0), (10, 0.7, 1), (60, 0.99, 2)]
    network = FakeNetwork(rows, needs_black_hot)
    assert run_dataset(network) == 0
    assert network.call_count == 12 + 8
    summary = caplog.text
    assert "model-labelled by facebook/detr-resnet-50" in summary
    assert "labelled classes: person (12), animal (12)" in summary and "boxes: vehicle" in summary
    data = read_dataset(tmp_path / "set")
    assert (data.classes, len(data.frames)) == (("person", "animal"), 12)
    for frame in data.frames:
        assert frame.boxes.round().tolist() == [[10, 6, 8, 12], [60, 6, 8, 12]]
        assert (frame.ignore.round().tolist(), frame.ignore_labels.tolist()) == ([[30, 6, 8, 12]], [0])
    assert run_cli("evaluate", tmp_path / "set", "--model", "hotspot", "--json") == 0
    assert json.loads(capsys.readouterr().out)["notes"][-1].startswith(
        "Model-labelled by facebook/detr-resnet-50"
    )


def test_min_score_sets_the_label_threshold(run_dataset, tmp_path):
    assert run_dataset(FakeNetwork([(10, 0.7, 0)]), "--min-score", 0.6, "--classes", "boat") == 0
    assert read_dataset(tmp_path / "set").classes == ("boat",)


def test_interruption_keeps_finished_labels_and_sets_the_other_frames_aside(run_dataset, tmp_path):
    assert run_dataset(FakeNetwork([(10, 0.99, 0)], max_call_count=17)) == 2
    assert [len(frame.boxes) for frame in read_dataset(tmp_path / "set").frames] == [1] * 9
    assert len(os.listdir(tmp_path / "set/unlabelled")) == 3


def test_frames_are_kept_when_no_box_is_confident(run_dataset, tmp_path, caplog):
    assert run_dataset(FakeNetwork([(10, 0.7, 0)])) == 2
    assert "lower --min-score" in caplog.text
    assert len(os.listdir(tmp_path / "set/unlabelled")) == 12


def test_missing_library_names_the_extra(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert run_cli("dataset", *write_raw_clip(tmp_path, 1), "-o", tmp_path / "set", "--teacher") == 2
    assert "pip install '.[teacher]'" in capsys.readouterr().err


def test_teacher_classes_are_grouped():
    assert group_classes(TEACHER_CLASSES, ()) == {"person": [0], "vehicle": [1, 2], "animal": [3]}
    assert group_classes(TEACHER_CLASSES, ("Vehicle", "truck", "boat")) == {
        "Vehicle": [1],
        "truck": [2],
        "boat": [4],
    }
    with pytest.raises(InputError, match=r"no class fox; .* such as person, car"):
        group_classes(TEACHER_CLASSES, ("person", "fox"))
