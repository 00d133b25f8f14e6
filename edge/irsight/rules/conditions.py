"""The class and temperature conditions that every rule has."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from irsight.core.errors import InputError
from irsight.core.result import Target


@dataclass(frozen=True, kw_only=True)
class TargetConditions:
    """Selects targets by class and by the temperature of their hottest pixel."""

    classes: tuple[str, ...] = ()
    """Class names, in any letter case; empty selects every class."""
    min_c: float | None = None
    max_c: float | None = None

    def __post_init__(self) -> None:
        classes = (self.classes,) if isinstance(self.classes, str) else self.classes
        object.__setattr__(self, "classes", tuple(name.strip().casefold() for name in classes))
        if self.min_c is not None and self.max_c is not None and self.min_c > self.max_c:
            raise InputError(f"min-c {self.min_c:g} is above max-c {self.max_c:g}; swap them")

    @property
    def needs_temperature(self) -> bool:
        """Whether the conditions need a radiometric source."""
        return self.min_c is not None or self.max_c is not None

    def matches(self, target: Target) -> bool:
        """Return whether `target` meets the conditions. An unknown temperature meets any range."""
        if self.classes and target.label.casefold() not in self.classes:
            return False
        if target.max_c is None:
            return True
        return (self.min_c is None or target.max_c >= self.min_c) and (
            self.max_c is None or target.max_c <= self.max_c
        )

    def validate_classes(self, model_classes: Sequence[str]) -> None:
        """Raise `InputError` for a class that the model never reports, which would disable the rule."""
        known = [name.casefold() for name in model_classes]
        for name in self.classes:
            if name not in known:
                suggestion = "".join(f"; did you mean {m!r}?" for m in get_close_matches(name, known, 1))
                raise InputError(
                    f"class {name!r} is not among the model's classes ({', '.join(model_classes)})"
                    + (suggestion or "; choose one of those, or another model")
                )
