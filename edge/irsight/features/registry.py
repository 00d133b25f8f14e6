"""Descriptors by name. Names joined by "+" are concatenated."""

from pkgutil import resolve_name
from typing import Any

from irsight.core.errors import InputError
from irsight.features.descriptor import ConcatenatedDescriptor, Descriptor

LOCAL_PATTERNS = (
    *("lbp", "ltp", "rltp", "ccltp", "sccltp"),
    *("oc-lbp", "oc-ltp", "cc-oc-ltp", "oc-rltp", "scc-oc-rltp"),
)
POOLED_HOG_LCM = "hog-lcm-pooled"

# Name: "module:Class" in this package. The class has `from_name(name)`, which returns the default settings, and
# `from_dict(state)`. One that is fitted to chips is also in `irsight_export.training.classifier.descriptors`.
DESCRIPTORS = {
    **dict.fromkeys(LOCAL_PATTERNS, "local_patterns:LocalPatterns"),
    **dict.fromkeys(("hog-lcm", "layered-hog", "lcm"), "layered_hog:HogLcm"),
    POOLED_HOG_LCM: "pooled_hog:PooledHogLcm",
    "hog": "hog:Hog",
    **dict.fromkeys(("clbp", "msmf-clbp"), "completed_patterns:CompletedPatterns"),
    **dict.fromkeys(("hog-fv", "orderless-hog-fv"), "hog_fisher:HogFisher"),
}


def split_descriptor_name(name: str) -> list[str]:
    """Return the parts of a name such as `msmf-clbp+hog-fv`. Raises `InputError` for an unknown part."""
    parts = name.split("+")
    if not set(parts) <= set(DESCRIPTORS) or len(set(parts)) < len(parts):
        known = ", ".join(DESCRIPTORS)
        raise InputError(f"unknown features {name!r}; choose one of {known}, or join different ones with '+'")
    return parts


def concatenate_descriptors(parts: list[Descriptor]) -> Descriptor:
    """Return one descriptor with the features of all `parts`."""
    return parts[0] if len(parts) == 1 else ConcatenatedDescriptor(tuple(parts))


def create_descriptor(name: str) -> Descriptor:
    """Return the descriptor `name` with its default settings."""
    return concatenate_descriptors(
        [_import_class(part).from_name(part) for part in split_descriptor_name(name)]
    )


def load_descriptor(name: str, state: dict[str, Any]) -> Descriptor:
    """Return the descriptor with this `name` and `to_dict()` result."""
    parts = split_descriptor_name(name)
    return concatenate_descriptors(
        [_import_class(part).from_dict(state[part] if len(parts) > 1 else state) for part in parts]
    )


def _import_class(name: str) -> Any:
    return resolve_name(f"irsight.features.{DESCRIPTORS[name]}")
