import os

import cv2
import numpy as np
import pytest

from irsight.labelling.dataset_writer import sanitise_file_name
from irsight_export.datasets.boxes import read_dataset
from tests.support.runs import RADIATOR_CENTRE, RAW_OPTIONS, render_room, run_cli, run_lines, write_raw_clip


def test_class_name_cannot_traverse_directories():
    assert [sanitise_file_name(name) for name in ("../a b", "..", "é")] == ["a_b", "unnamed", "é"]


def test_frames_are_normalised_and_boxes_lie_on_the_targets(tmp_path):
    assert (
        run_cli(
            "dataset",
            *write_raw_clip(tmp_path),
            "-o",
            tmp_path / "set",
            "--count",
            6,
            "--classes",
            "fox, cat",
        )
        == 0
    )
    assert (tmp_path / "set/classes.txt").read_text() == "fox\ncat\n"
    paths = sorted((tmp_path / "set/images").iterdir())
    assert len(paths) == len(os.listdir(tmp_path / "set/labels")) == 6
    assert int(paths[-1].stem[-6:]) > 30
    data = read_dataset(tmp_path / "set")
    assert (data.classes, len(data.frames), data.problems, data.provenance) == (("fox", "cat"), 6, (), "")
    for path in paths:
        image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        assert image.dtype == np.uint8 and np.ptp(image) > 100
        rows = np.loadtxt(tmp_path / f"set/labels/{path.stem}.txt")
        centres = rows[rows[:, 2].argsort(), 1:3] * (80, 60) - 0.5
        assert centres == pytest.approx(np.array([(10 + int(path.stem[-6:]), 15), RADIATOR_CENTRE]), abs=1)


def test_filters_apply_to_the_proposed_boxes(tmp_path):
    assert (
        run_cli("dataset", *write_raw_clip(tmp_path, 1), "-o", tmp_path / "set", "--ignore", "50,30,30,30")
        == 0
    )
    assert len((tmp_path / "set/labels/clip.txt").read_text().splitlines()) == 1


def test_stills_keep_their_stems_without_collisions(tmp_path):
    (tmp_path / "in").mkdir()
    for name, image in zip(("a.png", "a.tiff", "b7.png"), render_room(30)[::10], strict=True):
        cv2.imwrite(str(tmp_path / "in" / name), image)
    assert run_cli("dataset", tmp_path / "in", "-o", tmp_path / "set") == 0
    assert sorted(os.listdir(tmp_path / "set/labels")) == ["a.000001.txt", "a.txt", "b7.txt"]


def test_corrected_labels_are_never_overwritten(tmp_path, capsys):
    (tmp_path / "set").mkdir()
    assert run_cli("dataset", *write_raw_clip(tmp_path, 3), "-o", tmp_path / "set") == 0
    (tmp_path / "set/labels/clip_000000.txt").write_text("corrected")
    assert run_cli("dataset", *write_raw_clip(tmp_path, 3), "-o", tmp_path / "set") == 2
    assert "new directory" in capsys.readouterr().err
    assert (tmp_path / "set/labels/clip_000000.txt").read_text() == "corrected"
    assert sorted(os.listdir(tmp_path)) == ["clip.y16", "set"]


def test_missing_source_leaves_no_directory(tmp_path):
    assert run_cli("dataset", tmp_path / "absent.mp4", "-o", tmp_path / "set") == 2
    assert os.listdir(tmp_path) == []


def test_chips_of_targets_and_background_are_separated(tmp_path):
    assert run_cli("dataset", *write_raw_clip(tmp_path), "-o", tmp_path / "set", "--chips") == 0
    for name, is_bright in (("hotspot", True), ("background", False)):
        chips = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in (tmp_path / "set" / name).iterdir()]
        assert chips and all((chip.max() - np.median(chip) > 50) == is_bright for chip in chips)


@pytest.mark.slow
def test_corrected_frames_train_a_detector_that_rejects_the_radiator(tmp_path):
    assert run_cli("record", *write_raw_clip(tmp_path, 100), "-o", tmp_path / "recording") == 0
    assert (
        run_cli("dataset", tmp_path / "recording", "-o", tmp_path / "set", "--classes", "fox", "--count", 40)
        == 0
    )
    for path in (tmp_path / "set/labels").iterdir():
        path.write_text(
            "".join(line for line in path.read_text().splitlines(True) if float(line.split()[2]) < 0.5)
        )
    assert (
        run_cli("train", "detector", tmp_path / "set", "-o", tmp_path / "fox.irs", "--finder", "contrast")
        == 0
    )
    render_room(30, seed=1).tofile(tmp_path / "later.y16")
    lines = run_lines(tmp_path, tmp_path / "later.y16", *RAW_OPTIONS, "--model", tmp_path / "fox.irs")[10:]
    assert [[(target["label"], target["box"][1] < 20) for target in line["targets"]] for line in lines] == [
        [("fox", True)]
    ] * 20
