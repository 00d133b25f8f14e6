"""Train a site recogniser on labelled detections, cross-validate it, and attach it to the base model."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irsight.classification.classifier import Classifier
from irsight.core.errors import InputError
from irsight.features import registry
from irsight.finders.candidates import Candidates
from irsight.model import Model
from irsight.model.score_fusion import BACKGROUND
from irsight_export.datasets.class_names import get_class_indices
from irsight_export.datasets.grouping import infer_groups
from irsight_export.datasets.splits import generate_splits, sample_balanced_rows
from irsight_export.training.classifier.descriptors import fit_descriptor
from irsight_export.training.classifier.train import fit_head, select_bins
from irsight_export.training.recogniser.examples import Example, create_chips
from irsight_export.training.recogniser.fusion import (
    attach_recogniser,
    create_fusion,
    fit_recogniser_weight,
    get_finder_classes,
    get_finder_weights,
)
from irsight_export.training.recogniser.validation import Gain, measure_gains

log = logging.getLogger(__name__)

MIN_CHIPS_PER_CLASS = 8
MAX_CHIPS = 2000
MAX_AUXILIARY_CHIPS = 600
_AUGMENTED_CHIP_COUNT = 1000
"""Small sets are augmented up to about this size."""
_VARIANT_COUNT_RANGE = (2, 8)


@dataclass(frozen=True)
class RecogniserOptions:
    features: str = "scc-oc-rltp"
    head: str = "rbf-svm"
    bin_count: int | None = 576
    """The number of bins that FSDE keeps; None or 0 keeps all."""
    seed: int = 0


def train_site_recogniser(
    base: Model,
    examples: Sequence[Example],
    auxiliary: Sequence[Example],
    options: RecogniserOptions,
    data_name: str,
) -> tuple[Model, list[Gain]]:
    """Return `base` with a recogniser trained on `examples`, and its cross-validated gains.

    `auxiliary` holds less reliable examples, such as those labelled by `base` itself. Raises `InputError` if there
    are too few examples, or if no gain is significant.
    """
    examples = _remove_rare_classes(examples, data_name)
    names, labels = np.unique([example.label for example in examples], return_inverse=True)
    rows = sample_balanced_rows(labels, MAX_CHIPS, options.seed)
    classes, examples, labels = tuple(names.tolist()), [examples[row] for row in rows], labels[rows]
    variant_count = int(np.clip(_AUGMENTED_CHIP_COUNT // len(examples), *_VARIANT_COUNT_RANGE))
    chips = create_chips(examples, variant_count, options.seed)
    groups = infer_groups(chips[0], labels, [example.clip_name for example in examples])
    auxiliary_set = _create_auxiliary_set(auxiliary, classes, options.seed)

    def fit_recogniser(rows: np.ndarray) -> Classifier:
        training: tuple[np.ndarray, np.ndarray, np.ndarray] = (
            np.concatenate(chips[:, rows]),
            np.tile(labels[rows], variant_count),
            np.tile(groups[rows], variant_count),
        )
        # So few chips cannot tune a local pattern's thresholds.
        descriptor = (
            registry.create_descriptor(options.features)
            if options.features in registry.LOCAL_PATTERNS
            else fit_descriptor(options.features, *training, options.seed)
        )
        extractor = select_bins(descriptor, *training, options.bin_count, options.seed)
        return fit_head(
            extractor, *training, classes, head=options.head, auxiliary=auxiliary_set, seed=options.seed
        )

    splits = list(generate_splits(labels, groups))
    if not splits:
        raise InputError(
            f"{data_name}: the chips are too alike to cross-validate; add chips from other times"
        )
    recognised = np.concatenate(
        [fit_recogniser(training).probabilities(chips[0, rows]) for training, rows in splits]
    )
    rows = np.concatenate([rows for _, rows in splits])
    candidates = _create_candidates([examples[row] for row in rows], get_finder_classes(base))
    is_target, calibration = np.array(classes) != BACKGROUND, get_finder_weights(base)
    finder_log_odds = calibration.finder_only_gain * candidates.log_odds + calibration.finder_only_offset
    weight = fit_recogniser_weight(
        finder_log_odds, recognised[:, is_target].sum(axis=1), is_target[labels[rows]]
    )
    fusion = create_fusion(base, classes, labels, [example.finder_label for example in examples], weight)
    finder, fused = (
        fusion.probabilities(candidates, np.arange(count), recognised) for count in (0, len(rows))
    )
    gains = measure_gains(finder, fused, fusion.class_indices[labels[rows]], options.seed)
    summary = "; ".join(map(str, gains))
    if not any(gain.is_significant for gain in gains):
        raise InputError(
            f"{data_name}: no significant cross-validated gain ({summary}), so nothing was saved; "
            "add more chips, or use 'irsight train detector --base'"
        )
    counts = ", ".join(f"{count} {name}" for name, count in zip(classes, np.bincount(labels), strict=True))
    recogniser = fit_recogniser(np.arange(len(examples)))
    return attach_recogniser(
        base, recogniser, fusion, {"data": f"{data_name}: {counts}", "held_out": summary}
    ), gains


def _remove_rare_classes(examples: Sequence[Example], data_name: str) -> list[Example]:
    counts = Counter(example.label for example in examples)
    rare_classes = [name for name, count in counts.items() if count < MIN_CHIPS_PER_CLASS]
    if len(counts) - len(rare_classes) < 2:
        listing = ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
        raise InputError(
            f"{data_name}: too few chips ({listing}), so nothing was saved; give at least {MIN_CHIPS_PER_CLASS} in "
            "each of two classes, of which one may be background"
        )
    for name in rare_classes:
        log.warning(
            "class %s is not trained: it has %d chips and needs %d", name, counts[name], MIN_CHIPS_PER_CLASS
        )
    return [example for example in examples if example.label not in rare_classes]


def _create_auxiliary_set(
    examples: Sequence[Example], classes: Sequence[str], seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    labels = np.array(get_class_indices([example.label for example in examples], classes), int)
    rows = np.flatnonzero(labels >= 0)
    rows = rows[sample_balanced_rows(labels[rows], MAX_AUXILIARY_CHIPS, seed)]
    if not len(rows):
        return None
    log.info("using %d auxiliary chips", len(rows))
    return create_chips([examples[row] for row in rows], 1)[0], labels[rows]


def _create_candidates(examples: Sequence[Example], finder_classes: Sequence[str]) -> Candidates:
    """Return the finder's output for `examples`, as far as it is known."""
    boxes, log_odds = (
        np.zeros((len(examples), 4), np.float32),
        np.array([example.log_odds for example in examples], np.float32),
    )
    if not finder_classes:
        return Candidates(boxes, log_odds)
    names = [example.finder_label or example.label for example in examples]
    indices = np.array(get_class_indices(names, finder_classes))
    # A chip without a finder class gets the commonest one, so that the recogniser covers it.
    indices[indices < 0] = np.bincount(indices[indices >= 0], minlength=1).argmax()
    return Candidates(boxes, log_odds, np.eye(len(finder_classes), dtype=np.float32)[indices])
