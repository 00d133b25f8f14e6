"""Train a detector from frames with boxes: COCO, YOLO, Pascal VOC, or video with MOTChallenge text.

The finder, its scales and its thresholds are chosen from the data. --base fine-tunes a model's CNN finder,
and keeps the classes that DATA lacks. It also keeps a scene classifier, and uses a chip model as the
recogniser. After an interruption, the same command resumes from the checkpoint.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from irsight.features.registry import DESCRIPTORS
from irsight.model import Model
from irsight.utils.text import escape_unprintable
from irsight_export.heads import HEADS

REPORT_SUFFIX = ".training.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--finder",
        metavar="{auto,cnn,contrast}",
        type=str.lower,
        default="auto",
        help="cnn suits extended targets, contrast targets of a few pixels (default: chosen from the boxes)",
    )
    parser.add_argument(
        "--effort",
        type=float,
        default=1.0,
        help="multiplies the number of training steps, 0.01 to 10 (default: 1)",
    )
    parser.add_argument(
        "--features",
        metavar="NAME",
        type=str.lower,
        help=f"add a recogniser with these features: {', '.join(DESCRIPTORS)}, or several joined by + "
        "(the contrast finder always has one; default: scc-oc-rltp)",
    )
    parser.add_argument(
        "--head",
        metavar="NAME",
        type=str.lower,
        help=f"add a recogniser with this classifier: {', '.join(HEADS)} (default: mlp)",
    )
    parser.add_argument("--viewpoint", metavar="TEXT", help="the camera's viewpoint, which 'run' prints")


def train(arguments: argparse.Namespace, base: Model | None) -> Model:
    from irsight_export.datasets.boxes import read_dataset
    from irsight_export.training.detector.train import train_detector

    dataset = read_dataset(arguments.data, allow_colour=arguments.allow_colour)
    report_path = Path(f"{arguments.out}{REPORT_SUFFIX}")
    model = train_detector(
        dataset.frames,
        dataset.classes,
        name=str(arguments.data),
        finder=arguments.finder,
        base=base,
        seed=arguments.seed,
        features=arguments.features,
        head=arguments.head,
        effort=arguments.effort,
        model_path=arguments.out,
        report_path=report_path,
    )
    metadata = model.about["detector"] | {"data": "/".join(arguments.data.resolve().parts[-2:])}
    if dataset.provenance:
        metadata["provenance"] = dataset.provenance
    if arguments.viewpoint:
        metadata["viewpoint"] = arguments.viewpoint
    print("Validation:", metadata["held_out"])
    if model.finder and model.finder.kind == "cnn":
        print(escape_unprintable(f"Validation curves: {report_path}"))
    return replace(model, about=model.about | {"detector": metadata})
