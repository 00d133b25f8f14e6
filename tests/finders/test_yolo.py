import json
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import irsight
from irsight.core.errors import InputError
from irsight.finders.yolo import session
from irsight.finders.yolo.finder import YoloFinder
from irsight.model import Model
from tests.support.runs import run_cli, run_lines

# Left, top, right, bottom, score and class, relative to the input's brightest pixel.
DETECTIONS = np.array(
    [(0, 0, 16, 8, 0.9, 1), (1, 0, 17, 8, 0.8, 1), (0, 0, 16, 8, 0.3, 0), (0, 8, 4, 12, 0.2, 0)]
)


def create_graph(input_shape=(1, 3, 64, 64), end_to_end=False, input_type=TensorProto.FLOAT, **metadata):
    """Return a graph with the interface of an Ultralytics export, whose boxes follow the brightest pixel."""
    if end_to_end:
        offsets = np.zeros((300, 6))
        offsets[:3] = DETECTIONS[[0, 2, 3]]
        x_mask, y_mask = np.eye(6)[[0, 2]].sum(axis=0), np.eye(6)[[1, 3]].sum(axis=0)
    else:
        starts, ends, scores, labels = np.split(DETECTIONS, [2, 4, 5], axis=1)
        offsets = np.hstack([(starts + ends) / 2, ends - starts, scores * (labels == [0, 1])]).T
        x_mask, y_mask = np.eye(6)[:2, :, None]
    constants = {"offsets": offsets[None], "x_mask": x_mask, "y_mask": y_mask}
    nodes = [helper.make_node("Cast", ["images"], ["pixels"], to=TensorProto.FLOAT)]
    for name, axes in (("x", [0, 1, 2]), ("y", [0, 1, 3])):
        nodes += [
            helper.make_node("ReduceMax", ["pixels"], [f"{name}_maxima"], axes=axes, keepdims=0),
            helper.make_node("ArgMax", [f"{name}_maxima"], [f"{name}_index"]),
            helper.make_node("Cast", [f"{name}_index"], [name], to=TensorProto.FLOAT),
            helper.make_node("Mul", [name, f"{name}_mask"], [f"{name}_shift"]),
        ]
    nodes.append(helper.make_node("Sum", ["offsets", "x_shift", "y_shift"], ["output0"]))
    graph = helper.make_graph(
        nodes,
        "detector",
        [helper.make_tensor_value_info("images", input_type, input_shape)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, (1, *offsets.shape))],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    metadata = {"names": {0: "person", 1: "deer"}, "task": "detect", "imgsz": [64, 64]} | metadata
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items() if value is not None})
    return model


def save_graph(directory, graph, **options):
    onnx.save(graph, directory / "best.onnx", **options)
    return directory / "best.onnx"


def render_square(shape=(96, 128), dtype=np.uint8):
    image = np.zeros(shape, dtype)
    image[20:40, 30:50] = 255
    return image


def list_targets(path, image, **options):
    targets = irsight.Pipeline.load(path, track=False, **options).process(image).targets
    return [(target.label, round(target.score, 4), target.box) for target in targets]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"end_to_end": True},
        {"input_shape": (2, 1, 64, 64)},
        {"input_shape": ("batch", 3, "height", "width")},
        {"input_type": TensorProto.FLOAT16},
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", [(96, 128), (128, 72)])
def test_letterboxed_boxes_are_mapped_back_to_the_frame(options, shape, tmp_path):
    path = save_graph(tmp_path, create_graph(**options))
    box = (30, 20, 32, 16)
    assert list_targets(path, render_square(shape)) == [("deer", 0.9, box), ("person", 0.3, box)]


def test_min_score_replaces_the_default_and_16_bit_frames_are_normalised(tmp_path):
    targets = list_targets(
        save_graph(tmp_path, create_graph()), render_square(dtype=np.uint16), min_score=0.1
    )
    assert targets[2] == ("person", 0.2, (30, 36, 8, 8))


def test_scale_needs_a_dynamic_input(tmp_path):
    path = save_graph(tmp_path, create_graph((1, 3, "height", "width")))
    assert list_targets(path, render_square(), scale=1)[0] == ("deer", 0.9, (30, 20, 16, 8))
    with pytest.raises(InputError, match="fixed input size"):
        list_targets(save_graph(tmp_path, create_graph()), render_square(), scale=2)


def test_commands_accept_the_export_and_its_saved_model(tmp_path, capsys):
    path, image_path = save_graph(tmp_path, create_graph()), tmp_path / "a.png"
    cv2.imwrite(str(image_path), render_square())
    Model.load(path).save(tmp_path / "saved.irs")
    for model in (path, tmp_path / "saved.irs"):
        (line,) = run_lines(tmp_path, image_path, "--model", model, "--classes", "deer", "--threads", 2)
        assert [(target["label"], target["box"]) for target in line["targets"]] == [
            ("deer", [30, 20, 32, 16])
        ]
    assert (
        run_cli("dataset", image_path, "--model", path, "-o", tmp_path / "set", "--classes", "fox,Deer") == 0
    )
    assert (tmp_path / "set/labels/a.txt").read_text() == "1 0.359375 0.291667 0.250000 0.166667\n"
    capsys.readouterr()
    assert run_cli("evaluate", tmp_path / "set", "--model", path, "--json") == 0
    assert json.loads(capsys.readouterr().out)["ap50"] == {"Deer": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"names": None}, "no class names"),
        ({"names": "__import__('os').getcwd()"}, "no class names"),
        ({"names": {0: "person"}}, r"expected an output of \[batch, 5, anchors\]"),
        ({"task": "pose"}, "its task is pose"),
        ({"head": "RTDETRDecoder"}, "RT-DETR"),
    ],
)
def test_other_graph_is_rejected_with_its_shapes(options, cause, tmp_path):
    with pytest.raises(
        InputError, match=cause + r".*input is \[1, 3, 64, 64\] and its output is \[1, 6, 4\]"
    ):
        YoloFinder.from_file(save_graph(tmp_path, create_graph(**options)))


def test_external_data_is_rejected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save_graph(
        tmp_path, create_graph(), save_as_external_data=True, location="weights", size_threshold=0
    )
    with pytest.raises(InputError, match="external data"):
        YoloFinder.from_file(path)


@pytest.mark.parametrize("is_nested", [False, True])
def test_custom_operator_is_rejected(is_nested, tmp_path):
    graph, node = create_graph(), helper.make_node("Gelu", ["pixels"], ["unused"], domain="com.microsoft")
    if is_nested:
        node = helper.make_node(
            "If", ["x"], ["unused"], then_branch=helper.make_graph([node], "branch", [], [])
        )
    graph.graph.node.append(node)
    with pytest.raises(InputError, match=r"custom operators, of the domain 'com\.microsoft'"):
        YoloFinder.from_file(save_graph(tmp_path, graph))


def test_truncated_and_corrupt_files_load_or_raise_input_error(tmp_path):
    random, data, path = np.random.default_rng(0), create_graph().SerializeToString(), tmp_path / "best.onnx"
    error_count = 0
    for index in range(100):
        mutated = bytearray(data[: random.integers(len(data))] if index % 4 == 0 else data)
        if mutated:
            mutated[random.integers(len(mutated))] = random.integers(256)
        path.write_bytes(mutated)
        try:
            list_targets(path, render_square())
        except InputError:
            error_count += 1
    assert 25 <= error_count < 100


@pytest.mark.parametrize(
    ("installed", "failing", "expected"),
    [
        (["Tensorrt", "CUDA", "CPU"], None, ["Tensorrt", "CUDA", "CPU"]),
        (["Tensorrt", "CUDA", "CPU"], "Tensorrt", ["CUDA", "CPU"]),
        (["CUDA", "CPU"], "CUDA", ["CPU"]),
        (["Azure", "CPU"], None, ["CPU"]),
    ],
)
def test_fastest_working_provider_is_selected(installed, failing, expected, tmp_path, monkeypatch):
    def create_session(_graph, _thread_count, providers):
        names = [
            (name if isinstance(name, str) else name[0]).removesuffix("ExecutionProvider")
            for name in providers
        ]
        if failing in names:
            raise RuntimeError("missing library")
        return SimpleNamespace(get_providers=lambda: names)

    runtime = SimpleNamespace(
        get_available_providers=lambda: [f"{name}ExecutionProvider" for name in installed]
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(session, "import_onnxruntime", lambda: runtime)
    monkeypatch.setattr(session, "create_session", create_session)
    assert session.create_fastest_session(b"", 1).get_providers() == expected
