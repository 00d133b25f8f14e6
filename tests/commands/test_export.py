import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from irsight.cli import main
from irsight.finders.base import find_candidates
from irsight.finders.cnn import BoxDecoding
from irsight.finders.cnn.executor import NetworkExecutor
from irsight.finders.cnn.packing import pack_network
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight_export.onnx_export.finder_graph import build_finder_graph
from tests.reference import cnn as reference
from tests.reference.convolution import create_finder, create_irregular_network

FIXTURES = Path(__file__).parents[1] / "fixtures/models-format-1"
GREY = np.random.default_rng(0).integers(0, 256, (96, 160), np.uint8)


def run_graph(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    image = (GREY >> 1).astype(np.float32) - 64
    return (
        onnxruntime.InferenceSession(graph, options)
        .run(["cells"], {"image": image[None, None]})[0][0]
        .transpose(1, 2, 0)
    )


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_the_kernels_match_onnxruntime(seed):
    network = create_finder().network if seed is None else create_irregular_network(seed)
    executor = NetworkExecutor(pack_network(network), *GREY.shape)
    executor.run(GREY)
    expected = executor.output[..., : network.channel_counts[-1]]
    assert run_graph(build_finder_graph(network)) == pytest.approx(expected, abs=1e-4)
    assert np.abs(run_graph(build_finder_graph(network, is_signed=True)) - expected).mean() < 0.02


def test_the_exported_description_reproduces_the_finder(tmp_path):
    finder = create_finder(min_log_odds=1.0, min_frame_size=(160, 96))
    scene = Model.load(FIXTURES / "scenes.irs").scene
    Model(finder=finder, scene=scene, decision=ScoreFusion(("person", "car"))).save(tmp_path / "model.irs")
    assert main(["export", str(tmp_path / "model.irs"), "-o", str(tmp_path / "out")]) == 0
    files = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert set(files) == {"finder.onnx", "finder-tensorrt.onnx", "scene.onnx", "processing.json", "README.md"}
    for name in ("finder.onnx", "finder-tensorrt.onnx"):
        onnx.checker.check_model(files[name], full_check=True)
    assert files["scene.onnx"] == scene.head.graph
    values = json.loads(files["processing.json"])["finder"]
    assert values["classes"] == ["person", "car"]
    decoding = BoxDecoding(**{name: values[name] for name in BoxDecoding.__slots__})
    rows = reference.decode_cells(
        run_graph(files["finder.onnx"]), decoding, values["cell_size"] * decoding.shuffle, GREY.shape
    )
    boxes = reference.suppress_overlaps(rows, decoding.iou_threshold, decoding.cross_class_iou_threshold)[
        :, :4
    ]
    assert len(boxes) > 20
    assert find_candidates(finder, GREY).boxes == pytest.approx(boxes, abs=0.01)


def test_a_classifier_is_exported_without_a_finder(tmp_path):
    assert main(["export", str(FIXTURES / "chips-mlp.irs"), "-o", str(tmp_path)]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"recogniser.onnx", "processing.json", "README.md"}


def test_a_model_without_a_network_is_rejected(tmp_path, capsys):
    assert main(["export", "hotspot", "-o", str(tmp_path / "out")]) == 2
    assert "contrast finder has no ONNX form" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_existing_files_are_not_overwritten(tmp_path, capsys):
    (tmp_path / "README.md").write_text("notes")
    assert main(["export", str(FIXTURES / "chips-mlp.irs"), "-o", str(tmp_path)]) == 2
    assert "not an empty directory" in capsys.readouterr().err
    assert (tmp_path / "README.md").read_text() == "notes"
