"""Tables as data, and their terminal format. `markup.render_table` renders the same table as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass

from irsight.utils.text import escape_unprintable


@dataclass(frozen=True)
class Table:
    """Rows of equal length, whose cells are formatted with `str`."""

    header: Sequence[object]
    """Empty for a table without a header row."""
    rows: Sequence[Sequence[object]]
    title: str = ""
    text_columns: Sequence[int] = (0,)
    """Indices of the left-aligned columns. The others are right-aligned, as numbers."""


def format_table(table: Table) -> str:
    """Return `table` as aligned lines, indented below its title, with control characters replaced."""
    rows = [[escape_unprintable(str(cell)) for cell in row] for row in (table.header, *table.rows) if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index in table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    return "\n  ".join([escape_unprintable(table.title), *lines]) if table.title else "\n".join(lines)
