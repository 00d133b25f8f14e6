import json
import shutil

import numpy as np
import pytest

from irsight.core.errors import InputError
from irsight_export.datasets.boxes import read_dataset
from irsight_export.teacher.network import TeacherNetwork
from tests.support.runs import run_cli, write_raw_clip


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """A tiny DETR whose one query always gives the central quarter: 48% car, 48% truck and 2% person."""
    import torch
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=2, hidden_sizes=[2] * 4, depths=[1] * 4, layer_type="basic"
    )
    sizes = {
        f"{part}_{name}": 1
        for part in ("encoder", "decoder")
        for name in ("layers", "attention_heads", "ffn_dim")
    }
    config = transformers.DetrConfig(
        backbone_config=backbone,
        d_model=8,
        num_queries=1,
        id2label={0: "person", 1: "car", 2: "truck"},
        **sizes,
    )
    model = transformers.DetrForObjectDetection(config).requires_grad_(False)
    for layer in (model.class_labels_classifier, model.bbox_predictor.layers[-1]):
        layer.weight.zero_()
        layer.bias.zero_()
    model.class_labels_classifier.bias[:] = torch.tensor([0.02, 0.48, 0.48, 0.02]).log()
    directory = tmp_path_factory.mktemp("tiny-detr")
    model.save_pretrained(directory)
    transformers.DetrImageProcessor().save_pretrained(directory)
    return directory


def test_probabilities_of_a_group_are_added(model_directory):
    predictions = TeacherNetwork(str(model_directory)).predict(
        np.zeros((60, 80), np.uint8), [[0], [1, 2]], 0.1
    )
    assert (predictions.boxes.tolist(), predictions.labels.tolist()) == ([[20, 15, 40, 30]], [1])
    assert predictions.scores == pytest.approx([0.96])


def test_dataset_command_labels_with_a_model_directory(model_directory, tmp_path):
    assert (
        run_cli("dataset", *write_raw_clip(tmp_path, 1), "-o", tmp_path / "set", "--teacher", model_directory)
        == 0
    )
    data = read_dataset(tmp_path / "set")
    assert (data.classes, data.frames[0].boxes.tolist()) == (("vehicle",), [[20, 15, 40, 30]])
    assert data.provenance.startswith(f"Model-labelled by {model_directory.name}")


def test_pickled_weights_are_rejected(model_directory, tmp_path):
    import torch
    from safetensors.torch import load_file

    shutil.copytree(
        model_directory, tmp_path, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True
    )
    torch.save(load_file(model_directory / "model.safetensors"), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        TeacherNetwork(str(tmp_path))


def test_model_code_is_not_run(model_directory, tmp_path):
    shutil.copytree(model_directory, tmp_path, dirs_exist_ok=True)
    auto_map = {"AutoConfig": "custom.Config", "AutoModelForObjectDetection": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": auto_map}))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'executed')!r}, 'w').close()")
    with pytest.raises(InputError, match="cannot load the teacher"):
        TeacherNetwork(str(tmp_path))
    assert not (tmp_path / "executed").exists()
