import subprocess
import sys
from pathlib import Path

import pytest

from irsight.cli import main
from irsight.model import Model
from tests.fakes import scenes

CASCADE_MODEL = next((Path(__file__).parents[1] / "fixtures").rglob("*cascade*.irs"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return scenes.write_yolo(tmp_path_factory.mktemp("data"), 20)


def train(*arguments):
    return main(["train", "detector", *map(str, arguments)])


def test_default_training_writes_a_cnn_model_and_a_report(data, tmp_path, caplog):
    assert (
        train(data, "-o", tmp_path / "m.irs", "--effort", 0.01, "--viewpoint", "mast", "--credit", "me") == 0
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.irs", "m.irs.training.html"]
    assert "AP50 ring" in (tmp_path / "m.irs.training.html").read_text()
    model = Model.load(tmp_path / "m.irs")
    assert (model.finder.kind, model.classes, model.about["detector"]["credit"]) == (
        "cnn",
        scenes.CLASSES,
        "me",
    )
    assert "viewpoint: mast; trained on 128x96 frames" in model.summary()
    assert "remaining" in caplog.text


def test_existing_models_are_kept_under_numbered_names_and_a_seed_repeats(data, tmp_path):
    Model.load("hotspot").save(tmp_path / "m.irs")
    original = (tmp_path / "m.irs").read_bytes()
    for _ in range(2):
        assert train(data, "-o", tmp_path / "m.irs", "--finder", "contrast", "--effort", 0.01) == 0
    assert (tmp_path / "m.1.irs").read_bytes() == original
    assert (tmp_path / "m.2.irs").read_bytes() == (tmp_path / "m.irs").read_bytes() != original


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--head", "mpl"], "unknown head"),
        (["--effort", "nan"], "--effort must be from"),
        (["--finder", "cascade"], "can no longer be trained; use --finder cnn"),
        (["--finder", "yolo"], "must be auto, cnn or contrast"),
        (["--base", CASCADE_MODEL], "cannot be fine-tuned"),
    ],
)
def test_bad_options_are_rejected_before_training(data, tmp_path, capsys, options, message):
    assert train(data, "-o", tmp_path / "m.irs", *options) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_bad_paths_and_too_few_frames_are_rejected(data, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    for arguments, message in [
        ([data, "-o", tmp_path / "notes.txt"], "is not a model"),
        ([data, "-o", tmp_path], "is a directory"),
        ([scenes.write_yolo(tmp_path / "few", 2), "-o", tmp_path / "m"], "label at least"),
    ]:
        assert train(*arguments) == 2
        assert message in capsys.readouterr().err
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_only_cnn_training_imports_pytorch():
    code = (
        "import sys, irsight.cli, irsight_export.training.detector.train; "
        "irsight.cli.create_command_parser('train'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
