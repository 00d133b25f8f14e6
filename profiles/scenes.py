"""Print the accuracy of `auto` (docs/classifiers.md), and of the `sea` scenes on real frames (docs/sea.md)."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from irsight.classification.classifier import UNKNOWN, Classifier
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.model import Model
from irsight.pipeline.model_selection import FALLBACK_MODEL, classify_viewpoint
from irsight.sources.images import read_image
from irsight.utils.directories import find_files
from irsight_export.datasets.boxes import read_dataset
from irsight_export.datasets.labelled import load_images
from irsight_export.starters import auto
from irsight_export.training.detector.frame_selection import subsample_uniformly
from profiles.papers.results import Table
from profiles.papers.scenes import list_real_scene_files

MAX_FRAMES = 120
# Data set: (viewpoint, whether its camera is absent from training).
TEST_SETS = {
    "aerial": ("aerial", False),
    "rescue": ("aerial", False),
    "ground": ("ground", True),
    "perimeter": ("ground", True),
    "street": ("ground", True),
    "harbour": ("ground", True),
    "sky": ("sky", False),
    "small-targets": ("sky", True),
    "sea-scenes": ("sea", True),
}
_SKY_FRAME_NUMBERS = set(range(142, 427)) - {415, 423}
"""Model-labelled: the `Misc_N` frames of `small-targets` that show only sky."""


def read_test_frames(data: Path, name: str) -> list[np.ndarray]:
    """Return up to `MAX_FRAMES` validation frames of one of `TEST_SETS`."""
    if name == "sea-scenes":
        return [read_image(file, allow_colour=True) for file in list_real_scene_files(data)]
    if name == "small-targets":
        files = [
            file for file in find_files(data / name / "val", IMAGE_SUFFIXES) if file.stem.startswith("Misc_")
        ]
        return [
            read_image(file, allow_colour=True) for file in files if int(file.stem[5:]) in _SKY_FRAME_NUMBERS
        ]
    frames = read_dataset(data / name, split="val").frames
    return list(load_images(subsample_uniformly(frames, MAX_FRAMES)))


def _format_viewpoint_row(
    title: str, viewpoint: str, classifier: Classifier, images: list[np.ndarray]
) -> list[str]:
    counts = Counter(classify_viewpoint(classifier, image) for image in images)
    fractions = (counts[name] / len(images) for name in (*auto.VIEWPOINTS, FALLBACK_MODEL))
    return [title, viewpoint, str(len(images)), *(f"{fraction:.0%}" for fraction in fractions)]


def _generate_sea_rows(data: Path, frames: dict[str, list[np.ndarray]]) -> Iterator[tuple[str, str]]:
    classifier = Model.load("sea").scene
    assert classifier is not None
    for name in ("aerial", "ground", "harbour", "perimeter", "sea-scenes"):
        labelled = np.mean([classifier.classify(image)[0] != UNKNOWN for image in frames[name]])
        yield f"Frames of `{name}` that get a scene", f"{labelled:.0%}"
    outcomes = defaultdict(list)
    for file, image in zip(list_real_scene_files(data), frames["sea-scenes"], strict=True):
        outcomes[file.parent.name].append(classifier.classify(image)[0] == file.parent.name)
    del outcomes["back_lighting"]  # a single frame
    for name, values in outcomes.items():
        yield f"Recall of `{name}`, {len(values)} frames", f"{np.mean(values):.2f}"
    yield "Mean recall", f"{np.mean([np.mean(values) for values in outcomes.values()]):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m profiles.scenes", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the public data sets")
    parser.add_argument(
        "--retrain", action="store_true", help="also retrain `auto` without each aerial camera"
    )
    arguments = parser.parse_args()
    frames, classifier = (
        {name: read_test_frames(arguments.data, name) for name in TEST_SETS},
        Model.load("auto").scene,
    )
    assert classifier is not None
    rows = [
        _format_viewpoint_row(
            f"`{name}`" + ("" if is_unseen else ", a training camera"), viewpoint, classifier, frames[name]
        )
        for name, (viewpoint, is_unseen) in TEST_SETS.items()
    ]
    if arguments.retrain:
        training_set = auto.create_training_set(arguments.data)
        for name, source in (("aerial", "hit-uav"), ("rescue", "pop")):
            retrained = auto.train_viewpoint_classifier(training_set, [source])
            rows.append(
                _format_viewpoint_row(f"`{name}`, retrained without it", "aerial", retrained, frames[name])
            )
    header = ("Frames", "Viewpoint", "Count", *(f"`{name}`" for name in (*auto.VIEWPOINTS, FALLBACK_MODEL)))
    print(Table("viewpoints", header, rows).format_markdown())
    print(
        Table(
            "sea", ("Measure", "Result"), list(_generate_sea_rows(arguments.data, frames))
        ).format_markdown()
    )


if __name__ == "__main__":
    main()
