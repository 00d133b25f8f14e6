"""SCC_OC_RLTP, the heads, `classify` and `train chips`."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.metrics.pairwise import additive_chi2_kernel

from irsight.features import scc_oc_rltp
from irsight.features.descriptor import describe_bins
from irsight.features.local_patterns import LocalPatterns
from irsight.native.onnx_session import OnnxSession
from irsight_export.heads import create_head
from irsight_export.heads.onnx_export import export_head
from irsight_export.training.classifier.train import FeatureExtractor, fit_head, select_bins
from profiles.bench.harness import Case, Setup

_GALLERY, _QUERIES = 5000, 1000


def _create_chips(setup: Setup, count: int, height: int, width: int) -> np.ndarray:
    """Crops of real frames or, without them, of blurred noise."""
    random = np.random.default_rng(0)
    if setup.data:
        files = sorted((setup.data / "aerial" / "val").rglob("*.jpg"))[::5]
        frames = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
    else:
        frames = [cv2.GaussianBlur(random.normal(110, 90, (512, 640)), (0, 0), 1.5).astype(np.uint8)]
    positions = random.integers((len(frames), 512 - height, 640 - width), size=(count, 3))
    return np.array([frames[index][y : y + height, x : x + width] for index, y, x in positions])


def _compute_reference_patterns(chip: np.ndarray) -> list[np.ndarray]:
    return [local_binary_pattern(chip, 8 * radius, radius, "uniform") for radius in (1, 2, 3)]


def _apply_to_each(function: Callable[[np.ndarray], object], chips: np.ndarray) -> partial[list[object]]:
    return partial(lambda items: [function(item) for item in items], list(chips))


def _create_command(*arguments: object) -> partial[object]:
    command_line = [sys.executable, "-m", "irsight", *map(str, arguments)]
    return partial(subprocess.run, command_line, check=True, capture_output=True)


def generate_cases(setup: Setup) -> Iterator[Case]:
    for height, width in ((16, 16), (32, 32), (40, 75), (128, 128)):
        chips = _create_chips(setup, 8, height, width)
        peers = {"scikit-image": _apply_to_each(_compute_reference_patterns, chips)}
        yield Case(f"scc_oc_rltp, 8 chips of {height}x{width}", _apply_to_each(scc_oc_rltp, chips), peers)
        if height == 40:
            for depth in ("uint16", "float32"):
                raw_chips = chips.astype(depth) * 4 + 30000
                yield Case(
                    f"scc_oc_rltp, 8 chips of 40x75, {depth}", _apply_to_each(scc_oc_rltp, raw_chips), peers
                )

    chips = _create_chips(setup, _GALLERY + _QUERIES, 32, 32)
    features = FeatureExtractor(
        LocalPatterns(), np.sort(np.random.default_rng(0).permutation(4608)[:576]).astype(np.int32)
    )
    gallery, queries = np.split(features.describe(chips), [_GALLERY])
    labels = chips[:_GALLERY].std(axis=(1, 2)).argsort().argsort() * 4 // _GALLERY
    head = OnnxSession(export_head(create_head("chi2-nn").fit(gallery, labels), queries[:64]))

    def classify_exactly(rows: np.ndarray) -> np.ndarray:
        return labels[additive_chi2_kernel(rows, gallery).argmax(axis=1)]

    agreement = np.mean(head(queries).argmax(axis=1) == classify_exactly(queries))
    yield Case(
        f"chi-square head, 16 chips against 5,000 x 576 ({agreement:.1%} the same labels)",
        partial(head, queries[:16]),
        {"scikit-learn": partial(classify_exactly, queries[:16])},
        seconds=1,
    )
    for name in ("chi2-nn", "mlp", "linear-svm", "rbf-svm"):
        classifier = fit_head(features, chips[:1000], labels[:1000], np.arange(1000), "abcd", head=name)
        yield Case(f"576 bins and {name}, 32 chips of 32x32", partial(classifier.probabilities, chips[-32:]))

    selected = select_bins(LocalPatterns(), chips[:1000], labels[:1000], np.arange(1000), 144, 0)
    yield Case(
        "144 bins selected by FSDE, 32 chips of 32x32",
        partial(describe_bins, selected.descriptor, chips[-32:], selected.bins),
        {"all 4608 bins": partial(LocalPatterns().describe, chips[-32:])},
    )

    if setup.data:
        data, model = setup.data / "pedestrian-chips", setup.scratch / "chips.irs"
        yield Case(
            "irsight train chips, 1,600 chips", _create_command("train", "chips", data / "train", "-o", model)
        )
        yield Case(
            "irsight classify, 1,000 chips", _create_command("classify", data / "val", "--model", model)
        )
