"""Terminal tables, and self-contained HTML reports without scripts or links."""

from irsight.report.charts import Series, render_histogram, render_line_chart
from irsight.report.markup import (
    Markup,
    render_element,
    render_grid,
    render_image,
    render_page,
    render_section,
    render_table,
    render_tiles,
)
from irsight.report.text_table import Table, format_table

__all__ = [
    "Markup",
    "Series",
    "Table",
    "format_table",
    "render_element",
    "render_grid",
    "render_histogram",
    "render_image",
    "render_line_chart",
    "render_page",
    "render_section",
    "render_table",
    "render_tiles",
]
