"""A pretrained `transformers` object detector. This is the package's only importer of PyTorch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from irsight.core.errors import InputError

_SOFTMAX_MODEL_TYPES = ("detr", "yolos")
# DETR is no more accurate on thermal frames at its nominal 800 pixels, and takes twice as long.
_VARIABLE_INPUT_SIZE = {"shortest_edge": 600, "longest_edge": 1000}
_BICUBIC = 3
_MAX_ERROR_LENGTH = 200


@dataclass(frozen=True, slots=True, eq=False)
class Predictions:
    """Boxes that a teacher predicts in one image."""

    boxes: np.ndarray
    """float (n, 4): x, y, width and height in pixels."""
    scores: np.ndarray
    labels: np.ndarray
    """int (n,): indices of class groups."""

    def __getitem__(self, selection: np.ndarray) -> "Predictions":
        return Predictions(self.boxes[selection], self.scores[selection], self.labels[selection])


class TeacherNetwork:
    """Loads a model by hub name or from a directory. Only safetensors weights are read, and no model code runs."""

    def __init__(self, name: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        # Otherwise transformers asks the hub to convert a model that has no safetensors weights.
        os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            self._model, loading_info = transformers.AutoModelForObjectDetection.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, output_loading_info=True, dtype="float32"
            )
        except ImportError as error:
            raise ModuleNotFoundError(str(error), name="a library that this model requires") from error
        except Exception as error:  # The hub client, transformers and safetensors share no base class.
            cause = " ".join(str(error).split())[:_MAX_ERROR_LENGTH]
            raise InputError(
                f"{name}: cannot load the teacher ({cause}); give the hub name or the directory of a "
                "transformers object detection model with safetensors weights"
            ) from None
        if missing_keys := loading_info["missing_keys"]:
            raise InputError(
                f"{name}: lacks {len(missing_keys)} weights, such as {min(missing_keys)}; "
                "give a trained object detection model"
            )
        self._model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        self.class_names: dict[int, str] = dict(self._model.config.id2label)
        self.has_softmax_scores = self._model.config.model_type in _SOFTMAX_MODEL_TYPES
        """Softmax scores of true detections are near 1, and sigmoid scores are much lower."""

    def predict(self, image: np.ndarray, groups: Sequence[Sequence[int]], min_score: float) -> Predictions:
        """Return the boxes in the 2-D uint8 `image` that score above `min_score`.

        Each of `groups` lists class indices whose probabilities are added, and labels are indices of `groups`.
        """
        import torch

        options = {"size": _VARIABLE_INPUT_SIZE} if self._processor.size.get("shortest_edge") else {}
        inputs = self._processor(
            images=cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), resample=_BICUBIC, return_tensors="pt", **options
        )
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device))
            for first, *others in groups:
                outputs.logits[..., first] = outputs.logits[..., [first, *others]].logsumexp(dim=-1)
                outputs.logits[..., others] = -torch.inf
            (result,) = self._processor.post_process_object_detection(
                outputs, threshold=min_score, target_sizes=[image.shape]
            )
        corners, scores, class_indices = (result[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        group_indices = {group[0]: index for index, group in enumerate(groups)}
        labels = np.array([group_indices.get(index, -1) for index in class_indices.tolist()], int)
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        return Predictions(boxes, scores, labels)[labels >= 0]
