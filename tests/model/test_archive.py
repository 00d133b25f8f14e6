"""Model files. Release 0.1.0 wrote the models and results in `fixtures/models-format-1`; never regenerate them."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from irsight import InputError, Pipeline
from irsight.cli import main
from irsight.model import Model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models-format-1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
CASCADE = FIXTURES / "cascade.irs"
with np.load(FIXTURES / "inputs.npz") as inputs:
    FRAME, CHIPS = inputs["frame"], inputs["chips"]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_format_1_models_give_their_stored_results(name, is_saved_again, tmp_path):
    model, expected = Model.load(FIXTURES / f"{name}.irs"), EXPECTED[name]
    if is_saved_again:
        model.save(tmp_path / "model.irs")
        model = Model.load(tmp_path / "model.irs")
    assert model.about
    if name.startswith("chips"):
        labels, scores = zip(*map(model.recogniser.classify, CHIPS), strict=True)
        assert labels == tuple(model.classes[index] for index in np.argmax(expected, axis=1))
        assert scores == pytest.approx(np.max(expected, axis=1), abs=1e-3)
        return
    result = Pipeline(model, track=False).process(FRAME)
    assert (result.scene and [result.scene.label, result.scene.score]) == pytest.approx(
        expected["scene"], abs=1e-3
    )
    actual = [value for target in result.targets for value in (target.label, target.score, *target.box)]
    assert actual == pytest.approx([value for row in expected["targets"] for value in row], abs=1e-2)


def test_saving_a_loaded_model_gives_the_same_file(tmp_path):
    Model.load(CASCADE).save(tmp_path / "first.irs")
    Model.load(tmp_path / "first.irs").save(tmp_path / "second.irs")
    assert (tmp_path / "second.irs").read_bytes() == (tmp_path / "first.irs").read_bytes()


def test_threads_do_not_change_a_cascades_targets():
    image = np.tile(FRAME, (5, 5))
    serial, parallel = (Pipeline.load(CASCADE, track=False, threads=n).process(image).targets for n in (1, 3))
    assert len(serial) > 30 and serial == parallel


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda m: m.update(format=99), "newer"),
        (lambda m: m.update(format=0), "damaged"),
        (lambda m: m.pop("grey"), "damaged"),
        (lambda m: m.pop("refiner"), "damaged"),
        (lambda m: m.update(selects_model=True), "damaged"),
        (lambda m: m.update(motion={"bonus": 1e9, "penalty": 0}), "damaged"),
        (lambda m: m["finder"]["settings"].update(window=[2, 2]), "damaged"),
        (lambda m: m["finder"]["settings"].update(levels=[0, 99]), "damaged"),
        (lambda m: m["decision"].update(classes=["one"]), "damaged"),
        (lambda m: m["decision"].update(weights=[]), "damaged"),
        (lambda m: m["refiner"].update(size=[64, 64]), "damaged"),
    ],
)
def test_an_invalid_manifest_is_rejected(tmp_path, modify, message):
    with zipfile.ZipFile(CASCADE) as source, zipfile.ZipFile(tmp_path / "bad.irs", "w") as destination:
        manifest = json.loads(source.read("manifest.json"))
        modify(manifest)
        for name in source.namelist():
            destination.writestr(name, json.dumps(manifest) if name == "manifest.json" else source.read(name))
    with pytest.raises(InputError, match=f"bad.irs.*{message}"):
        Model.load(tmp_path / "bad.irs")


@pytest.mark.parametrize(
    "corrupt", [lambda b: b"", lambda b: b[:5000], lambda b: b[:3000] + bytes(500) + b[3500:]]
)
def test_a_corrupt_file_gives_a_one_line_error(tmp_path, corrupt, capsys):
    (tmp_path / "bad.irs").write_bytes(corrupt(CASCADE.read_bytes()))
    assert main(["info", str(tmp_path / "bad.irs")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "bad.irs: is damaged" in line


def test_an_interrupted_save_keeps_the_previous_file(tmp_path, monkeypatch):
    def raise_interrupt(descriptor):
        raise KeyboardInterrupt

    path = shutil.copy(CASCADE, tmp_path / "model.irs")
    monkeypatch.setattr(os, "fsync", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        Model.load("hotspot").save(path)
    assert path.read_bytes() == CASCADE.read_bytes() and list(tmp_path.iterdir()) == [path]
