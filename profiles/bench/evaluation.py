"""Label reading and AP50 against pycocotools, at the size of `aerial/val` and at ten times that.

pycocotools computes only AP at IoU 0.5 over all sizes, which is a fortieth of its default work.
"""

import contextlib
import io
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from irsight_export.datasets.boxes import read_dataset
from irsight_export.evaluation.detection_metrics import compute_ap50
from irsight_export.evaluation.matching import Detections
from profiles.bench.harness import Case, Setup

FRAME_COUNT, CLASS_COUNT, TARGET_COUNT, FALSE_ALARM_COUNT = 214, 3, 9, 30
CLIP_LENGTH = 10
WIDTH, HEIGHT = 640, 512
FORMATS = ("COCO", "YOLO", "Pascal VOC", "MOTChallenge")


def _get_image_name(index: int) -> str:
    """Clips reuse their file names, which is the slowest case for pairing labels with images."""
    return f"clip{index // CLIP_LENGTH}/{index % CLIP_LENGTH + 1:06}.jpg"


def _write_coco(directory: Path, targets: list[Detections]) -> None:
    annotations = [
        {"image_id": index, "category_id": label, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for index, frame in enumerate(targets)
        for box, label in zip(frame.boxes.tolist(), frame.labels.tolist(), strict=True)
    ]
    content = {
        "info": {},
        "images": [{"id": index, "file_name": _get_image_name(index)} for index in range(len(targets))],
        "categories": [{"id": label, "name": f"class {label}"} for label in range(CLASS_COUNT)],
        "annotations": [{"id": number, **fields} for number, fields in enumerate(annotations, 1)],
    }
    (directory / "annotations.json").write_text(json.dumps(content))


def _write_frame_labels(image_path: Path, label_format: str, targets: Detections) -> None:
    rows = list(zip(targets.labels.tolist(), *targets.boxes.T.tolist(), strict=True))
    if label_format == "YOLO":
        lines = [
            f"{c} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
            for c, x, y, w, h in rows
        ]
        image_path.with_suffix(".txt").write_text("".join(lines))
    elif label_format == "Pascal VOC":
        objects = "".join(
            f"<object><name>{c}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for c, x, y, w, h in rows
        )
        image_path.with_suffix(".xml").write_text(f"<annotation>{objects}</annotation>")
    elif label_format == "MOTChallenge":
        with image_path.with_name("gt.txt").open("a") as file:
            for track, (c, x, y, w, h) in enumerate(rows):
                file.write(f"{int(image_path.stem)},{track},{x + 1},{y + 1},{w},{h},1,{c + 1},1\n")


def _write_dataset(directory: Path, label_format: str, targets: list[Detections], image_path: Path) -> None:
    for index, frame in enumerate(targets):
        path = directory / _get_image_name(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(image_path)
        _write_frame_labels(path, label_format, frame)
    if label_format == "COCO":
        _write_coco(directory, targets)


def _run_pycocotools(labels: COCO, results: COCO) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        evaluator = COCOeval(labels, results, "bbox")
        evaluator.params.iouThrs, evaluator.params.areaRng = np.array([0.5]), [[0, 1e10]]
        evaluator.params.maxDets = [100]
        evaluator.evaluate()
        evaluator.accumulate()


def _create_ap_case(directory: Path, detections: list[Detections]) -> Case:
    rows = [
        {"image_id": index, "category_id": label, "bbox": box, "score": score}
        for index, frame in enumerate(detections)
        for box, score, label in zip(
            frame.boxes.tolist(), frame.scores.tolist(), frame.labels.tolist(), strict=True
        )
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(str(directory / "annotations.json"))
        results = labels.loadRes(rows)
    return Case(
        f"AP50, {len(detections)} frames",
        partial(compute_ap50, read_dataset(directory).frames, detections, CLASS_COUNT),
        {"pycocotools": partial(_run_pycocotools, labels, results)},
    )


def generate_cases(setup: Setup) -> Iterator[Case]:
    """Yield the AP, reading and command-line cases at both sizes."""
    random, image_path = np.random.default_rng(0), setup.scratch / "frame.jpg"
    cv2.imwrite(
        str(image_path), cv2.GaussianBlur(random.integers(0, 256, (HEIGHT, WIDTH), np.uint8), None, 3)
    )
    box_count = TARGET_COUNT + FALSE_ALARM_COUNT
    for frame_count in (FRAME_COUNT, 10 * FRAME_COUNT):
        targets, detections = [], []
        for _ in range(frame_count):
            boxes = random.uniform(8, (600, 470, 40, 40), (box_count, 4))
            scores, labels = random.random(box_count), random.integers(CLASS_COUNT, size=box_count)
            targets.append(Detections(boxes.round(1), scores, labels)[np.arange(TARGET_COUNT)])
            detections.append(Detections(boxes + random.normal(0, 1.5, boxes.shape), scores, labels))
        directories = {name: setup.scratch / f"{name} {frame_count}" for name in FORMATS}
        for name, directory in directories.items():
            _write_dataset(directory, name, targets, image_path)
            yield Case(
                f"read and validate {name} labels, {frame_count} frames", partial(read_dataset, directory)
            )
        yield _create_ap_case(directories["COCO"], detections)
        if frame_count == FRAME_COUNT:
            command = [
                sys.executable,
                "-m",
                "irsight",
                "evaluate",
                str(directories["COCO"]),
                "--model",
                "hotspot",
            ]
            run_command = partial(subprocess.run, command, check=True, capture_output=True)
            yield Case(f"`irsight evaluate --model hotspot`, {frame_count} frames of 640x512", run_command)
