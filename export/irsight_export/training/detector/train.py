"""Train a detector from frames with boxes: select the data and the finder, and check the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.model import Model
from irsight.utils.text import format_count
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.training.detector.calibration import MIN_SCENE_FRAMES, MIN_TARGETS, run_stages
from irsight_export.training.detector.class_mapping import extend_base_classes, map_recogniser_classes
from irsight_export.training.detector.frame_cache import FrameSplit, load_samples
from irsight_export.training.detector.frame_selection import (
    remove_unused_classes,
    renumber_classes,
    split_frames,
    subsample_videos,
    subsample_with_targets,
)
from irsight_export.training.detector.history import fit_history_classifier
from irsight_export.training.detector.options import DetectorOptions
from irsight_export.training.detector.stages import (
    TrainedDetector,
    train_cnn_detector,
    train_contrast_detector,
)
from irsight_export.training.detector.validation import ValidationMetrics

log = logging.getLogger(__name__)

POOR_F1, USELESS_F1 = 0.5, 0.1
MAX_POINT_TARGET_SIZE = 7.0
"""Targets whose median side is below this many pixels get the contrast finder."""
_MAX_BOXES_FOR_FALLBACK = 400
"""With fewer boxes, the contrast finder is tried too if the CNN does poorly."""
_MAX_VALIDATION_FRAMES = 1000


def train_detector(frames: Sequence[LabelledFrame], classes: Sequence[str], **keywords: Any) -> Model:
    """Train a detector on `frames`, whose labels index `classes`. The keywords are `DetectorOptions` fields."""
    options = DetectorOptions(**keywords)
    all_frames, classes = remove_unused_classes(
        [each for each in frames if each.complete], classes, options.name
    )
    if options.base and options.base_finder:
        classes, labels = extend_base_classes(
            options.base.classes[: options.base_finder.class_count], classes
        )
        all_frames = renumber_classes(all_frames, labels)
    if options.chip_model:
        map_recogniser_classes(options.chip_model.classes, classes)  # rejects a missing class before training
    frames = subsample_videos(all_frames)
    boxes = np.concatenate([frame.boxes for frame in frames])
    split = _create_split(frames, classes, len(boxes), options)
    is_automatic = options.finder == "auto" and not options.base_finder
    has_point_targets = np.median(np.sqrt(boxes[:, 2] * boxes[:, 3])) < MAX_POINT_TARGET_SIZE
    if options.finder == "contrast" or (is_automatic and has_point_targets):
        log.info("training the contrast finder")
        result = train_contrast_detector(split, options)
    else:
        result = train_cnn_detector(split, options)
        checkpoint_path = result.checkpoint_path
        if is_automatic and result.metrics.f1 < POOR_F1 and len(boxes) < _MAX_BOXES_FOR_FALLBACK:
            log.info("trying the contrast finder, because the CNN does poorly: %s", result.metrics)
            result = max(result, train_contrast_detector(split, options), key=lambda each: each.metrics.f1)
        if checkpoint_path:
            checkpoint_path.unlink(missing_ok=True)
    _check_result(result, split, options)
    return replace(
        result.model,
        history=fit_history_classifier(all_frames, len(classes), result.model.grey),
        about=_create_metadata(frames, boxes, result.metrics, options),
    )


def _create_split(
    frames: Sequence[LabelledFrame], classes: tuple[str, ...], box_count: int, options: DetectorOptions
) -> FrameSplit:
    default_period = 10 if box_count > 5000 else 7 if box_count > 1500 else 5
    training, validation = split_frames(frames, options.validation_period or default_period)
    if not any(len(frame.boxes) for frame in validation):
        raise InputError(f"{options.name}: has too few boxes of each class for validation; label more frames")
    validation = subsample_with_targets(validation, _MAX_VALIDATION_FRAMES)
    log.info("%d boxes in %d frames, of which %d are for validation", box_count, len(frames), len(validation))
    return FrameSplit(classes, training, validation)


def _check_result(result: TrainedDetector, split: FrameSplit, options: DetectorOptions) -> None:
    """Raise InputError for a useless model, and warn about a poor or poorly validated one."""
    model, metrics = result.model, result.metrics
    assert model.finder is not None and model.decision is not None
    flags = ["--finder"] * (options.finder != "auto") + ["--effort"] * (options.effort < 1)
    hint = f"omit {' and '.join(flags)}, or " if flags else ""
    hint += "check that the boxes lie on their targets, and label more frames"
    if metrics.f1 < USELESS_F1:
        # A few validation frames may all be difficult, so the training frames decide.
        frames = subsample_with_targets(split.training, 100)
        outputs = run_stages(load_samples(frames, model.grey), model.finder, model.recogniser, model.decision)
        if ValidationMetrics.from_outputs(model.decision, frames, outputs).f1 < USELESS_F1:
            raise InputError(f"{options.name}: the model detects almost nothing, so it was not saved; {hint}")
    if metrics.f1 < POOR_F1:
        log.warning("the model does poorly on the validation frames; %s", hint)
    elif metrics.target_count < MIN_TARGETS:
        targets = format_count(metrics.target_count, "validation target")
        log.warning("the score and the thresholds are based on only %s; label more frames", targets)
    if model.scene and (
        scenes := [name for name in model.scene.classes if name not in model.decision.scenes]
    ):
        log.info(
            "scenes with fewer than %d validation frames or %d targets keep the default thresholds: %s",
            *(MIN_SCENE_FRAMES, MIN_TARGETS, ", ".join(scenes)),
        )


def _create_metadata(
    frames: Sequence[LabelledFrame], boxes: np.ndarray, metrics: ValidationMetrics, options: DetectorOptions
) -> dict[str, dict[str, Any]]:
    """Return `Model.about`: the new detector's data and score, and the entries of what the base contributed."""
    base_metadata = options.base.about if options.base else {}
    sizes = sorted({frame.size for frame in frames}, key=lambda size: size[0] * size[1])
    low, high = np.quantile(boxes[:, 2:].max(axis=1), [0.02, 0.98])
    detector = {
        "frame_size": " to ".join(
            dict.fromkeys(f"{width}x{height}" for width, height in (sizes[0], sizes[-1]))
        ),
        "target_size": f"{low:.0f} to {high:.0f} pixels",
        "labels": f"{len(boxes)} boxes in {len(frames)} frames",
        "held_out": str(metrics),
    }
    if options.base and options.base_finder:
        base = base_metadata.get("detector", {})
        credits = [str(base[key]) for key in ("credit", "base") if key in base]
        detector["base"] = "; ".join([Path(options.base.name).name, *credits])
        detector |= {key: base[key] for key in ("viewpoint",) if key in base}
    kept_stages = ("scene", "chips") if options.chip_model else ("scene",)
    return {stage: base_metadata[stage] for stage in kept_stages if stage in base_metadata} | {
        "detector": detector
    }
