"""The pedestrian method, against the same steps in vectorised NumPy, SciPy and scikit-learn.

The peers are the reference implementations, with cached filters, and the same fitted estimator.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from irsight.classification.classifier import Classifier
from irsight.features import msmf_clbp
from irsight.features.descriptor import ConcatenatedDescriptor
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.native.onnx_session import OnnxSession
from irsight_export.datasets.class_directories import ClassDirectories
from irsight_export.datasets.splits import sample_balanced_rows
from irsight_export.heads.onnx_export import export_head
from irsight_export.heads.tradaboost import MkTrAdaBoost
from irsight_export.training.classifier.descriptors import fit_descriptor
from profiles.bench.gradients import CHIP_SIZES, create_image
from profiles.bench.harness import DEPTHS, Case, Setup
from tests.reference import pedestrian as reference
from tests.support.pedestrian_images import create_figure_chips

FEATURES, HEAD, SIZE = "msmf-clbp+hog-fv", "mk-tradaboost", (64, 32)
PEER = "NumPy, SciPy and scikit-learn"


def _create_chips(setup: Setup, part: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    if setup.data is None:
        return create_figure_chips(count, seed=count)
    directories = ClassDirectories.find(setup.data / "pedestrian-chips" / part)
    rows = sample_balanced_rows(directories.labels, count, 0)
    return directories.read_chips(SIZE, IntensityNormaliser())[rows], directories.labels[rows]


def _write_chips(directory: Path, chips: np.ndarray, labels: np.ndarray) -> Path:
    for n, (chip, label) in enumerate(zip(chips, labels, strict=True)):
        (directory / str(label)).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(directory / str(label) / f"{n}.png"), chip)
    return directory


def _run_command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "irsight", *map(str, arguments)], check=True, capture_output=True)


def generate_cases(setup: Setup) -> Iterator[Case]:
    (chips, labels), daylight = _create_chips(setup, "train", 800), _create_chips(setup, "visible", 1440)
    fused = fit_descriptor(FEATURES, chips, labels, np.arange(len(chips)), 0)
    assert isinstance(fused, ConcatenatedDescriptor)
    rows, auxiliary, vocabulary = (
        fused.describe(chips),
        (fused.describe(daylight[0]), daylight[1]),
        fused.parts[1],
    )
    head = MkTrAdaBoost(random_state=0).fit(rows, labels, auxiliary=auxiliary)
    graph = OnnxSession(export_head(head, rows[:64]))
    classifier = Classifier(
        ("background", "pedestrian"), SIZE, fused, None, graph, HEAD, IntensityNormaliser()
    )

    def classify_with_reference(batch: np.ndarray) -> np.ndarray:
        return head.predict_proba(
            np.array(
                [
                    np.append(reference.compute_msmf_clbp(c, 2), reference.compute_hog_fv(c, vocabulary))
                    for c in batch
                ]
            )
        )

    for count in (1, 16):
        own_call, peer_call = (
            partial(classifier.probabilities, chips[-count:]),
            partial(classify_with_reference, chips[-count:]),
        )
        yield Case(f"features and head, {count} x 32x64", own_call, {PEER: peer_call})
        own_call, peer_call = partial(graph, rows[:count]), partial(head.predict_proba, rows[:count])
        yield Case(f"{HEAD} head, {count} x 32x64", own_call, {"scikit-learn": peer_call})
    for size in (*CHIP_SIZES, (40, 75)):
        chip, shape = create_image(size), f"{size[1]}x{size[0]}"
        yield Case(
            f"msmf_clbp, {shape}",
            partial(msmf_clbp, chip),
            {"NumPy": partial(reference.compute_msmf_clbp, chip, 2)},
        )
        yield Case(
            f"hog-fv, {shape}",
            partial(vocabulary.describe, chip[None]),
            {"NumPy": partial(reference.compute_hog_fv, chip, vocabulary)},
        )
    for depth in DEPTHS:
        yield Case(f"classify, 32x64 {depth}", partial(classifier.classify, create_image(SIZE, depth)))
    for count in (80, 800):
        subset = sample_balanced_rows(labels, count, 0)
        fit = partial(MkTrAdaBoost(random_state=0).fit, rows[subset], labels[subset], auxiliary=auxiliary)
        yield Case(f"fit {HEAD}, {count} + 1440 chips", fit)

    model, directory = setup.scratch / "pedestrian.irs", _write_chips(setup.scratch / "chips", chips, labels)
    Model(recogniser=classifier).save(model)
    yield Case("irsight classify, 800 files", partial(_run_command, "classify", directory, "--model", model))
