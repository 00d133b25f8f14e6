"""Accuracy of the corrections that sources apply: polarity, false colour and on-screen graphics.

python -m profiles.sources DATA polarity|palettes|overlays [--step N]
"""

import argparse
import logging
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import irsight
from irsight.imaging.palette import get_palette
from irsight.imaging.polarity import PolarityDetector
from irsight.media.colour import IntensityConverter
from irsight.media.formats import IMAGE_SUFFIXES
from irsight.sources.images import read_image
from irsight.utils.directories import find_files
from irsight_export.datasets.boxes import load_images, read_dataset
from irsight_export.evaluation.detector import evaluate_detector

WHITE_HOT_SETS = (
    "aerial", "ground", "harbour", "perimeter", "rescue", "sea-horizons", "sea-scenes", "sky", "small-targets",
)  # fmt: skip
PALETTES = ("iron", "rainbow_flir", "inferno", "hot", "jet", "turbo", "rainbow")
GRAPHICS = ((0, 450, 70, 570), (670, 540, 800, 600))
"""The left, top, right and bottom of the icons and the watermark in monocular-dog.mp4."""


def measure_polarity(data: Path, step: int) -> None:
    """Print how many white-hot frames are inverted, and how many are detected after inverting them."""
    print("| Set | Frames | Wrongly inverted | Black-hot copies detected | Frames with overlays |")
    for name in WHITE_HOT_SETS:
        counts: Counter[str] = Counter()
        videos, images = (
            find_files(data / name, suffixes)[::step] for suffixes in ({".mp4"}, IMAGE_SUFFIXES)
        )
        for source in videos or [images]:
            original, inverted = PolarityDetector(), PolarityDetector()
            for frame in irsight.open(source, invert=False):
                counts["frames"] += 1
                counts["wrong"] += original.detect_black_hot(frame.image, frame.still, frame.cut)
                counts["detected"] += inverted.detect_black_hot(~frame.image, frame.still, frame.cut)
                counts["overlays"] += bool(frame.overlays)
        detected = counts["detected"] / counts["frames"]
        print(f"| {name} | {counts['frames']} | {counts['wrong']} | {detected:.0%} | {counts['overlays']} |")


def measure_palettes(data: Path, step: int, split: str, palettes: list[str]) -> None:
    """Print the AP50 of `aerial` on coloured JPEG copies, and the agreement of DJI renderings with their counts."""
    for path in sorted((data / "field-files/dji").glob("*.jpg")):
        counts = read_image(path)
        intensity = cv2.resize(IntensityConverter().convert(cv2.imread(str(path)), path), counts.shape[::-1])
        ranks = [image[::4, ::4].ravel().argsort(kind="stable").argsort() for image in (counts, intensity)]
        print(f"{path.name}: rank correlation with the counts {np.corrcoef(ranks)[0, 1]:.3f}")
    dataset = read_dataset(data / "aerial" / split)
    frames = dataset.frames[::step]

    def compute_ap50(frames: list) -> float:
        return evaluate_detector(
            irsight.Pipeline.load("aerial").model, replace(dataset, frames=frames)
        ).figures["map50"]

    baseline = compute_ap50(frames)
    print(f"grey: AP50 {baseline:.3f}")
    for name in palettes:
        colours = get_palette(name).T.astype(np.uint8)
        with tempfile.TemporaryDirectory() as directory:
            copies = [replace(frame, path=Path(directory, frame.path.name)) for frame in frames]
            for copy, image in zip(copies, load_images(frames), strict=True):
                cv2.imwrite(str(copy.path), colours[image], [cv2.IMWRITE_JPEG_QUALITY, 90])
            ap50 = compute_ap50(copies)
        print(f"{name}: AP50 {ap50:.3f}, {ap50 / baseline:.0%} of grey")


def measure_overlays(data: Path) -> None:
    """Print the targets on the graphics of monocular-dog.mp4 and elsewhere, with and without masking."""
    for mask_overlays in (False, True):
        pipeline, counts = irsight.Pipeline.load("hotspot"), Counter[bool]()
        for frame in irsight.open(data / "field-files/monocular-dog.mp4", mask_overlays=mask_overlays):
            for x, y, width, height in (target.box for target in pipeline.process(frame).targets):
                x, y = x + width / 2, y + height / 2
                counts[
                    any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in GRAPHICS)
                ] += 1
        print(f"mask_overlays={mask_overlays}: {counts[True]} targets on graphics, {counts[False]} elsewhere")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measurement", choices=("polarity", "palettes", "overlays"))
    parser.add_argument("--step", type=int, default=1, help="use every Nth file")
    parser.add_argument("--split", default="val")
    parser.add_argument("--palettes", nargs="+", default=PALETTES)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.measurement == "polarity":
        measure_polarity(arguments.data, arguments.step)
    elif arguments.measurement == "palettes":
        measure_palettes(arguments.data, arguments.step, arguments.split, arguments.palettes)
    else:
        measure_overlays(arguments.data)


if __name__ == "__main__":
    main()
