import subprocess
import sys

import cv2
import numpy as np
import pytest

from irsight import Pipeline, cli
from irsight.classification.chip_files import UNREVIEWED_DIRECTORY, crop_chip, format_chip_name
from irsight.model import Model

QUICK_OPTIONS = ("--base", "hotspot", "--select", "0")


def create_frame(seed):
    """Return a frame with a disc (a target) and a cross (a false alarm), and the disc's box."""
    random = np.random.default_rng(seed)
    image = np.zeros((96, 128), np.float32)
    (disc_x, cross_x), (disc_y, cross_y) = (
        random.permutation([32, 96]).tolist(),
        random.integers(20, 76, 2).tolist(),
    )
    radius, arm = random.integers(4, 8, 2).tolist()
    cv2.circle(image, (disc_x, disc_y), radius, random.uniform(150, 300), -1)
    cv2.drawMarker(
        image, (cross_x, cross_y), random.uniform(150, 300), cv2.MARKER_TILTED_CROSS, 2 * arm + 2, 2
    )
    image = cv2.GaussianBlur(image, (0, 0), 0.8) + random.normal(31000, 8, image.shape)
    return image.astype(np.uint16), (disc_x - radius, disc_y - radius, 2 * radius + 1, 2 * radius + 1)


def is_disc(target, box):
    return abs(target.box[0] - box[0]) < 20


def write_frames(directory, count):
    directory.mkdir()
    (directory / "classes.txt").write_text("buoy\n")
    for seed in range(count):
        image, (x, y, width, height) = create_frame(seed)
        cv2.imwrite(str(directory / f"{seed}.png"), image)
        (directory / f"{seed}.txt").write_text(
            f"0 {(x + width / 2) / 128} {(y + height / 2) / 96} {width / 128} {height / 96}\n"
        )
    return directory


def write_marks(directory, seeds, get_class_name):
    pipeline = Pipeline.load("hotspot", track=False)
    for seed in seeds:
        image, box = create_frame(seed)
        for index, target in enumerate(pipeline.process(image).targets):
            class_directory = directory / get_class_name(seed, is_disc(target, box))
            class_directory.mkdir(parents=True, exist_ok=True)
            name = format_chip_name(f"frame{seed}_{index}", target.label, target.score)
            cv2.imwrite(str(class_directory / name), crop_chip(pipeline.model.grey.apply(image), target.box))
    return directory


def run_training(data, output_path, *options):
    return cli.main(["train", "recogniser", str(data), "-o", str(output_path), *map(str, options)])


def measure_ranking(model):
    """Return the fraction of new frames in which the disc has the highest score."""
    pipeline, frames = Pipeline.load(model, track=False, min_score=0.01), map(create_frame, range(100, 120))
    return np.mean([is_disc(pipeline.process(image).targets[0], box) for image, box in frames])


def test_frames_with_boxes_train_without_pytorch(tmp_path):
    data, output_path = write_frames(tmp_path / "frames", 30), tmp_path / "site.irs"
    code = "import sys; from irsight import cli; sys.exit(cli.main(sys.argv[1:]) or 'torch' in sys.modules)"
    arguments = [
        "train",
        "recogniser",
        data,
        "--base",
        "hotspot",
        "--count",
        "20",
        "--select",
        "48",
        "-o",
        output_path,
    ]
    process = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "20 background, 20 buoy" in process.stdout and "Cross-validated gain" in process.stdout
    model = Model.load(output_path)
    assert (model.classes, len(model.recogniser.bins)) == (("buoy",), 48)
    assert measure_ranking("hotspot") < 0.9 < measure_ranking(output_path)


def test_marks_add_classes(tmp_path):
    data = write_marks(tmp_path / "marks", range(14), lambda seed, disc: "buoy" if disc else "beacon")
    assert run_training(data, tmp_path / "site.irs", *QUICK_OPTIONS) == 0
    image, box = create_frame(100)
    targets = Pipeline.load(tmp_path / "site.irs", track=False).process(image).targets
    assert {(target.label, is_disc(target, box)) for target in targets} == {("buoy", True), ("beacon", False)}


def test_tradaboost_uses_the_unreviewed_chips(tmp_path, caplog):
    data = write_marks(tmp_path / "marks", range(16), lambda seed, disc: "hotspot" if disc else "background")
    write_marks(data, range(20, 25), lambda seed, disc: UNREVIEWED_DIRECTORY)
    options = ("--features", "msmf-clbp+hog-fv", "--head", "mk-tradaboost")
    caplog.set_level("INFO")
    assert run_training(data, tmp_path / "site.irs", *QUICK_OPTIONS, *options) == 0
    assert "using 10 auxiliary chips" in caplog.text
    assert measure_ranking(tmp_path / "site.irs") > 0.9


@pytest.mark.parametrize(
    ("frame_count", "options", "message"),
    [
        (14, QUICK_OPTIONS, "no significant cross-validated gain"),
        (4, QUICK_OPTIONS, "too few chips"),
        (4, (), "--base is missing"),
        (4, ("--base", "auto"), "auto: has no finder"),
        (4, (*QUICK_OPTIONS, "--count", 0), "--count must be positive"),
    ],
)
def test_nothing_is_saved_without_a_gain(tmp_path, capsys, frame_count, options, message):
    # The marks are unrelated to the chips' content.
    data = write_marks(
        tmp_path / "marks", range(frame_count), lambda seed, disc: ("hotspot", "background")[seed % 2]
    )
    assert run_training(data, tmp_path / "site.irs", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "site.irs").exists()
