import json
import re
import shutil

import cv2
import numpy as np
import pytest

from irsight import Pipeline, cli
from irsight.classification.classifier import Classifier
from irsight.model import Model
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.training.classifier.mirroring import is_mirroring_useful


def create_image(shape, random, side=24):
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j] + random.normal(0, 0.08, (2, 1, 1))
    masks = {"bar": abs(x) < 0.25, "disc": x**2 + y**2 < 0.3, "left": x < -0.4, "right": x > 0.4}
    return (31000 + 300 * masks.get(shape, 0) + random.normal(0, 8, x.shape)).astype(np.uint16)


def write_classes(directory, shapes, count=10, seed=0, side=24):
    random = np.random.default_rng(seed)
    for shape in shapes:
        (directory / shape).mkdir(parents=True)
        for index in range(count):
            cv2.imwrite(str(directory / shape / f"{index}.png"), create_image(shape, random, side))
    return directory


def run_command(*arguments):
    return cli.main([str(argument) for argument in arguments])


def run_classify(capsys, *arguments, status=0):
    capsys.readouterr()
    assert run_command("classify", *arguments) == status
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), ["background", "bar", "disc"])


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "chips.irs"
    assert run_command("train", "chips", data, "-o", path, "--select", 48) == 0
    return path


def test_chips_of_another_size_are_classified(model, tmp_path, capsys):
    lines = run_classify(capsys, write_classes(tmp_path, ["bar", "disc"], 3, 1, 30), "--model", model)
    assert [line["label"] for line in lines] == ["bar"] * 3 + ["disc"] * 3
    assert lines[0].keys() == {"source", "label", "score"}
    assert len(Model.load(model).recogniser.bins) == 48


def test_the_same_seed_gives_the_same_file(data, model, tmp_path):
    assert run_command("train", "chips", data, "-o", tmp_path / "again.irs", "--select", 48) == 0
    assert (tmp_path / "again.irs").read_bytes() == model.read_bytes()


def test_unreadable_file_is_reported_and_the_rest_are_classified(data, model, tmp_path, capsys, caplog):
    shutil.copytree(data / "bar", tmp_path / "bar")
    (tmp_path / "bar" / "3.png").write_bytes(b"")
    assert len(run_classify(capsys, tmp_path, tmp_path / "absent.png", "--model", model, status=2)) == 9
    assert "3.png" in caplog.text
    assert "absent.png" in caplog.text


def test_headerless_frames_are_classified(model, tmp_path, capsys):
    random = np.random.default_rng(2)
    np.array([create_image(shape, random) for shape in ("disc", "bar")]).tofile(tmp_path / "frames.raw")
    lines = run_classify(
        capsys, tmp_path / "frames.raw", "--model", model, "--format", "y16", "--size", "24x24"
    )
    assert [(line["frame"], line["label"]) for line in lines] == [(0, "disc"), (1, "bar")]


def test_scene_classifier_is_added_to_a_chip_model(model, tmp_path, capsys):
    scenes, output_path = (
        write_classes(tmp_path / "scenes", ["left", "right"], 5, side=64),
        tmp_path / "both.irs",
    )
    assert run_command("train", "scenes", scenes, "-o", output_path, "--base", model) == 0
    assert Model.load(output_path).scene.summary() == "hog-lcm at 256x256, 3784 values, linear-svm"
    assert {line["label"] for line in run_classify(capsys, scenes / "left", "--model", output_path)} == {
        "left"
    }
    assert run_classify(capsys, scenes, "--model", output_path, "--stage", "chips")[0]["label"] not in (
        "left",
        "right",
    )


def test_chips_become_a_finders_recogniser(data, tmp_path):
    output_path = tmp_path / "detector.irs"
    assert (
        run_command(
            "train", "chips", data, "-o", output_path, "--base", "hotspot", "--select", 0, "--head", "mlp"
        )
        == 0
    )
    frame = np.random.default_rng(0).normal(31000, 8, (96, 96)).astype(np.uint16)
    cv2.circle(frame, (48, 48), 5, 31300, -1)
    assert [target.label for target in Pipeline.load(output_path, track=False).process(frame).targets] == [
        "disc"
    ]


@pytest.mark.parametrize("head", ["chi2-nn", "mk-tradaboost"])
def test_auxiliary_photographs_may_be_colour_and_any_size(data, tmp_path, head, capsys):
    random = np.random.default_rng(3)
    for index, shape in enumerate(["Bar", "disc", "background"] * 3):
        (tmp_path / "photos" / shape).mkdir(parents=True, exist_ok=True)
        grey = (create_image(shape.lower(), random, 40 + 9 * index) - 30900) // 2
        cv2.imwrite(
            str(tmp_path / "photos" / shape / f"{index}.JPG"), np.uint8(grey[..., None] * [0.2, 0.6, 1])
        )
    options = ["--features", "msmf-clbp+hog-fv", "--head", head, "--auxiliary", tmp_path / "photos"]
    assert run_command("train", "chips", data, "-o", tmp_path / "m.irs", *options) == 0
    assert {line["label"] for line in run_classify(capsys, data / "bar", "--model", tmp_path / "m.irs")} == {
        "bar"
    }


def test_validation_accuracy_does_not_leak_between_near_duplicates(tmp_path, capsys):
    random = np.random.default_rng(0)
    for clip in range(100):
        pattern, directory = random.integers(30, 220, (16, 16)), tmp_path / "data" / "ab"[clip % 2]
        directory.mkdir(parents=True, exist_ok=True)
        for _ in range(3):
            cv2.imwrite(
                str(directory / f"{random.integers(10**9)}.png"),
                np.uint8(pattern + random.integers(0, 3, pattern.shape)),
            )
    assert run_command("train", "chips", tmp_path / "data", "-o", tmp_path / "m.irs", "--select", 0) == 0
    assert float(re.search(r"accuracy ([\d.]+)%", capsys.readouterr().out)[1]) < 80


def test_mirror_images_are_not_added_when_the_side_matters():
    random, labels = np.random.default_rng(0), np.arange(20) % 2
    chips = np.uint8([(create_image(["left", "right"][label], random) - 30900) // 2 for label in labels])
    assert not is_mirroring_useful(chips, labels, np.arange(20), 0)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        ([], [], "no class directories"),
        (["bar"], [], "only one class"),
        (["bar", "disc"], ["--features", "sift"], "unknown features"),
        (["bar", "disc"], ["--select", "-3"], "got -3"),
        (["bar", "disc"], ["--size", "900x900"], "at most 512"),
        (["bar", "disc"], ["--auxiliary", "OTHER"], "'background' is none of bar, disc"),
        (["bar", "disc"], ["--auxiliary", "SAME"], "in both"),
    ],
)
def test_invalid_training_input_reports_one_line(data, tmp_path, capsys, shapes, options, message):
    options = [{"OTHER": data, "SAME": tmp_path}.get(option, option) for option in options]
    assert (
        run_command("train", "chips", write_classes(tmp_path, shapes, 2), "-o", tmp_path / "m.irs", *options)
        == 2
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "m.irs").exists()


@pytest.mark.parametrize(
    "corruption",
    [{"bins": np.full(48, 4608, np.int32)}, {"bins": None}, {"size": [2, 24]}, {"classes": ["a", "b"]}],
)
def test_stored_values_are_validated(model, corruption):
    with pytest.raises(ValueError, match=r"outside|maps|8"):
        Classifier.from_dict(Model.load(model).recogniser.to_dict() | corruption)


def test_unfamiliar_frame_has_no_scene(tmp_path, capsys):
    scenes, output_path = (
        write_classes(tmp_path / "scenes", ["left", "right"], 12, side=64),
        tmp_path / "m.irs",
    )
    assert run_command("train", "scenes", scenes, "-o", output_path) == 0
    new_frames = write_classes(tmp_path / "new", ["left", "right"], 2, seed=1, side=64)
    stripes = np.uint8(128 + 100 * np.sin(np.add.outer(np.arange(64), 0.3 * np.arange(64))))
    cv2.imwrite(str(new_frames / "right" / "stripes.png"), stripes)
    labels = [line["label"] for line in run_classify(capsys, new_frames, "--model", output_path)]
    assert labels == ["left", "left", "right", "right", "unknown"]
    pipeline = Pipeline.load(output_path, track=False)
    assert pipeline.process(create_image("left", np.random.default_rng(2), 64)).scene.label == "left"
    assert pipeline.process(stripes).scene is None


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        (["train/a", "train/b", "val/a"], ("a", "b")),
        (["train/a", "train/b", "holdout/a"], ("a", "b")),
        (["car", "train"], ("car", "train")),
        (["train_station", "test_flight"], ("test_flight", "train_station")),
    ],
)
def test_splits_are_distinguished_from_classes(tmp_path, directories, expected):
    data = ClassDirectories.find(write_classes(tmp_path, directories, 2))
    assert (data.classes, len(data.files)) == (expected, 4)


def test_skipped_files_are_counted(tmp_path, caplog):
    (write_classes(tmp_path, ["a", "b"], 1) / "a" / "clip.seq").touch()
    assert len(ClassDirectories.find(tmp_path).files) == 2
    assert "1 .seq" in caplog.text
