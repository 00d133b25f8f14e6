import numpy as np
import pytest

from irsight import report
from irsight.report import Series, Table

SCRIPT = '"><script>alert(1)</script>'


def test_every_string_is_escaped():
    document = report.render_page(
        SCRIPT,
        report.render_section(SCRIPT, SCRIPT, report.render_table(Table([SCRIPT], [[SCRIPT]], SCRIPT))),
        report.render_tiles({SCRIPT: SCRIPT}),
        report.render_image(b"x", SCRIPT),
        report.render_line_chart(
            [Series(SCRIPT, [0, 1], [0, 1])], SCRIPT, SCRIPT, reference_lines={SCRIPT: 1}
        ),
        report.render_histogram([1, 2], SCRIPT, reference_lines={SCRIPT: 1}),
    )
    assert b"<script" not in document
    assert b"&lt;script&gt;" in document


def test_file_name_with_surrogate_escapes_is_encoded():
    assert b"caf?" in report.render_page("caf\udce9")


def test_long_series_is_decimated_and_keeps_its_maximum():
    y = np.ones(200_000)
    y[123_456] = 10
    chart = report.render_line_chart([Series("a", np.arange(len(y)), y)], "x", "y", y_range=(0, 20))
    assert len(chart) < 30_000
    assert " 500 " in chart


@pytest.mark.parametrize("values", [[], [0.0], [3.0, 3.0], [np.nan, np.inf, 1.0]])
def test_degenerate_data_gives_finite_coordinates(values):
    chart = report.render_line_chart([Series("a", range(len(values)), values)], "x", "y")
    chart += report.render_histogram(values, "x")
    assert "nan" not in chart and "inf" not in chart
