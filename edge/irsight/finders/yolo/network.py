"""An Ultralytics ONNX export: its metadata, its session, and the decoding of its output."""

import ast
from typing import Any

import cv2
import numpy as np

from irsight.core.errors import InputError
from irsight.core.frame import MAX_SIDE
from irsight.core.validation import require, validate_number
from irsight.finders.yolo.graph_validation import validate_graph
from irsight.finders.yolo.session import create_fastest_session

MAX_INPUT_SIDE = MAX_SIDE // 2
MIN_SCORE = 0.01
DEFAULT_SCORE = 0.25
"""Ultralytics' default confidence threshold."""
_NMS_IOU = 0.7
_MAX_NMS_INPUT_COUNT = 3000
_MAX_METADATA_LENGTH = 1 << 20
_MAX_BATCH_SIZE = 64
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_END_TO_END_COLUMNS = 6
"""Left, top, right, bottom, score and class."""


def _parse_literal(metadata: dict[str, str], key: str, default: Any = None) -> Any:
    """Ultralytics stores each value as its Python `repr`."""
    try:
        return ast.literal_eval(metadata[key][:_MAX_METADATA_LENGTH])
    except (KeyError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return default


def _parse_class_names(metadata: dict[str, str]) -> tuple[str, ...]:
    names = _parse_literal(metadata, "names")
    if isinstance(names, dict):
        names = [names.get(index, names.get(str(index), index)) for index in range(len(names))]
    require(isinstance(names, list) and names, "its metadata has no class names")
    return tuple(str(name) for name in names)


def _format_shapes(tensors: list[Any]) -> str:
    return ", ".join(f"[{', '.join(map(str, tensor.shape))}]" for tensor in tensors[:6]) or "none"


class YoloNetwork:
    """Validates and runs a graph. An unsupported one raises `ValueError`, which names the cause."""

    def __init__(self, graph: bytes) -> None:
        validate_graph(graph)
        try:
            session = create_fastest_session(graph, 1)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ValueError(f"does not load in onnxruntime ({str(error)[:200]})") from None
        self.graph, self._sessions = graph, {1: session}
        inputs, outputs = session.get_inputs(), session.get_outputs()
        try:
            self._read_interface(session.get_modelmeta().custom_metadata_map, inputs, outputs)
        except Exception as error:
            raise ValueError(
                f"is not an Ultralytics YOLO detector ({str(error)[:200]}); "
                f"its input is {_format_shapes(inputs)} and its output is {_format_shapes(outputs)}"
            ) from None

    def _read_interface(self, metadata: dict[str, str], inputs: list[Any], outputs: list[Any]) -> None:
        names = _parse_class_names(metadata)
        self.classes = tuple(dict.fromkeys(names))
        self._class_indices = np.array([self.classes.index(name) for name in names])
        require(metadata.get("task", "detect") == "detect", f"its task is {metadata.get('task')}")
        architecture = metadata.get("head", "") + metadata.get("description", "")
        require("rtdetr" not in architecture.lower().replace("-", ""), "it is RT-DETR")
        require(len(inputs) == len(outputs) == 1, "expected one input and one output")
        shape = [side if isinstance(side, int) else None for side in inputs[0].shape]
        is_image = len(shape) == 4 and shape[1] in (1, 3, None) and inputs[0].type in _INPUT_TYPES
        require(is_image, "expected a float input of [batch, 1 or 3, height, width]")
        self.is_dynamic = None in shape[2:]
        size = _parse_literal(metadata, "imgsz", (640, 640)) if self.is_dynamic else shape[2:]
        self.input_shape = tuple(validate_number(side, 1, MAX_INPUT_SIDE, int) for side in size)
        self.stride = validate_number(_parse_literal(metadata, "stride", 32), 1, 128, int)
        self._batch_shape = validate_number(shape[0] or 1, 1, _MAX_BATCH_SIZE, int), shape[1] or 3
        self._input_name, self._input_type = inputs[0].name, _INPUT_TYPES[inputs[0].type]

        output_shape = outputs[0].shape
        if not output_shape or not all(isinstance(side, int) for side in output_shape[1:]):
            output_shape = self._run(self.allocate_input(self.input_shape), 1).shape
        require(len(output_shape) == 3, "expected an output of three dimensions")
        is_raw = output_shape[1] == 4 + len(names) and not _parse_literal(metadata, "end2end")
        require(
            is_raw or output_shape[2] == _END_TO_END_COLUMNS,
            f"expected an output of [batch, {4 + len(names)}, anchors] or [batch, boxes, 6]",
        )
        self._is_end_to_end = not is_raw

    def allocate_input(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return a zeroed (batch, channels, height, width) input tensor for `shape` (height, width)."""
        return np.zeros((*self._batch_shape, *shape), self._input_type)

    def detect(self, tensor: np.ndarray, thread_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Run the graph, and decode the batch's first image.

        Returns (n, 4) boxes as left, top, right, bottom in input pixels, their descending scores, their indices
        into `classes`, and the number of boxes from `DEFAULT_SCORE` up that the capacity limit omitted.
        """
        output = self._run(tensor, thread_count)[0].astype(np.float32, copy=False)
        scores = output[:, 4] if self._is_end_to_end else output[4:].max(axis=0)
        order = np.flatnonzero(scores >= MIN_SCORE)
        order = order[np.argsort(-scores[order], kind="stable")]
        rows = output[order] if self._is_end_to_end else output[:, order].T
        is_valid = np.isfinite(rows).all(axis=1)
        if self._is_end_to_end:
            rows = rows[is_valid & (rows[:, 5] >= 0) & (rows[:, 5] < len(self._class_indices))]
            return rows[:, :4], rows[:, 4], self._class_indices[rows[:, 5].astype(int)], 0
        rows, scores = rows[is_valid][:_MAX_NMS_INPUT_COUNT], scores[order[is_valid]]
        omitted_count = int(np.count_nonzero(scores[len(rows) :] >= DEFAULT_SCORE))
        labels, starts = self._class_indices[rows[:, 4:].argmax(axis=1)], rows[:, :2] - rows[:, 2:4] / 2
        # Each class is moved to its own range of coordinates, so that only boxes of one class overlap.
        separated = np.hstack([starts + 4.0 * MAX_INPUT_SIDE * labels[:, None], rows[:, 2:4]])
        kept = np.array(
            cv2.dnn.NMSBoxes(separated.tolist(), scores[: len(rows)].tolist(), 0, _NMS_IOU), np.intp
        )
        return np.hstack([starts, starts + rows[:, 2:4]])[kept], scores[kept], labels[kept], omitted_count

    def _run(self, tensor: np.ndarray, thread_count: int) -> np.ndarray:
        if thread_count not in self._sessions:
            self._sessions[thread_count] = create_fastest_session(self.graph, thread_count)
        try:
            return self._sessions[thread_count].run(None, {self._input_name: tensor})[0]
        except Exception as error:  # onnxruntime's errors share no base class.
            raise InputError(
                f"the ONNX model fails on an input of {list(tensor.shape)} ({str(error)[:200]}); export it again"
            ) from None
