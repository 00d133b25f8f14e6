"""Collect the files of an exported model."""

import json
from dataclasses import asdict
from typing import Any

from irsight.finders.cnn import CnnFinder
from irsight.model import Model
from irsight_export.onnx_export import description
from irsight_export.onnx_export.finder_graph import build_finder_graph


def export_model(model: Model) -> dict[str, bytes]:
    """Return the contents of each file by name. The result is empty if `model` has no network to export."""
    files: dict[str, bytes] = {}
    values: dict[str, Any] = {"about": model.about, "normalisation": model.grey.to_dict()}
    text = description.INTRODUCTION
    if isinstance(model.finder, CnnFinder):
        files["finder.onnx"] = build_finder_graph(model.finder.network)
        files["finder-tensorrt.onnx"] = build_finder_graph(model.finder.network, is_signed=True)
        values["finder"] = description.describe_finder(model.finder, model)
        text += description.FINDER_STEPS
    for name, classifier in (("scene", model.scene), ("recogniser", model.recogniser)):
        if classifier is not None:
            files[f"{name}.onnx"] = classifier.head.graph
            if classifier.familiarity_head is not None:
                files[f"{name}-familiarity.onnx"] = classifier.familiarity_head.graph
            values[name] = description.describe_classifier(classifier)
    if not files:
        return {}
    if model.scene or model.recogniser:
        text += description.CLASSIFIER_STEPS
    if fusion := model.decision:
        values |= {
            "score_fusion": asdict(fusion.weights),
            "score_threshold": fusion.default.score,
            "crop": asdict(fusion.crop_settings),
        }
    processing = json.dumps(values, indent=1, default=lambda array: array.tolist())
    return files | {"processing.json": processing.encode(), "README.md": text.encode()}
