"""Each starter model's accuracy and time per frame, with and without each of its optional stages."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from irsight.model import Model
from irsight.simulator import TARGETS
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import BoxDataset
from irsight_export.evaluation.detector import evaluate_detector
from irsight_export.starters.sea_frames import simulate_labelled_frames
from profiles.papers.results import Setup, Table

OPTIONAL_STAGES = ("recogniser", "scene", "motion", "history")
DATA_SETS = {"aerial": "aerial", "ground": "perimeter", "sky": "sky"}
_SIMULATED_SEEDS = range(10_330, 10_580)


def remove_stage(model: Model, stage: str) -> Model:
    """Return `model` without one of `OPTIONAL_STAGES`, and without the settings that depend on it."""
    assert model.decision is not None
    fusion = replace(model.decision, scenes={}) if stage == "scene" else model.decision
    changes: dict[str, Any] = {stage: None}
    return replace(model, decision=fusion, **changes)


def _measure_model(model: Model, data: BoxDataset) -> tuple[str, ...]:
    metrics = evaluate_detector(model, data).figures
    reported, class_accuracy = metrics["reported"], (metrics["tracking"] or {}).get("class_accuracy")
    return (
        f"{metrics['map50']:.3f}",
        f"{metrics['detection_rate']:.1%}",
        f"{reported['detection_rate']:.1%} at {reported['false_alarms_per_frame']:.2f}",
        "" if class_accuracy is None else f"{class_accuracy:.1%}",
        f"{metrics['latency_ms']['median']:.2f}",
    )


def run_comparison(setup: Setup) -> Iterator[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        simulated = BoxDataset(TARGETS, simulate_labelled_frames(_SIMULATED_SEEDS, Path(directory)))
        for name in (*DATA_SETS, "sea"):
            model, data_name = Model.load(name), DATA_SETS.get(name, "simulated")
            data = simulated if name == "sea" else read_dataset(setup.data / data_name, split="val")
            rows.append((f"`{name}`", data_name, "all", *_measure_model(model, data)))
            for stage in OPTIONAL_STAGES:
                if getattr(model, stage) is not None:
                    rows.append(
                        ("", "", f"without {stage}", *_measure_model(remove_stage(model, stage), data))
                    )
    header = ("Model", "Frames", "Stages", "mAP50", "Found at 0.25 false alarms a frame")
    yield Table(
        "ablation", (*header, "Found by default, at false alarms", "Tracks classified correctly", "ms"), rows
    )
