"""Formatting of text for messages and the terminal."""

from collections.abc import Iterable


def escape_unprintable(text: str) -> str:
    """Replace control characters with `?`, so that class and file names cannot inject terminal escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def format_count(count: int, noun: str) -> str:
    """Return, for example, `1 frame` or `1,200 frames`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest_name(name: str, known_names: Iterable[str], fallback: str) -> str:
    """Return `did you mean 'X'?` for the known name nearest to `name`, or `fallback` if none is near."""
    from difflib import get_close_matches

    matches = get_close_matches(name, list(known_names), n=1)
    return f"did you mean {matches[0]!r}?" if matches else fallback
