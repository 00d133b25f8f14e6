"""Print the accuracy tables of docs/geolocation.md: simulated flights, and with `--data` the rescue set."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from geographiclib.geodesic import Geodesic

from irsight import Frame, Pipeline
from irsight.core.pose import Pose
from irsight.finders.cnn.finder import CnnFinder
from irsight.geolocation import Geolocator, locate_pixel
from irsight.model import Model
from irsight.simulator.flight import FlightPlan, PoseNoise, SurveyFlight
from irsight_export.datasets.boxes import load_images, read_dataset
from irsight_export.evaluation.detection_metrics import create_detection_curve
from irsight_export.evaluation.detector import CURVE_MIN_SCORE
from irsight_export.evaluation.matching import Comparison
from irsight_export.evaluation.runner import PipelineRun

RESCUE_FOV = 46.0
"""The set states none. This value makes the median lying person in `rescue/train` 1.8 m long."""
_SEED_COUNT = 10


def measure_flights(plan: FlightPlan, noise: PoseNoise | None) -> np.ndarray:
    """Return the distance from the truth and the `error_m` of every sighting, as (2, n)."""
    image, rows = np.zeros(plan.size[::-1], np.uint8), []
    for seed in range(_SEED_COUNT):
        targets = np.random.default_rng(seed).uniform((0, -25), (110, 60), (30, 2))
        flight = SurveyFlight(seed, targets, plan, noise)
        for index in range(flight.frame_count):
            pose, indices, pixels = flight.project_targets(index)
            for target, (x, y, _) in zip(indices, pixels, strict=True):
                if position := locate_pixel(Frame(image, pose=pose), x, y):
                    geodesic = Geodesic.WGS84.Inverse(position.lat, position.lon, *flight.coordinates[target])
                    rows.append((geodesic["s12"], position.error_m))
    return np.array(rows).T


def generate_flight_rows() -> Iterator[tuple[str, ...]]:
    yield (
        "Pitch",
        "Slope",
        "Exact poses: largest miss",
        "Noisy poses: median miss",
        "Median `error_m`",
        "Inside it",
    )
    for pitch, slope in product((-90, -45, -25), (0, 0.15)):
        plan = FlightPlan(pitch=pitch, slope=slope)
        exact, (distances, errors) = measure_flights(plan, None)[0], measure_flights(plan, PoseNoise())
        lengths = exact.max(), np.median(distances), np.median(errors)
        yield (
            f"{pitch}",
            f"{slope:.0%}",
            *(f"{m:.2f} m" for m in lengths),
            f"{np.mean(distances < errors):.1%}",
        )


def evaluate_with_heights(
    model: Model, directory: Path, with_pose: bool, check_sizes: bool, step: int = 1
) -> tuple[float, float, float]:
    """Return person AP50, the detection rate and the mean milliseconds per frame, on every `step`th frame."""
    entries = json.loads((directory / "annotations.json").read_bytes())["images"]
    heights = {Path(entry["file_name"]).name: entry["altitude_m"] for entry in entries}
    frames = read_dataset(directory).frames[::step]
    pipeline = Pipeline(
        model, False, min_score=CURVE_MIN_SCORE, geolocator=Geolocator(check_sizes=check_sizes)
    )
    run = PipelineRun(pipeline, {"person": 0})
    for frame, image in zip(frames, load_images(frames), strict=True):
        pose = Pose(1, 1, heights[frame.path.name], 0, -90, 0, RESCUE_FOV) if with_pose else None
        run.process_frame(Frame(image, still=True, pose=pose))
    curve = create_detection_curve(Comparison(frames, run.detections))
    return (
        curve.compute_average_precision(),
        curve.find_operating_point()[0],
        float(np.mean(run.latencies_ms)),
    )


def generate_rescue_rows(data: Path) -> Iterator[tuple[str, ...]]:
    yield "Use of the height", "Person AP50", "Found at 0.25 false alarms a frame"
    model = Model.load("aerial")
    assert isinstance(model.finder, CnnFinder)
    fixed_scale_model = replace(model, finder=replace(model.finder, pixels_per_metre=None))
    for name, variant, with_pose, check_sizes in (
        ("None", model, False, False),
        ("Size check", fixed_scale_model, True, True),
        ("Scale", model, True, False),
        ("Both (the default)", model, True, True),
    ):
        ap50, detection_rate, _ = evaluate_with_heights(
            variant, data / "rescue" / "val", with_pose, check_sizes
        )
        yield name, f"{ap50:.3f}", f"{detection_rate:.1%}"


def print_table(rows: Iterator[tuple[str, ...]]) -> None:
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |" + ("" if index else "\n|" + "---|" * len(row)))
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the directory of the public data sets")
    arguments = parser.parse_args()
    print_table(generate_flight_rows())
    if arguments.data:
        print_table(generate_rescue_rows(arguments.data))
