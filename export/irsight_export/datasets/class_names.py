"""Case-insensitive comparison of class names."""

from collections.abc import Sequence

from irsight.model.score_fusion import BACKGROUND


def is_background(name: str) -> bool:
    """Return whether `name` is the reserved label `background`, in any letter case."""
    return name.casefold() == BACKGROUND


def get_class_indices(names: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Return the index in `classes` of each name, or -1. An exact match precedes a case-insensitive one."""
    exact = {name: index for index, name in enumerate(classes)}
    folded = {name.casefold(): index for name, index in exact.items()}
    return [exact.get(name, folded.get(name.casefold(), -1)) for name in names]
