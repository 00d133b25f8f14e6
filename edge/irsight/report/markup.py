"""HTML elements of a report. Every value that is not `Markup` is escaped."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from irsight.report.text_table import Table

_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1040px;margin:1.5em auto;
padding:0 1em;overflow-wrap:anywhere;-webkit-text-size-adjust:100%}
h1{font-size:1.5em}h2{font-size:1.15em;margin:1.8em 0 .5em;border-bottom:1px solid #d8dde4}
h3{font-size:1em;margin:1.2em 0 .3em}code{white-space:nowrap}
.table{overflow-x:auto}table{border-collapse:collapse;margin:.6em 0;font-variant-numeric:tabular-nums}
th,td{padding:.25em .8em;text-align:right;border-bottom:1px solid #e8ebef;vertical-align:top;
overflow-wrap:normal}.text{text-align:left}
.tiles,.grid{display:grid;gap:.8em;margin:.8em 0}
.tiles{grid-template-columns:repeat(auto-fit,minmax(9em,1fr))}
.grid{grid-template-columns:repeat(auto-fill,minmax(min(var(--column),100%),1fr))}
.tiles div{background:#f1f4f8;border-radius:6px;padding:.5em .8em}.tiles b{display:block;font-size:1.35em}
figure{margin:0}figcaption{font-size:.85em;color:#55606e}img{display:block;width:100%}
.chart{padding:14px 18px 42px 58px}svg{display:block;overflow:visible;font-size:12px}
path{vector-effect:non-scaling-stroke}.legend span{margin-right:1.2em;display:inline-block}
.good,.bad,.note{padding:.6em 1em;border-radius:6px}
.good{background:#e2f4e8}.bad{background:#fde6e3}.note{background:#fff5d9}
@media(max-width:480px){th,td{padding:.25em;font-size:12px}}
"""
_VOID_ELEMENTS = ("img", "meta")


class Markup(str):
    """HTML that needs no escaping."""


def render_element(name: str, /, *children: object, **attributes: object) -> Markup:
    """Render one element. `class_` becomes `class`, `stroke_width` becomes `stroke-width`, and None is omitted.

    The style sheet colours paragraphs of the classes `good`, `bad` and `note`.
    """
    attribute_text = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in _VOID_ELEMENTS:
        return Markup(f"<{name}{attribute_text}>")
    content = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{attribute_text}>{content}</{name}>")


def render_page(title: str, *children: object) -> bytes:
    """Render a complete UTF-8 document, with `title` as its heading."""
    head = render_element(
        "head",
        render_element("meta", charset="utf-8"),
        render_element("meta", name="viewport", content="width=device-width,initial-scale=1"),
        render_element("title", title),
        render_element("style", Markup(_STYLE)),
    )
    body = render_element("body", render_element("h1", title), *children)
    return f"<!doctype html>\n{render_element('html', head, body, lang='en')}\n".encode(errors="replace")


def render_section(heading: str, *children: object) -> Markup:
    """Render a heading and its content. Plain strings become paragraphs."""
    content = (child if isinstance(child, Markup) else render_element("p", child) for child in children)
    return render_element("section", render_element("h2", heading), *content)


def render_table(table: Table) -> Markup:
    """Render `table` below its title. A table wider than the screen scrolls by itself."""

    def render_row(cell_element: str, cells: Sequence[object]) -> Markup:
        return render_element(
            "tr",
            *(
                render_element(cell_element, cell, class_="text" if index in table.text_columns else None)
                for index, cell in enumerate(cells)
            ),
        )

    title = [render_element("h3", table.title)] if table.title else []
    header = [render_row("th", table.header)] if table.header else []
    rows = (render_row("td", cells) for cells in table.rows)
    return render_element("div", *title, render_element("table", *header, *rows), class_="table")


def render_tiles(metrics: Mapping[str, object]) -> Markup:
    """Render headline metrics, each value above its name."""
    tiles = (render_element("div", render_element("b", value), name) for name, value in metrics.items())
    return render_element("div", *tiles, class_="tiles")


def render_image(encoded: bytes, caption: str, image_format: str = "png") -> Markup:
    """Embed an encoded image, scaled to its container's width. `image_format` is `png` or `jpeg`."""
    source = f"data:image/{image_format};base64,{base64.b64encode(encoded).decode()}"
    return render_element(
        "figure", render_element("img", src=source, alt=caption), render_element("figcaption", caption)
    )


def render_grid(children: Iterable[Markup], min_column_width: int = 400) -> Markup:
    """Arrange `children` in as many columns of at least `min_column_width` CSS pixels as fit the screen."""
    return render_element("div", *children, class_="grid", style=f"--column:{min_column_width}px")
