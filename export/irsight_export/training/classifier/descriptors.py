"""Fit descriptors to training chips."""

from pkgutil import resolve_name

import numpy as np

from irsight.features import registry
from irsight.features.descriptor import Descriptor

# Name: "module:function", called as function(name, chips, labels, groups, seed) -> Descriptor.
# Descriptors that are not listed have no fitted parameters.
FITTERS = {
    **dict.fromkeys(
        ("hog-fv", "orderless-hog-fv"), "irsight_export.training.classifier.fisher_vocabulary:fit_hog_fisher"
    ),
    **dict.fromkeys(
        registry.LOCAL_PATTERNS, "irsight_export.training.classifier.pattern_search:fit_local_patterns"
    ),
}


def fit_descriptor(
    name: str, chips: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int
) -> Descriptor:
    """Return the descriptor `name`, with any parameters fitted to uint8 (n, height, width) `chips`."""
    return registry.concatenate_descriptors(
        [
            resolve_name(FITTERS[part])(part, chips, labels, groups, seed)
            if part in FITTERS
            else registry.create_descriptor(part)
            for part in registry.split_descriptor_name(name)
        ]
    )
