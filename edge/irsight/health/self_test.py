"""Compare a target device's results with the host's: features bit for bit, scores within a tolerance.

A bundle's `selftest` directory contains `frames.npz`, and `expected.json` with an entry for each model file.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.features.descriptor import describe_bins
from irsight.model import Model
from irsight.pipeline import Pipeline
from irsight.utils.text import format_count

DIRECTORY_NAME = "selftest"
TOLERANCE = 1e-3
# onnxruntime's convolutions, and its quantised ones above all, round differently on each architecture.
_IMPORTED_NETWORK_TOLERANCE = 0.05
# Weak candidates are included, so that frames unlike the model's training data still exercise it.
_MIN_SCORE = 0.02


def compute_results(model: Model, images: Sequence[np.ndarray]) -> dict[str, Any]:
    """Return the features, scores and targets of `model` on consecutive `images`, as JSON values."""
    results: dict[str, Any] = {}
    for name, classifier in (("scene", model.scene), ("recogniser", model.recogniser)):
        if classifier is not None:
            chips = np.stack([classifier.prepare(image) for image in images[:2]])
            results[name] = {
                "features": hash_array(describe_bins(classifier.descriptor, chips, classifier.bins)),
                "scores": classifier.probabilities(chips).tolist(),
            }
    if model.finder is not None or model.selects_model:
        untracked = _detect_targets(Pipeline(model, track=False, min_score=_MIN_SCORE), images)
        if model.finder and model.finder.kind == "yolo":
            results["top_scores"] = [
                max([0.0, *(target["score"] for target in frame)]) for frame in untracked
            ]
        else:
            results |= {"untracked": untracked, "tracked": _detect_targets(Pipeline(model), images)}
    return results


def hash_array(array: np.ndarray) -> str:
    """Return a short digest of the array's bytes."""
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def _detect_targets(pipeline: Pipeline, images: Sequence[np.ndarray]) -> list[list[dict[str, Any]]]:
    return [
        [
            {"box": list(map(float, target.box)), "label": target.label, "score": float(target.score)}
            for target in sorted(pipeline.process(image).targets, key=lambda target: target.box)
        ]
        for image in images
    ]


def find_differences(expected: Any, actual: Any, path: str = "") -> Iterator[str]:
    """Describe each position, prefixed with `path`, at which two JSON values differ beyond the tolerance."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            yield from find_differences(expected.get(key), actual.get(key), f"{path} {key}".lstrip())
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            yield f"{path} has {len(actual)} items, expected {len(expected)}"
        else:
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                yield from find_differences(*pair, path=f"{path}[{index}]")
    elif isinstance(expected, float) and isinstance(actual, float):
        tolerance = _IMPORTED_NETWORK_TOLERANCE if "top_scores" in path else TOLERANCE
        if not math.isclose(expected, actual, abs_tol=tolerance):
            yield f"{path} is {actual:.4f}, expected {expected:.4f}"
    elif expected != actual:
        yield f"{path} is {actual}, expected {expected}"


def _compute_bundle_results(bundle_directory: Path, images: Sequence[np.ndarray]) -> dict[str, Any]:
    return {
        path.name: compute_results(Model.load(path), images)
        for path in sorted(bundle_directory.glob("*.irs"))
    }


def write_self_test(bundle_directory: Path, images: Sequence[np.ndarray]) -> None:
    """Store `images`, and this machine's results on them for every model in `bundle_directory`."""
    directory = bundle_directory / DIRECTORY_NAME
    directory.mkdir()
    np.savez_compressed(directory / "frames.npz", *images)
    (directory / "expected.json").write_text(json.dumps(_compute_bundle_results(bundle_directory, images)))


def run_self_test(bundle_directory: Path) -> str:
    """Return a description of what was compared. Raise `InputError` if a result differs from the host's."""
    directory = bundle_directory / DIRECTORY_NAME
    with np.load(directory / "frames.npz") as frames:
        images = list(frames.values())
    expected = json.loads((directory / "expected.json").read_text())
    if differences := list(find_differences(expected, _compute_bundle_results(bundle_directory, images))):
        raise InputError(f"{len(differences)} results differ from the host's, first: {differences[0]:.200}")
    candidate_count = sum(len(frame) for model in expected.values() for frame in model.get("untracked", []))
    return (
        f"{format_count(len(expected), 'model')}, {format_count(len(images), 'frame')} and "
        f"{format_count(candidate_count, 'candidate')} match the host's results"
    )
