"""Reading of label files and class lists."""

import re
import unicodedata
from pathlib import Path

from irsight.core.errors import InputError

MAX_FILE_BYTES = 1 << 30
_SEPARATOR = re.compile(r" *[,;\t]\s*|\s+")
_SPACE_BETWEEN_NUMBERS = re.compile(r"\d +[-+.\d]")


def read_bytes(path: Path) -> bytes:
    """Return the content of a label file of at most `MAX_FILE_BYTES`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: exceeds the limit of {MAX_FILE_BYTES >> 30} GB; split the data set")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    """Return the stripped lines of a UTF-8 file."""
    try:
        return [line.strip() for line in read_bytes(path).decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None


def read_numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Return (line number from 1, text) for each line that is neither blank nor a `#` comment."""
    return [(number, line) for number, line in enumerate(read_lines(path), 1) if line and line[0] != "#"]


def split_fields(line: str) -> list[str]:
    """Split a row of numbers at spaces, tabs, commas or semicolons. Decimal commas become points."""
    line = unicodedata.normalize("NFKC", line).replace('"', "").strip(",; ")
    if "," not in line and ";" not in line:
        return line.split()
    if ";" in line or ("\t" in line and ",\t" not in line) or _SPACE_BETWEEN_NUMBERS.search(line):
        line = line.replace(",", ".")
    return _SEPARATOR.split(line)


class ClassList:
    """A file with one class name per line, in which a name's position is its class number."""

    def __init__(self, path: Path, first_number: int) -> None:
        lines = read_lines(path)
        while lines and not lines[-1]:
            lines.pop()
        if not lines:
            raise InputError(f"{path}: is empty; list the class names, one per line")
        for line_number, line in enumerate(lines, 1):
            if line.split()[:1] == ["#"]:
                raise InputError(
                    f"{path}:{line_number}: {line!r} could be a comment or a class name, and every line "
                    "counts as a class; delete the line or rename the class"
                )
        self.names = dict(enumerate(lines, first_number))
        self.path, self._first_number = path, first_number

    def get_name(self, number: int) -> str | None:
        """Return the name of class `number`, or None if the list is shorter. A blank line raises `InputError`."""
        if self.names.get(number) == "":
            raise InputError(
                f"{self.path}:{number - self._first_number + 1}: this line is blank, but labels use its "
                f"class number {number}; delete the line or name the class"
            )
        return self.names.get(number)
