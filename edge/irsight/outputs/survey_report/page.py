"""The survey report's HTML. It embeds every resource, so it makes no network request."""

import base64
import os
from collections.abc import Mapping

from irsight.geolocation.sightings import MergedTarget
from irsight.geolocation.survey import Survey
from irsight.outputs.maps.features import format_time, get_properties
from irsight.outputs.survey_output import GENERATOR
from irsight.outputs.survey_report.images import TargetImages
from irsight.outputs.survey_report.plot import render_plot
from irsight.report.markup import Markup, render_element, render_page
from irsight.utils.text import format_count

MAX_LISTED_COUNT = 5000

_STYLE = """
body{max-width:1240px}main{display:grid;gap:1.2em;align-items:start}
@media(min-width:860px){main.located{grid-template-columns:minmax(0,5fr) minmax(0,6fr)}
aside{position:sticky;top:1em}}
aside svg{width:100%;max-height:85vh;overflow:hidden;background:#f4f6f9;border-radius:6px}
aside p,.details{font-size:.9em;color:#55606e;margin:.3em 0}
.coverage{fill:#c5e6cd}.error{fill:#d62d2014;stroke:#d62d2066}.scale{fill:none;stroke:#1c2430}
.flight{fill:none;stroke:#1a66d9;stroke-width:2;stroke-linecap:round;stroke-linejoin:round}
svg a circle{fill:#c4281c;stroke:#fff}
svg a text{fill:#fff;font-size:10px;text-anchor:middle;dominant-baseline:central}
article{display:grid;grid-template-columns:minmax(0,4fr) minmax(0,5fr);gap:.5em;padding:.7em;
margin-bottom:.8em;border:1px solid #d8dde4;border-radius:6px;max-width:640px;align-items:start}
article:target{outline:3px solid #c4281c}article header{grid-column:1/-1}article h3{margin:0 0 .3em}
header a{display:inline-block}
code{font-size:1.1em;user-select:all}button{font:inherit;padding:.3em .9em;margin:0 .6em}
.frame{position:relative;overflow:hidden;cursor:zoom-in}.frame.enlarged{grid-column:1/-1;cursor:zoom-out}
.frame i{position:absolute;outline:2px solid #ffd400;outline-offset:3px}
"""
_SCRIPT = """
document.addEventListener("click", async ({target}) => {
  target.closest(".frame")?.classList.toggle("enlarged");
  if (target.tagName !== "BUTTON") return;
  const coordinate = target.parentElement.querySelector("code");
  getSelection().selectAllChildren(coordinate);
  try {
    await navigator.clipboard.writeText(coordinate.textContent);
  } catch {
    // The clipboard API needs a secure context, which a page served over plain HTTP lacks.
    if (!document.execCommand("copy")) return;
  }
  target.textContent = "Copied";
  setTimeout(() => target.textContent = "Copy", 1500);
});
"""


def render_survey_page(survey: Survey, images: Mapping[int, TargetImages]) -> bytes:
    """Render the targets by descending score beside the plot. `images` is keyed by target number."""
    targets = survey.rank_targets()
    summary = f"{format_count(len(targets), 'target')}, highest score first."
    if unlocated_count := sum(target.position is None for target in targets):
        summary += f" {unlocated_count:,} without a position."
    if len(targets) > MAX_LISTED_COUNT:
        summary += f" The first {MAX_LISTED_COUNT:,} are listed."
    targets = targets[:MAX_LISTED_COUNT]
    plot = render_element("p", "No frame had a pose, so there is no plot.", class_="note")
    if survey.paths:
        legend = "Blue: flight path. Green: ground covered. Red: targets, each with its error radius."
        plot = render_element("aside", render_plot(survey, targets), render_element("p", legend))
    cards = render_element("div", *(_render_target(target, images.get(target.number)) for target in targets))
    return render_page(
        f"{GENERATOR} report",
        render_element("style", Markup(_STYLE)),
        render_element("p", summary if targets else "No target was found."),
        render_element("main", plot, cards, class_="located" if survey.paths else None),
        render_element("script", Markup(_SCRIPT)),
    )


def _render_target(target: MergedTarget, images: TargetImages | None) -> Markup:
    properties = get_properties(target)
    location = render_element("div", "No position")
    if position := target.position:
        coordinate = f"{position.lat:.6f}, {position.lon:.6f}"
        location = render_element(
            "div",
            render_element("code", coordinate),
            render_element("button", "Copy", type="button"),
            render_element("a", "Open in a map app", href=f"geo:{coordinate.replace(' ', '')}"),
        )
    details = [
        *([f"within {position.error_m:.0f} m"] if position else []),
        format_time(properties),
        f"{os.path.basename(properties['source'])} frame {properties['frame']}",
        format_count(target.sighting_count, "sighting"),
    ]
    header = render_element(
        "header",
        render_element("h3", f"{properties['name']} · score {properties['score']:.2f}"),
        location,
        render_element("p", " · ".join(details), class_="details"),
    )
    figures = [] if images is None else [_render_jpeg(images.crop, "Crop")]
    if images is not None and images.frame is not None:
        sides = zip(("left", "top", "width", "height"), images.relative_box, strict=True)
        box = render_element("i", style=";".join(f"{side}:{fraction:.2%}" for side, fraction in sides))
        figures.append(render_element("div", _render_jpeg(images.frame, "Frame"), box, class_="frame"))
    return render_element("article", header, *figures, id=f"target-{target.number}")


def _render_jpeg(encoded: bytes, description: str) -> Markup:
    return render_element(
        "img", src=f"data:image/jpeg;base64,{base64.b64encode(encoded).decode()}", alt=description
    )
