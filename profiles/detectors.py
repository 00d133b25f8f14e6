"""The detectors' accuracy, robustness and training cost: `python -m profiles.detectors --data DIR`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from irsight import Pipeline
from irsight.model import Model
from irsight_export.datasets.boxes import BoxDataset, load_images, read_dataset
from irsight_export.evaluation.detector import evaluate_detector
from irsight_export.training.detector.frame_selection import renumber_classes

Rows = Iterator[tuple[str, str]]
Transform = Callable[[np.ndarray], np.ndarray]

TRANSFORMS: dict[str, Transform] = {
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "double size": lambda image: cv2.resize(image, None, fx=2, fy=2),
    "black-hot": np.invert,
    "16-bit counts": lambda image: image.astype(np.uint16) * 8 + 20000,
}
PERSON_CLIPS = ("camel-01", "camel-03", "camel-07", "camel-16")
VEHICLE_CLIPS = ("camel-10", "camel-16")
"""The clips of `perimeter` that label each class."""


def write_transformed(dataset: BoxDataset, transform: Transform, directory: Path) -> BoxDataset:
    """Write a transformed copy of a set of stills in YOLO's layout, and return it with scaled boxes."""
    directory.mkdir()
    (directory / "classes.txt").write_text("\n".join(dataset.classes))
    frames = []
    for frame, image in zip(dataset.frames, map(transform, load_images(dataset.frames)), strict=True):
        path, scale = directory / f"{frame.path.stem}.png", image.shape[1] / frame.size[0]
        cv2.imwrite(str(path), image, [cv2.IMWRITE_PNG_COMPRESSION, 1])
        centred = np.hstack([frame.boxes[:, :2] + frame.boxes[:, 2:] / 2, frame.boxes[:, 2:]])
        np.savetxt(
            path.with_suffix(".txt"), np.column_stack([frame.labels, centred / np.tile(frame.size, 2)]), "%g"
        )
        size = image.shape[1], image.shape[0]
        frames.append(
            replace(frame, path=path, size=size, boxes=frame.boxes * scale, ignore=frame.ignore * scale)
        )
    return replace(dataset, frames=frames)


def compute_metrics(model: Model, dataset: BoxDataset, **options: Any) -> dict[str, Any]:
    return evaluate_detector(model, dataset, **options).figures


def format_metrics(metrics: dict[str, Any]) -> str:
    ap50 = ", ".join(f"{name} {value:.3f}" for name, value in metrics["ap50"].items())
    return f"mAP50 {metrics['map50']:.3f} ({ap50}); found {metrics['detection_rate']:.1%}"


def select_class(dataset: BoxDataset, name: str, sequences: tuple[str, ...] = ("",)) -> BoxDataset:
    """Return the frames whose sequence contains one of `sequences`, with only the boxes of class `name`."""
    frames = [frame for frame in dataset.frames if any(part in frame.sequence for part in sequences)]
    labels = [0 if each == name else -1 for each in dataset.classes]
    return replace(dataset, classes=(name,), frames=renumber_classes(frames, labels))


def run_training(data: Path, model_path: Path, *options: str) -> tuple[Model, str]:
    """Run `irsight train detector`, and return the model and a description of its time and peak memory."""
    start_time = time.monotonic()
    command = [
        sys.executable,
        "-m",
        "irsight",
        "train",
        "detector",
        str(data),
        "-o",
        str(model_path),
        *options,
    ]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    cost = f"{(time.monotonic() - start_time) / 60:.1f} minutes, {usage.ru_maxrss / 1e6:.2f} GB"
    return Model.load(model_path), cost


def measure_aerial(data: Path, scratch: Path) -> Rows:
    model, validation = Model.load("aerial"), read_dataset(data / "aerial/val")
    metrics = compute_metrics(model, validation)
    yield "`aerial` on `aerial/val`", format_metrics(metrics)
    yield (
        "`aerial` on `rescue/val`",
        format_metrics(compute_metrics(model, read_dataset(data / "rescue/val"))),
    )
    for name, transform in TRANSFORMS.items():
        ap50 = compute_metrics(model, write_transformed(validation, transform, scratch / name))["ap50"]
        yield f"Person AP50 kept, {name}", f"{ap50['person'] / metrics['ap50']['person']:.1%}"


def measure_sky(data: Path, scratch: Path) -> Rows:
    metrics = compute_metrics(Model.load("sky"), read_dataset(data / "sky/val"))
    yield "`sky` on `sky/val`", format_metrics(metrics)
    yield "`sky`, tracks", ", ".join(f"{name} {value:.3g}" for name, value in metrics["tracking"].items())


def measure_ground(data: Path, scratch: Path) -> Rows:
    model, perimeter = Model.load("ground"), read_dataset(data / "perimeter")
    datasets = {
        f"`{name}/val`": read_dataset(data / name, split="val") for name in ("street", "harbour", "ground")
    }
    datasets["`perimeter`, people"] = select_class(perimeter, "person", PERSON_CLIPS)
    datasets["`perimeter`, vehicles"] = select_class(perimeter, "vehicle", VEHICLE_CLIPS)
    for name, dataset in datasets.items():
        yield (
            f"`ground` on {name}, frame by frame",
            format_metrics(compute_metrics(model, dataset, track=False)),
        )


def measure_budget(data: Path, scratch: Path) -> Rows:
    """The speed of a shared machine drifts, so each round takes its budget from its own median."""
    model, validation = Model.load("aerial"), read_dataset(data / "aerial/val")
    images, pipeline = list(load_images(validation.frames)), Pipeline(model, track=False)
    results = []
    for _ in range(5):
        budget_ms = 0.6 * float(np.median([pipeline.process(image).latency_ms for image in images]))
        results.append(compute_metrics(model, validation, budget_ms=budget_ms)["budget"])
    for key in ("within_budget", "map50_kept"):
        yield f"At 60% of `aerial`'s median: {key}", f"{np.mean([result[key] for result in results]):.1%}"


def measure_training(data: Path, scratch: Path) -> Rows:
    for name, options in {
        "street": (),
        "harbour": ("--base", "ground"),
        "small-targets": (),
        "aerial": (),
    }.items():
        model, cost = run_training(data / name, scratch / f"{name}.irs", *options)
        metrics = compute_metrics(model, read_dataset(data / name, split="val"))
        yield " ".join([f"Trained on `{name}`", *options]), f"{format_metrics(metrics)}; {cost}"


def measure_scaling(data: Path, scratch: Path) -> Rows:
    directory = scratch / "frames"
    dataset = write_transformed(read_dataset(data / "aerial/train"), np.asarray, directory)
    options = "--effort", "0.05"
    yield "`aerial/train`, effort 0.05", run_training(directory, scratch / "once.irs", *options)[1]
    for copy_index in range(1, 10):
        for frame in dataset.frames:
            for path in (frame.path, frame.path.with_suffix(".txt")):
                os.link(path, path.with_name(f"copy{copy_index}-{path.name}"))
    yield "Ten times as many frames", run_training(directory, scratch / "tenfold.irs", *options)[1]


def main() -> None:
    functions = measure_aerial, measure_sky, measure_ground, measure_budget, measure_training, measure_scaling
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(prog="python -m profiles.detectors", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            for row in parts[name](arguments.data, Path(scratch)):
                print("| {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
