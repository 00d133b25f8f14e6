"""The YOLO finder: letterboxing, inference, and the mapping of boxes back to the frame."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from irsight.core.errors import InputError
from irsight.core.validation import require
from irsight.finders.base import FinderContext, FinderOutput, FinderRequest
from irsight.finders.candidates import Candidates
from irsight.finders.yolo.network import DEFAULT_SCORE, MAX_INPUT_SIDE, YoloNetwork
from irsight.native.detection_abi import MIN_BOX_SIDE

MAX_FILE_BYTES = 500 << 20
DEFAULT_LOG_ODDS = math.log(DEFAULT_SCORE / (1 - DEFAULT_SCORE))
"""Added to a candidate's `log_odds`, this gives the log-odds of the network's own score."""
_PADDING_VALUE = 114 / 255
_MAX_SCORE = 1 - 1e-6


@dataclass(frozen=True, eq=False)
class YoloFinder:
    """Runs a YOLOv8, YOLO11 or YOLO26 detection export on the whole frame."""

    network: YoloNetwork
    kind: ClassVar[str] = "yolo"

    @property
    def classes(self) -> tuple[str, ...]:
        """The distinct class names in the export's metadata."""
        return self.network.classes

    @property
    def class_count(self) -> int:
        """The number of columns of `Candidates.classes`."""
        return len(self.classes)

    def create_detector(self, height: int, width: int, context: FinderContext) -> "YoloDetector":
        """Allocate a detector for frames of `height` by `width` pixels."""
        return YoloDetector(self.network, height, width, context)

    def to_dict(self) -> dict[str, Any]:
        """Return the finder's entry in a model file."""
        return {"graph": self.network.graph}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "YoloFinder":
        """Validate and load the result of `to_dict`."""
        require(isinstance(state["graph"], bytes), "the YOLO graph is missing")
        return cls(YoloNetwork(state["graph"]))

    @classmethod
    def from_file(cls, path: Path) -> "YoloFinder":
        """Load an `.onnx` file, or raise `InputError`."""
        try:
            require(path.stat().st_size <= MAX_FILE_BYTES, f"exceeds the limit of {MAX_FILE_BYTES >> 20} MB")
            return cls(YoloNetwork(path.read_bytes()))
        except ValueError as error:
            raise InputError(
                f"{path}: {error}; export a detection model with 'yolo export model=best.pt format=onnx'"
            ) from None


class YoloDetector:
    """Letterboxes frames as Ultralytics does. A pass cannot be divided, so a budget never defers it."""

    def __init__(self, network: YoloNetwork, height: int, width: int, context: FinderContext) -> None:
        if context.scale not in (None, 1) and not network.is_dynamic:
            raise InputError(
                f"scale {context.scale:g} does not apply to a YOLO model with a fixed input size; "
                "export it with another imgsz, or with dynamic=True"
            )
        frame_shape, input_shape = np.array([height, width]), np.array(network.input_shape)
        scale = (context.scale if network.is_dynamic else None) or (input_shape / frame_shape).min()
        resized_shape = np.maximum(np.rint(frame_shape * scale), 1).astype(int)
        if network.is_dynamic:
            input_shape = resized_shape + -resized_shape % network.stride
        if input_shape.max() > MAX_INPUT_SIDE:
            raise InputError(
                f"scale {scale:g} gives an input of over {MAX_INPUT_SIDE} pixels a side; lower it"
            )
        top, left = (input_shape - resized_shape) // 2
        self._network, self._context = network, context
        self._tensor = network.allocate_input(tuple(input_shape))
        self._tensor[0] = _PADDING_VALUE
        self._content = self._tensor[0, :, top : top + resized_shape[0], left : left + resized_shape[1]]
        self._offset = np.array([left, top] * 2, np.float32)
        self._gain = np.tile((resized_shape / frame_shape)[::-1], 2).astype(np.float32)
        self._limits = np.array([width, height] * 2, np.float32)

    def detect(self, request: FinderRequest) -> FinderOutput:
        """Search one frame. 8-bit frames are not normalised, because the model was trained on such files."""
        is_8_bit = request.image is not None and request.image.dtype == np.uint8
        image = request.image if is_8_bit else request.pyramid.image
        resized = cv2.resize(np.asarray(image), self._content.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
        self._content[:] = resized / np.float32(255)
        corners, scores, labels, omitted_count = self._network.detect(
            self._tensor, self._context.thread_pool.count
        )
        corners = np.clip((corners - self._offset) / self._gain, 0, self._limits)
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        scores = np.minimum(scores, _MAX_SCORE)
        classes = np.zeros((len(labels), len(self._network.classes)), np.float32)
        classes[np.arange(len(labels)), labels] = 1
        candidates = Candidates(boxes, np.log(scores / (1 - scores)) - np.float32(DEFAULT_LOG_ODDS), classes)
        self._context.scheduler.record_stage("finder")
        return FinderOutput(candidates[boxes[:, 2:].min(axis=1) >= MIN_BOX_SIDE], omitted_count)
