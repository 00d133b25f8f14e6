"""The options that filter targets, and the zones and lines that raise events."""

from argparse import ArgumentTypeError
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from irsight.app.config.file import normalise_keys
from irsight.app.config.option import option
from irsight.app.config.parsers import parse_finite, parse_names, parse_positive, parse_region
from irsight.core.boxes import Box
from irsight.core.errors import InputError
from irsight.rules import Line, Rule, TargetFilter, Zone


def _parse_coordinates(text: str) -> list[float]:
    return [parse_finite(value) for value in text.split(",")]


def _parse_rule(rule_type: type[Zone | Line], text: str) -> Zone | Line:
    """Parse `NAME=X1,Y1,X2,Y2,...`."""
    name, separator, coordinates = text.rpartition("=")
    if not separator:
        raise ArgumentTypeError(f"expected NAME=X1,Y1,X2,Y2,... in pixels, got {text!r}")
    points: Any = _parse_coordinates(coordinates)
    try:
        return rule_type(name.strip(), points)
    except InputError as error:  # argparse would replace a ValueError's message.
        raise ArgumentTypeError(str(error)) from None


def _parse_rule_table(rule_type: type[Zone | Line], table: dict[str, Any]) -> Zone | Line:
    """Convert a TOML table whose keys are the fields of `rule_type`."""
    import msgspec

    names = [each.name for each in fields(rule_type)]
    hint = f"its keys are {', '.join(names).replace('_', '-')}, and other options go above the first table"
    values = normalise_keys(table, names, hint)
    if isinstance(values.get("classes"), str):
        values["classes"] = parse_names(values["classes"])
    points = values.get("points")
    if isinstance(points, str):
        points = _parse_coordinates(points)
    if isinstance(points, list) and not any(isinstance(each, list) for each in points):
        values["points"] = [points[index : index + 2] for index in range(0, len(points), 2)]
    try:
        return msgspec.convert(values, rule_type, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        cause = str(error).replace("$.", "").replace("`", "")
        raise ValueError(f"table {values.get('name', '')!r}: {cause}") from None


@dataclass(frozen=True)
class FilterConfig:
    """Filters"""

    min_c: float | None = option(
        "keep targets whose hottest pixel is at least this, in Celsius (radiometric sources only)",
        "C",
        parse_finite,
    )
    max_c: float | None = option(
        "keep targets whose hottest pixel is at most this, in Celsius (radiometric sources only)",
        "C",
        parse_finite,
    )
    min_size: float | None = option(
        "keep targets whose longer side is at least this", "PIXELS", parse_positive
    )
    moving: bool = option("keep targets that move (fixed cameras only)")
    ignore: tuple[Box, ...] = option(
        "hide targets whose centre is in this region; repeatable", "X,Y,W,H", parse_region, repeated=True
    )

    def create_rules(self) -> tuple[Rule, ...]:
        """Return the `rules` argument of `Pipeline`."""
        names = [each.name for each in fields(TargetFilter) if hasattr(self, each.name)]
        target_filter = TargetFilter(**{name: getattr(self, name) for name in names})
        return () if target_filter == TargetFilter() else (target_filter,)


@dataclass(frozen=True)
class RuleConfig(FilterConfig):
    """Filters and rules"""

    classes: tuple[str, ...] = option("keep targets of these classes", "A,B", parse_names, default=())
    zone: tuple[Zone, ...] = option(
        "raise enter and exit events for this polygon; repeatable",
        "NAME=X1,Y1,X2,Y2,X3,Y3,...",
        partial(_parse_rule, Zone),
        parse_table=partial(_parse_rule_table, Zone),
        repeated=True,
    )
    line: tuple[Line, ...] = option(
        "raise cross events for this line segment; repeatable",
        "NAME=X1,Y1,X2,Y2",
        partial(_parse_rule, Line),
        parse_table=partial(_parse_rule_table, Line),
        repeated=True,
    )

    @property
    def regions(self) -> tuple[Zone | Line, ...]:
        return (*self.zone, *self.line)

    def create_rules(self) -> tuple[Rule, ...]:
        return (*super().create_rules(), *self.regions)
