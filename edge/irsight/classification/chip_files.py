"""The chip files that `irsight review` writes and `irsight train recogniser` reads.

A chip is an 8-bit crop of the normalised frame at the source resolution. The detector's label and score are
part of the file name, so they are preserved when the file is moved to another class directory.
"""

import re
from urllib.parse import quote, unquote

import numpy as np

from irsight.classification.recogniser import CropSettings

CHIP_CROP_SETTINGS = CropSettings()
UNREVIEWED_DIRECTORY = ".unreviewed"
"""The subdirectory for chips without a mark, which are labelled by the detector alone."""
_NAME_PATTERN = re.compile(r"(?P<stem>.*)__(?P<label>[^_]+)_(?P<score>0\.\d{3}|1\.000)(?!\d).*")
_MAX_LABEL_LENGTH = 120


def crop_chip(image: np.ndarray, box: np.ndarray, settings: CropSettings = CHIP_CROP_SETTINGS) -> np.ndarray:
    """Crop a 2-D image around `box` (x, y, width, height) without resampling. Borders are replicated."""
    x, y, width, height = np.rint(settings.regions(np.array([box], np.float32))[0]).astype(int)
    rows = image.take(range(y, y + height), axis=0, mode="clip")
    return rows.take(range(x, x + width), axis=1, mode="clip")


def format_chip_name(stem: str, label: str, score: float) -> str:
    """Return the PNG file name for a detection with `label` and `score` (0 to 1).

    `stem` is `CLIP_NUMBER`. Chips whose stems differ only in the last number stay in one validation fold.
    """
    escaped_label = quote(label, safe="").replace("_", "%5F")[:_MAX_LABEL_LENGTH]
    return f"{stem}__{escaped_label}_{score:.3f}.png"


def parse_chip_name(name: str) -> tuple[str, str, float] | None:
    """Return the stem, label and score in a file name from `format_chip_name`; None for any other name."""
    match = _NAME_PATTERN.fullmatch(name)
    return (match["stem"], unquote(match["label"]), float(match["score"])) if match else None
