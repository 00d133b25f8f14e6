"""The note that marks a data set as model-labelled."""

from pathlib import Path

from irsight.utils.text import escape_unprintable

NOTE_NAME = "README.txt"
MODEL_LABELLED = "Model-labelled"
_MAX_LINE_LENGTH = 300


def read_provenance(directory: Path) -> str:
    """Return the first line of the note in `directory` if it declares model labels, and otherwise ''."""
    try:
        with (directory / NOTE_NAME).open(encoding="utf-8-sig", errors="replace") as file:
            line = file.readline(_MAX_LINE_LENGTH).strip()
    except OSError:
        return ""
    return escape_unprintable(line) if line.startswith(MODEL_LABELLED) else ""
