"""The mapping from a teacher's classes to the classes of the data set."""

from collections.abc import Mapping, Sequence

from irsight.core.errors import InputError

_DEFAULT_GROUPS = {
    "person": ("person", "pedestrian", "people", "human"),
    "vehicle": ("vehicle", "car", "truck", "bus", "van", "motorcycle", "motorbike"),
    "animal": (
        "animal", "bear", "bird", "cat", "cow", "deer", "dog", "elephant", "fox", "giraffe", "horse", "pig",
        "sheep", "zebra",
    ),
}  # fmt: skip
_MAX_LISTED_NAMES = 12


def group_classes(teacher_classes: Mapping[int, str], requested: Sequence[str]) -> dict[str, list[int]]:
    """Return the teacher's class indices for each requested class (default: person, vehicle and animal).

    A requested name is one of those three groups, or a class of the teacher, which then leaves its group.
    """
    own_names = {name.casefold() for name in requested}
    groups = {}
    for name in requested or _DEFAULT_GROUPS:
        key = name.casefold()
        members = {key, *(member for member in _DEFAULT_GROUPS.get(key, ()) if member not in own_names)}
        if indices := [index for index, label in teacher_classes.items() if label.casefold() in members]:
            groups[name] = indices
    if not groups or len(groups) < len(requested):
        missing = [name for name in requested or _DEFAULT_GROUPS if name not in groups]
        examples = ", ".join([name for name in teacher_classes.values() if name != "N/A"][:_MAX_LISTED_NAMES])
        raise InputError(
            f"the teacher has no class {' or '.join(missing)}; give --classes some of its own, such as {examples}"
        )
    return groups
