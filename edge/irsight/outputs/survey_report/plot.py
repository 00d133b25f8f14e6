"""An SVG plan of a survey, with north up and equal scales on both axes."""

import math
from collections.abc import Sequence

import numpy as np

from irsight.geolocation.sightings import MergedTarget
from irsight.geolocation.survey import Coordinate, Survey
from irsight.pose.geodesy import compute_offset
from irsight.report.markup import Markup, render_element

_SIZE = 420
_MARGIN = 26
_MIN_EXTENT_M = 40.0
_LABELLED_TARGET_COUNT = 99


def render_plot(survey: Survey, targets: Sequence[MergedTarget]) -> Markup:
    """Render the coverage, the paths and `targets`, each linked to the element `target-NUMBER`."""
    positions = [(target, target.position) for target in targets if target.position]
    origin = survey.paths[0][0]

    def project(coordinates: Sequence[Coordinate]) -> np.ndarray:
        offsets = [compute_offset(*origin, *coordinate) for coordinate in coordinates]
        return np.reshape(offsets, (-1, 2))[:, ::-1] * (1, -1)

    paths, footprints = list(map(project, survey.paths)), list(map(project, survey.footprints))
    points = project([(position.lat, position.lon) for _, position in positions])
    extent = np.concatenate([*paths, *footprints, points])
    scale = (_SIZE - 2 * _MARGIN) / max(float(np.ptp(extent, axis=0).max()), _MIN_EXTENT_M)
    shift = _SIZE / 2 - scale * (extent.min(0) + extent.max(0)) / 2

    def format_path(lines: list[np.ndarray], ending: str) -> str:
        return "".join(
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in (line * scale + shift).tolist()) + ending
            for line in lines
        )

    circles, markers = [], []
    for rank, ((target, position), (x, y)) in enumerate(
        zip(positions, (points * scale + shift).round(1).tolist(), strict=True)
    ):
        circles.append(
            render_element("circle", cx=x, cy=y, r=round(position.error_m * scale, 1), class_="error")
        )
        is_labelled = rank < _LABELLED_TARGET_COUNT
        markers.append(
            render_element(
                "a",
                render_element("title", f"{target.best.label} {target.number}"),
                render_element("circle", cx=x, cy=y, r=9 if is_labelled else 3),
                render_element("text", target.number if is_labelled else "", x=x, y=y),
                href=f"#target-{target.number}",
            )
        )
    return render_element(
        "svg",
        render_element("path", d=format_path(footprints, "z"), class_="coverage"),
        render_element("path", d=format_path(paths, "h0"), class_="flight"),
        *circles,
        *reversed(markers),  # the highest scores are drawn on top
        *_render_scale_bar(scale),
        render_element("text", "N ↑", x=_SIZE - 32, y=18),
        viewBox=f"0 0 {_SIZE} {_SIZE}",
        role="img",
        aria_label="Flight path, ground covered and targets",
    )


def _render_scale_bar(scale: float) -> list[Markup]:
    max_length_m = 0.3 * _SIZE / scale
    decade = 10 ** math.floor(math.log10(max_length_m))
    length_m = max(step * decade for step in (1, 2, 5) if step * decade <= max_length_m)
    return [
        render_element("path", d=f"M10,{_SIZE - 14}v5h{length_m * scale:.1f}v-5", class_="scale"),
        render_element("text", f"{length_m:,} m", x=round(16 + length_m * scale), y=_SIZE - 8),
    ]
