"""Train a `Classifier` on labelled chips: fit the descriptor, select its bins, then fit and export the head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.validation import has_fit_parameter

from irsight.classification.classifier import Classifier
from irsight.core.errors import InputError
from irsight.features.descriptor import Descriptor, describe_bins
from irsight.features.local_patterns import LocalPatterns
from irsight.features.pooled_hog import PooledHogLcm
from irsight.features.registry import LOCAL_PATTERNS
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.native.onnx_session import OnnxSession
from irsight_export.datasets.splits import sample_balanced_rows
from irsight_export.heads import create_head
from irsight_export.heads.onnx_export import export_head
from irsight_export.selection.fsde import MAX_SAMPLES, Fsde
from irsight_export.selection.pattern_costs import PatternCosts
from irsight_export.training.classifier.descriptors import fit_descriptor
from irsight_export.training.classifier.familiarity import DEFAULT_DISTANCE_MARGIN, fit_familiarity_head
from irsight_export.training.classifier.mirroring import append_mirror_images, is_mirroring_useful
from irsight_export.utils.progress import map_in_parallel

DEFAULT_BIN_COUNT = 576
_PROBE_COUNT = 128


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """A fitted descriptor and its selected bins (None for all)."""

    descriptor: Descriptor
    bins: np.ndarray | None = None

    def describe(self, chips: np.ndarray) -> np.ndarray:
        """Return float32 (n, bins) features of uint8 (n, height, width) chips, using every core."""
        feature_count = (
            self.descriptor.count_features(chips.shape[1:]) if self.bins is None else len(self.bins)
        )
        features = np.empty((len(chips), feature_count), np.float32)

        def describe_batch(batch: slice) -> None:
            features[batch] = describe_bins(self.descriptor, chips[batch], self.bins)

        map_in_parallel(describe_batch, list(gen_batches(len(chips), 512)), "Computing features")
        return features


def train_classifier(
    chips: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    *,
    features: str = "scc-oc-rltp",
    head: str = "chi2-nn",
    select: int | None = DEFAULT_BIN_COUNT,
    auxiliary: tuple[np.ndarray, np.ndarray] | None = None,
    grey: IntensityNormaliser | None = None,
    mirror: bool = False,
    seed: int = 0,
) -> Classifier:
    """`chips` are uint8 (n, height, width), `labels` index `classes`, and `groups` are as in `datasets.splits`.

    `select` is the number of bins that FSDE keeps; None or 0 keeps all. `auxiliary` holds chips of the same size
    from another domain, and their labels. `grey` is only stored: it has already been applied to the chips. With
    `mirror`, horizontally flipped chips are added if they lower the cross-validated error.
    """
    create_head(head)  # rejects an unknown name before the slow steps
    labels, groups = np.asarray(labels), np.asarray(groups)
    if mirror and is_mirroring_useful(chips, labels, groups, seed):
        chips, labels, groups = append_mirror_images(chips, labels, groups)
    extractor = fit_feature_extractor(features, chips, labels, groups, select, seed)
    return fit_head(
        extractor, chips, labels, groups, classes, head=head, auxiliary=auxiliary, grey=grey, seed=seed
    )


def get_default_bin_count(features: str, head: str) -> int | None:
    """Return the default `select`. Only local patterns, whose bins are many and redundant, are selected."""
    return DEFAULT_BIN_COUNT if features in LOCAL_PATTERNS and head != "mk-tradaboost" else None


def fit_feature_extractor(
    name: str, chips: np.ndarray, labels: np.ndarray, groups: np.ndarray, bin_count: int | None, seed: int
) -> FeatureExtractor:
    """Fit the descriptor `name` and select `bin_count` of its bins; None or 0 keeps all."""
    return select_bins(
        fit_descriptor(name, chips, labels, groups, seed), chips, labels, groups, bin_count, seed
    )


def select_bins(
    descriptor: Descriptor,
    chips: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    bin_count: int | None,
    seed: int,
) -> FeatureExtractor:
    """Select `bin_count` bins of a fitted descriptor with FSDE; None or 0 keeps all."""
    size = chips.shape[1:]
    if not bin_count or bin_count >= descriptor.count_features(size):
        return FeatureExtractor(descriptor)
    rows = sample_balanced_rows(labels, MAX_SAMPLES, seed)
    costs = PatternCosts(descriptor, size) if isinstance(descriptor, LocalPatterns) else None
    selector = Fsde(bin_count, costs=costs, random_state=seed)
    selector.fit(FeatureExtractor(descriptor).describe(chips[rows]), labels[rows], groups[rows])
    return FeatureExtractor(descriptor, selector.bins_)


def fit_head(
    extractor: FeatureExtractor,
    chips: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    *,
    head: str,
    head_parameters: Mapping[str, Any] | None = None,
    auxiliary: tuple[np.ndarray, np.ndarray] | None = None,
    grey: IntensityNormaliser | None = None,
    seed: int = 0,
) -> Classifier:
    """Fit and export a head on the features of `extractor`.

    `head_parameters` are set on the estimator. The other arguments are those of `train_classifier`.
    """
    if len(classes) < 2:
        raise InputError(f"there is only the class {classes[0]!r}; training needs examples of at least two")
    for name, count in zip(classes, np.bincount(labels, minlength=len(classes)), strict=True):
        if not count:
            raise InputError(f"the class {name!r} has no chips to train on; add some, or leave it out")
    estimator, features = (
        create_head(head, seed).set_params(**head_parameters or {}),
        extractor.describe(chips),
    )
    if auxiliary is None:
        estimator.fit(features, labels, groups)
    elif has_fit_parameter(estimator, "auxiliary"):
        estimator.fit(features, labels, groups, auxiliary=(extractor.describe(auxiliary[0]), auxiliary[1]))
    else:
        training_only_groups = np.full(len(auxiliary[1]), -1)
        all_features = np.vstack([features, extractor.describe(auxiliary[0])])
        estimator.fit(all_features, np.append(labels, auxiliary[1]), np.append(groups, training_only_groups))
    # Training rows have saturated probabilities, which would hide an incorrect graph; means of two rows do not.
    first, second = features[np.random.default_rng(seed).integers(len(features), size=(2, _PROBE_COUNT))]
    graph = export_head(estimator, np.vstack([first, (first + second) / 2]))
    size = (chips.shape[1], chips.shape[2])
    return Classifier(
        tuple(classes), size, extractor.descriptor, extractor.bins, OnnxSession(graph), head, grey
    )


def add_familiarity_head(
    classifier: Classifier,
    frames: np.ndarray,
    groups: np.ndarray,
    viewpoint_classifier: Classifier | None,
    *,
    distance_margin: float = DEFAULT_DISTANCE_MARGIN,
    seed: int = 0,
) -> Classifier:
    """Return a scene `classifier` that rejects frames unlike its uint8 (n, 256, 256) training `frames`."""
    features = FeatureExtractor(PooledHogLcm()).describe(frames)
    viewpoint_head = viewpoint_classifier.head if viewpoint_classifier else None
    head = fit_familiarity_head(features, groups, viewpoint_head, distance_margin=distance_margin, seed=seed)
    return replace(classifier, familiarity_head=head)
