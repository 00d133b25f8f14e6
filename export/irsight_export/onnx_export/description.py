"""Describe the pre- and post-processing that an exported model's ONNX files need."""

from dataclasses import asdict
from typing import Any

from irsight.classification.classifier import Classifier
from irsight.finders.cnn import CnnFinder
from irsight.finders.cnn.finder import MAX_ENLARGEMENT, SCALE_TOLERANCE
from irsight.finders.cnn.network import INPUT_ZERO_POINT
from irsight.finders.cnn.scale_search import PART_FRACTION
from irsight.model import Model
from irsight.native.detection_abi import MAX_LOG_SIZE, MAX_WEAK_CELLS, THRESHOLD_STEP, WEAK_LOGIT

INTRODUCTION = """\
# Exported irsight model

`processing.json` holds the values that the steps below name. `irsight info` prints the model's training data,
credit and limits, which are also under `about`.
"""

FINDER_STEPS = f"""
## Finder

| File | Activations | For |
|---|---|---|
| `finder.onnx` | uint8 | onnxruntime and NPU toolchains. Integer convolutions give irsight's exact values |
| `finder-tensorrt.onnx` | symmetric int8 | TensorRT. A runtime that runs it in floating point rounds differently |

Before the network:

1. Normalise the frame to uint8 with `IntensityNormaliser(**normalisation).apply(frame)`, from
   `irsight.imaging.normalisation`. The network was trained on this mapping, so other gain controls cost accuracy.
2. Resize it, so that its area is between those of `min_frame_size` and `max_frame_size`. Enlarge by at most
   {MAX_ENLARGEMENT:g}, and skip factors within {SCALE_TOLERANCE:g} of 1.
3. Build `level_count` levels, each the 2x2 mean of the one before.
4. For each level, the input `image` is float32 (1, 1, height, width): `(grey >> 1) - {INPUT_ZERO_POINT}`, padded
   with zeros on the right and at the bottom to multiples of `alignment`.

After the network:

5. Apply a pixel shuffle by `shuffle` to the output `cells` (`DepthToSpace`, mode `CRD`). Each cell then holds one
   logit for each of `classes`, followed by `dx`, `dy`, `log_width` and `log_height`.
6. Keep the cells whose highest logit is at least `min_log_odds`. While over {MAX_WEAK_CELLS} cells of a level pass,
   raise that threshold by {THRESHOLD_STEP}, up to {WEAK_LOGIT:g}. A cell's score is the sigmoid of its highest
   logit, and its label is that logit's class.
7. Its box, in the level's pixels, has `centre_x = (column + 0.5) * cell_size + dx * offset_scale` and
   `width = size_scale * exp(clip(log_width, -{MAX_LOG_SIZE:g}, {MAX_LOG_SIZE:g}))`; y and height are alike.
8. Drop a box whose longer side is outside `box_size_band`, except below it on the first level and above it on
   the last. Convert the rest to frame pixels, and clip them to the frame.
9. In order of descending score, merge each box into the first kept box that it overlaps by more than
   `iou_threshold` (same label) or `cross_class_iou_threshold` (other label). A kept box becomes the score-weighted
   mean of those merged into it. With more than one level, also drop a box that has
   over {PART_FRACTION:.0%} of its area inside a kept box with the same label.
10. The calibrated score is `sigmoid(finder_only_gain * logit(score) + finder_only_offset)`, from `score_fusion`.
    Report the boxes that reach `score_threshold`.
"""

CLASSIFIER_STEPS = """
## Classifier heads

`scene.onnx` and `recogniser.onnx`, where the model has them, map `features`, float32 (n, feature count), to
`probabilities`, float32 (n, len(`classes`)). A `*-familiarity.onnx` file maps the same input to a value that is
below 0.5 for inputs unlike the training data.

1. The scene head reads the whole frame. The recogniser reads a crop of the normalised frame around each box,
   `crop.context_scale` times its size and at least `crop.min_size` pixels.
2. Apply the head's own `normalisation` if it has one, and resize to `chip_size` (height, width).
3. Compute the descriptor `features` with `settings`, and select the columns `bins` if there are any. Descriptors
   are irsight kernels and have no ONNX form:
   `irsight.features.registry.load_descriptor(features, settings)` creates one.
"""


def describe_finder(finder: CnnFinder, model: Model) -> dict[str, Any]:
    """Return the values that `FINDER_STEPS` names."""
    settings = {
        name: getattr(finder, name)
        for name in ("min_frame_size", "max_frame_size", "level_count", "box_size_band")
    }
    return {
        "classes": model.classes[: finder.class_count],
        "alignment": finder.network.alignment,
        "cell_size": finder.network.strides[-1] / finder.decoding.shuffle,
        **settings,
        **asdict(finder.decoding),
    }


def describe_classifier(classifier: Classifier) -> dict[str, Any]:
    """Return the values that `CLASSIFIER_STEPS` names."""
    return {
        "classes": classifier.classes,
        "normalisation": classifier.grey and classifier.grey.to_dict(),
        "chip_size": classifier.size,
        "features": classifier.descriptor.name,
        "settings": classifier.descriptor.to_dict(),
        "bins": classifier.bins,
    }
