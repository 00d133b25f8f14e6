"""A comparison's inputs, and the tables and plots that it yields."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Setup:
    data: Path
    """The directory of the public data sets."""
    trial_count: int = 10
    """Seeds run from 0 to one less than this."""


@dataclass(frozen=True)
class Table:
    name: str
    """Its position in the page is marked `<!-- name -->`."""
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def format_markdown(self) -> str:
        lines = (self.header, ["---"] * len(self.header), *self.rows)
        return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)

    def insert_into_page(self, page: str) -> str:
        """Return `page` with this table replacing the one after its marker. A missing marker is appended."""
        marker_line = f"<!-- {self.name} -->\n"
        page = page if marker_line in page else f"{page}\n{marker_line}"
        return re.sub(
            re.escape(marker_line) + r"(\|.*\n)*", lambda _: marker_line + self.format_markdown(), page
        )


@dataclass(frozen=True)
class Plot:
    name: str
    """It is saved as `papers/name.png`, beside the page."""
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    """x and y by name. A y of shape (trials, points) is drawn as its mean, in a band of one deviation."""
    log_x: bool = False
    y_range: tuple[float, float] | None = None

    def save(self, path: Path) -> None:
        figure = Figure((4.8, 3.2), dpi=90, layout="constrained")
        axes = figure.add_subplot(xlabel=self.x_label, ylabel=self.y_label)
        for name, (x, y) in self.lines.items():
            trials = np.atleast_2d(y)
            mean, deviation = trials.mean(axis=0), trials.std(axis=0)
            (line,) = axes.plot(x, mean, label=name, marker="." if len(mean) < 20 else None)
            axes.fill_between(x, mean - deviation, mean + deviation, color=line.get_color(), alpha=0.15, lw=0)
        axes.set(xscale="log" if self.log_x else "linear", ylim=self.y_range)
        if not self.log_x:
            axes.locator_params(axis="x", nbins=6)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path)


def format_mean(values: ArrayLike, digits: int = 1) -> str:
    """Return the trials' values as "mean ± deviation", or a single value alone."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values):.{digits}f}" if np.size(values) > 1 else mean
