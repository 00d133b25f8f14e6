"""Parsers of option values. Each takes the text as typed, and is also a valid `type` for argparse."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Number = TypeVar("Number", int, float)


def create_number_parser(
    number_type: type[Number], is_valid: Callable[[Number], bool], expected: str
) -> Callable[[str], Number]:
    """Return a parser of numbers that satisfy `is_valid`. `expected` describes them in the error message."""

    def parse_number(text: str) -> Number:
        try:
            value = number_type(text)
        except ValueError:
            pass
        else:
            if is_valid(value):
                return value
        raise ArgumentTypeError(f"expected {expected}, got {text!r}")

    return parse_number


def create_choice_parser(choices: Sequence[str]) -> Callable[[str], str]:
    """Return a case-insensitive parser of one of the lower-case `choices`."""

    def parse_choice(text: str) -> str:
        if text.lower() not in choices:
            raise ArgumentTypeError(f"expected one of {', '.join(choices)}, got {text!r}")
        return text.lower()

    return parse_choice


parse_count = create_number_parser(int, lambda value: value > 0, "a positive integer")
parse_positive = create_number_parser(float, lambda value: 0 < value < math.inf, "a positive number")
parse_finite = create_number_parser(float, math.isfinite, "a number")
parse_probability = create_number_parser(float, lambda value: 0 <= value <= 1, "a number from 0 to 1")
_parse_milliseconds = create_number_parser(float, lambda value: value > 0, "positive milliseconds, or 'none'")


def parse_budget(text: str) -> float:
    """Parse milliseconds. `none` gives infinity, which differs from omitting the option."""
    return math.inf if text.lower() == "none" else _parse_milliseconds(text)


def parse_path(text: str) -> Path:
    """Parse a file or directory name. A URL is a misplaced SOURCE, and its password must not be echoed."""
    if not text or "://" in text or "\0" in text:
        found = "a URL" if "://" in text else repr(text)
        raise ArgumentTypeError(f"expected a file or directory name, got {found}")
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def parse_names(text: str) -> tuple[str, ...]:
    """Parse comma-separated names, without duplicates or surrounding white space."""
    names = tuple(dict.fromkeys(filter(None, (" ".join(name.split()) for name in text.split(",")))))
    if not names:
        raise ArgumentTypeError(f"expected comma-separated names, got {text!r}")
    return names


def parse_region(text: str) -> tuple[float, float, float, float]:
    """Parse `X,Y,WIDTH,HEIGHT` in pixels."""
    try:
        x, y, width, height = text.split(",")
        return parse_finite(x), parse_finite(y), parse_positive(width), parse_positive(height)
    except (ValueError, ArgumentTypeError):
        raise ArgumentTypeError(f"expected X,Y,WIDTH,HEIGHT in pixels, got {text!r}") from None
