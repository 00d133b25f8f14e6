"""Print the site recogniser's accuracy in docs/classifiers.md: `ground`, corrected on `harbour/train`."""

import argparse
import time
from pathlib import Path

import numpy as np

from irsight.core.errors import InputError
from irsight.model import Model
from irsight_export.datasets.boxes import read_dataset
from irsight_export.evaluation.detector import evaluate_detector
from irsight_export.training.recogniser.examples import label_by_finder
from irsight_export.training.recogniser.mining import mine_examples, select_examples
from irsight_export.training.recogniser.train import RecogniserOptions, train_site_recogniser
from profiles.papers.results import Table, format_mean

VARIANTS = {
    "--count 25": (25, {}),
    "--count 100": (100, {}),
    "--count 25 --features msmf-clbp+hog-fv --head mk-tradaboost": (
        25,
        {"features": "msmf-clbp+hog-fv", "head": "mk-tradaboost", "bin_count": None},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m profiles.recogniser", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    parser.add_argument("--base", default="ground", help="the model to correct (default: ground)")
    parser.add_argument("--trials", type=int, default=3, help="the number of seeds (default: 3)")
    arguments = parser.parse_args()
    base, validation = Model.load(arguments.base), read_dataset(arguments.data / "harbour", split="val")

    def measure_model(model: Model, training_seconds: float) -> list[float]:
        metrics = evaluate_detector(model, validation).figures
        reported = metrics["reported"]
        rates = [
            100 * metrics["detection_rate"],
            100 * reported["detection_rate"],
            reported["false_alarms_per_frame"],
        ]
        return [*rates, metrics["latency_ms"]["median"], training_seconds]

    start = time.process_time()
    mined = mine_examples(read_dataset(arguments.data / "harbour"), base)
    mining_seconds = time.process_time() - start
    results = {"no recogniser": [measure_model(base, 0)]}
    for name, (count, settings) in VARIANTS.items():
        results[name] = []
        for seed in range(arguments.trials):
            start = time.process_time()
            examples, others = select_examples(mined, count, seed)
            options = RecogniserOptions(**settings, seed=seed)
            auxiliary = label_by_finder(others, base) if options.head == "mk-tradaboost" else []
            try:
                model, _ = train_site_recogniser(base, examples, auxiliary, options, "harbour")
            except InputError as error:
                print(f"{name}, seed {seed}: {error}")
                model = base
            results[name].append(measure_model(model, mining_seconds + time.process_time() - start))
    header = (
        "Options",
        "Found at 0.25 false alarms a frame, %",
        "Found by default, %",
        "False alarms a frame",
    )
    rows = [
        (name, *map(format_mean, np.transpose(trials), (1, 1, 2, 2, 0))) for name, trials in results.items()
    ]
    print(Table("recogniser", (*header, "ms a frame", "Training, CPU seconds"), rows).format_markdown())


if __name__ == "__main__":
    main()
