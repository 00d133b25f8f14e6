"""Map a recogniser's classes to a detector's."""

from collections.abc import Sequence

import numpy as np

from irsight.classification.classifier import UNKNOWN
from irsight.core.errors import InputError
from irsight.model.score_fusion import BACKGROUND
from irsight_export.datasets.class_names import get_class_indices, is_background


def map_recogniser_classes(recogniser_classes: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """Return the index in `classes` of each recogniser class, by name, or -1 for background.

    Raises InputError if the recogniser lacks one of `classes`, which would never be reported.
    """
    indices = get_class_indices(recogniser_classes, classes)
    required = [index for index, name in enumerate(classes) if name != UNKNOWN]
    if max(indices) < 0 and len(required) == 1 and any(map(is_background, recogniser_classes)):
        # One class under two names, such as person and pedestrian.
        indices = [-1 if is_background(name) else required[0] for name in recogniser_classes]
    if missing := [classes[index] for index in required or [0] if index not in indices]:
        raise InputError(
            f"the chip classes ({', '.join(recogniser_classes)}) lack the detector's {', '.join(missing)}; "
            f"add a chip directory for each class of the detector, and '{BACKGROUND}' for everything else"
        )
    return np.array(indices, np.int32)


def extend_base_classes(
    base_classes: Sequence[str], classes: Sequence[str]
) -> tuple[tuple[str, ...], list[int]]:
    """Return `base_classes` followed by the new ones of `classes`, and the index there of each of `classes`."""
    indices = get_class_indices(classes, base_classes)
    extended = (*base_classes, *(name for name, index in zip(classes, indices, strict=True) if index < 0))
    return extended, [
        index if index >= 0 else extended.index(name) for name, index in zip(classes, indices, strict=True)
    ]
