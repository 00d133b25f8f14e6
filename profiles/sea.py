"""Print the detection accuracy in docs/sea.md: the contrast finder, untrained and trained, and the sea model."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from irsight.model import Model
from irsight.simulator import TARGETS
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import BoxDataset
from irsight_export.evaluation.detector import evaluate_detector
from irsight_export.starters.sea_frames import simulate_labelled_frames
from irsight_export.training.detector.train import train_detector
from profiles.papers.results import Table
from profiles.papers.scenes import get_trial_seeds


def _measure_detection(model: Model, data: BoxDataset) -> tuple[str, str, str]:
    metrics = evaluate_detector(model, data, track=False).figures
    reported = metrics["reported"]
    return (
        f"{metrics['detection_rate']:.1%}",
        f"{reported['detection_rate']:.1%}",
        f"{reported['false_alarms_per_frame']:.2f}",
    )


def generate_rows(data: Path) -> Iterator[tuple[str, ...]]:
    """Yield the model, the frames and the detection rates of each row."""
    small_targets, street = (read_dataset(data / name, split="val") for name in ("small-targets", "street"))
    hotspot, sea, training = Model.load("hotspot"), Model.load("sea"), read_dataset(data / "small-targets")
    yield "`hotspot`", "small-targets", *_measure_detection(hotspot, small_targets)
    yield "`sea`", "small-targets", *_measure_detection(sea, small_targets)
    trained = train_detector(training.frames, training.classes, finder="contrast")
    yield "trained on `small-targets/train`", "small-targets", *_measure_detection(trained, small_targets)
    yield "`hotspot`", "street", *_measure_detection(hotspot, street)
    with tempfile.TemporaryDirectory() as directory:
        simulated = BoxDataset(TARGETS, simulate_labelled_frames(get_trial_seeds(0)[1], Path(directory)))
        yield "`hotspot`", "simulated", *_measure_detection(hotspot, simulated)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m profiles.sea", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"--data must be a directory, got {arguments.data}")
    header = (
        "Model",
        "Frames",
        "Found at 0.25 false alarms a frame",
        "Found by default",
        "False alarms a frame",
    )
    print(Table("detectors", header, list(generate_rows(arguments.data))).format_markdown())


if __name__ == "__main__":
    main()
