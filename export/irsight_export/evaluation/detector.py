"""Evaluation of a detector on frames with boxes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.model import Model
from irsight.pipeline import Pipeline
from irsight.rules import Rule
from irsight.utils.text import format_count
from irsight_export.datasets.labelled import BoxDataset, SourceOptions
from irsight_export.evaluation.detection_metrics import (
    REFERENCE_FALSE_ALARMS,
    Curve,
    create_class_curve,
    create_detection_curve,
)
from irsight_export.evaluation.error_analysis import (
    ErrorAnalysis,
    analyse_errors,
    compute_ratio,
    summarise_errors,
)
from irsight_export.evaluation.label_selection import ANY_TARGET, align_classes, exclude_filtered_labels
from irsight_export.evaluation.matching import Comparison
from irsight_export.evaluation.runner import PipelineRun, run_pipelines
from irsight_export.evaluation.tracking_metrics import compute_tracking_metrics

CURVE_MIN_SCORE = 0.02
"""The threshold of the run from which the curves are computed."""
FALSE_ALARM_RATES = (0.01, 0.05, 0.1, REFERENCE_FALSE_ALARMS, 0.5, 1.0, 2.0)


@dataclass(frozen=True, eq=False)
class DetectorEvaluation:
    """A detector's metrics, and the data behind its report."""

    figures: dict[str, Any]
    """What `--json` prints."""
    all_scores: Comparison
    """Detections from `CURVE_MIN_SCORE` up."""
    reported: ErrorAnalysis
    """The detections that `run` would report."""
    budgeted: Comparison | None
    source_options: SourceOptions


def evaluate_detector(
    model: Model,
    data: BoxDataset,
    *,
    track: bool = True,
    min_score: float | None = None,
    budget_ms: float | None = None,
    threads: int = 1,
    scale: float | None = None,
    rules: Sequence[Rule] = (),
    source_options: SourceOptions | None = None,
    max_false_alarms: float = REFERENCE_FALSE_ALARMS,
) -> DetectorEvaluation:
    """Score `model` on `data`. Only clips are tracked, and `budget_ms` adds a second run for comparison.

    `track` to `rules` are the arguments of `Pipeline`, and `source_options` those of `irsight.open`.
    The suggested threshold gives at most `max_false_alarms` per frame.
    """
    if model.decision is None:
        raise InputError(
            f"{model.name}: cannot find targets; give it a directory per class, or use a detector"
        )
    data, class_indices, notes = align_classes(model.classes, data)
    data, filter_notes = exclude_filtered_labels(data, rules)
    track = track and any(frame.time is not None for frame in data.frames)
    threshold = model.decision.default.score if min_score is None else min_score
    curve_score = min(CURVE_MIN_SCORE, threshold)
    create_pipeline = partial(Pipeline, model, track, threads=threads, scale=scale, rules=rules)
    curve_run = default_run = PipelineRun(create_pipeline(min_score=curve_score), class_indices)
    # Tracks and scene thresholds make the targets depend on `min_score` in ways that filtering cannot reproduce.
    if track or (model.decision.scenes and min_score is None):
        default_run = PipelineRun(create_pipeline(min_score=min_score), class_indices)
    runs = list(dict.fromkeys([curve_run, default_run]))
    if budget_ms is not None:
        runs.append(PipelineRun(create_pipeline(budget_ms=budget_ms, min_score=curve_score), class_indices))
    run_pipelines(data.frames, runs, source_options or {})

    detections = default_run.detections
    if default_run is curve_run:
        detections = [each[each.scores >= threshold] for each in detections]
    all_scores = Comparison(data.frames, curve_run.detections)
    reported = analyse_errors(Comparison(data.frames, detections), data.classes)
    curve = create_detection_curve(all_scores)
    tracking = compute_tracking_metrics(data.frames, detections) if track else None
    unclassified = {"class_accuracy": None} if data.classes == (ANY_TARGET,) else {}
    figures: dict[str, Any] = {
        "kind": "detector",
        "format": data.format,
        "frames": len(all_scores.frames),
        "targets": len(all_scores.targets),
        "tracked": track,
        **_summarise_accuracy(all_scores, data.classes),
        "at_false_alarms": [_find_threshold(curve, rate) for rate in FALSE_ALARM_RATES if curve.target_count],
        "suggested": _find_threshold(curve, max_false_alarms),
        "reported": {"min_score": threshold, **summarise_errors(reported)},
        "tracking": tracking and asdict(tracking) | unclassified,
        "events": [
            {"rule": rule, "event": event, "count": count}
            for (rule, event), count in default_run.event_counts.items()
        ],
        "latency_ms": _summarise_latency(default_run),
        "budget": None,
        "notes": notes + filter_notes + _describe_data(data),
    }
    budgeted = None
    if budget_ms is not None:
        budgeted = Comparison(data.frames, runs[-1].detections)
        figures["budget"] = _summarise_budget(
            runs[-1], _summarise_accuracy(budgeted, data.classes), figures["map50"]
        )
    return DetectorEvaluation(figures, all_scores, reported, budgeted, source_options or {})


def _describe_data(data: BoxDataset) -> list[str]:
    notes = [f"{data.provenance} The metrics measure agreement with that model."] if data.provenance else []
    if incomplete_count := sum(not frame.complete for frame in data.frames):
        notes.append(
            f"{format_count(incomplete_count, 'frame')} may hold unlabelled targets, and so count only towards "
            "IDF1 at IoU 0.5."
        )
    if data.problems:
        notes.append(f"{format_count(len(data.problems), 'invalid label')}; the first is {data.problems[0]}")
    return notes


def _find_threshold(curve: Curve, max_false_alarms: float) -> dict[str, float | None]:
    recall, min_score = curve.find_operating_point(max_false_alarms)
    detection_rate = recall if curve.target_count else None
    return {
        "false_alarms_per_frame": max_false_alarms,
        "detection_rate": detection_rate,
        "min_score": min_score,
    }


def _summarise_accuracy(comparison: Comparison, classes: tuple[str, ...]) -> dict[str, Any]:
    labels = np.unique(comparison.target_labels).tolist()
    ap50 = {
        classes[label]: create_class_curve(comparison, label).compute_average_precision() for label in labels
    }
    return {
        "map50": compute_ratio(sum(ap50.values()), len(ap50)),
        "ap50": ap50,
        "detection_rate": create_detection_curve(comparison).find_operating_point()[0] if labels else None,
    }


def _summarise_latency(run: PipelineRun) -> dict[str, float]:
    median, p99 = np.percentile(run.latencies_ms, [50, 99]).tolist()
    return {"median": median, "p99": p99, "max": max(run.latencies_ms)}


def _summarise_budget(
    run: PipelineRun, accuracy: dict[str, Any], unbudgeted_map50: float | None
) -> dict[str, Any]:
    return {
        "budget_ms": run.pipeline.budget_ms,
        "within_budget": float(np.mean(np.array(run.latencies_ms) <= (run.pipeline.budget_ms or 0))),
        "degraded": run.degraded_count / len(run.detections),
        "unexamined_per_frame": run.unexamined_count / len(run.detections),
        **accuracy,
        "map50_kept": compute_ratio(accuracy["map50"] or 0, unbudgeted_map50 or 0),
        "latency_ms": _summarise_latency(run),
    }
