"""Annotated images: a frame in grey, with zones, lines, boxes, track numbers, scene and latency."""

import time
from collections.abc import Sequence

import cv2
import numpy as np

from irsight.core.result import Result
from irsight.outputs.base import Region
from irsight.outputs.tone_mapping import ToneMapper

Colour = tuple[int, int, int]
"""Blue, green, red."""

_COLOURS = ((80, 230, 80), (0, 200, 255), (255, 200, 60), (220, 110, 255), (90, 110, 255), (200, 255, 0))
REGION_COLOUR = (255, 150, 110)
_label_colours: dict[str, Colour] = {}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.42
_STATUS_BAR_HEIGHT = 22
_MIN_IMAGE_SIZE = 640
_MIN_BOX_SIZE = 10
_MAX_CAPTIONS = 30


def get_label_colour(label: str) -> Colour:
    """Assign colours in order of first appearance; a hash would give two of a few classes the same one."""
    return _label_colours.setdefault(label, _COLOURS[len(_label_colours) % len(_COLOURS)])


def draw_box(image: np.ndarray, box: Sequence[float], colour: Colour, caption: str = "") -> None:
    """Outline `box` (x, y, width, height) on a BGR image, just outside it so as not to cover the target."""
    x, y, width, height = box
    pad_x, pad_y = max(1.0, (_MIN_BOX_SIZE - width) / 2), max(1.0, (_MIN_BOX_SIZE - height) / 2)
    left, top = round(x - pad_x), round(y - pad_y)
    right, bottom = round(x + width + pad_x) - 1, round(y + height + pad_y) - 1
    cv2.rectangle(image, (left, top), (right, bottom), colour, 1)
    if caption:
        _draw_caption(image, caption, colour, left, top, bottom)


def annotate(
    result: Result, tone_mapper: ToneMapper | None = None, regions: Sequence[Region] = ()
) -> np.ndarray:
    """Return a BGR image of the result: the frame, enlarged if small, above a status bar.

    Pass one `tone_mapper` for all frames of a video. `regions` are the zones and lines to draw.
    """
    grey = (tone_mapper or ToneMapper()).apply(result.frame)
    zoom = max(1, _MIN_IMAGE_SIZE // max(grey.shape))
    if zoom > 1:
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    image = np.empty((grey.shape[0] + _STATUS_BAR_HEIGHT, grey.shape[1], 3), np.uint8)
    image[-_STATUS_BAR_HEIGHT:] = 0
    view = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR, dst=image[:-_STATUS_BAR_HEIGHT])
    for region in regions:
        _draw_region(view, region, zoom, has_caption=len(regions) <= _MAX_CAPTIONS)
    # The highest scores are drawn last, on top. In a crowd, captions for all would cover the frame.
    targets = sorted(result.targets, key=lambda target: target.score)
    for rank, target in enumerate(targets, start=-len(targets)):
        caption = ""
        if rank >= -_MAX_CAPTIONS:
            caption = target.label + ("" if target.track is None else f" #{target.track}")
            caption += f" {target.score:.2f}" + ("" if target.max_c is None else f" {target.max_c:.1f}C")
        draw_box(view, [value * zoom for value in target.box], get_label_colour(target.label), caption)
    _draw_text(image, _format_status(result), (6, image.shape[0] - 7), (255, 255, 255))
    return image


def _draw_region(image: np.ndarray, region: Region, zoom: int, has_caption: bool) -> None:
    limits = image.shape[1] - 1, image.shape[0] - 1
    points = np.minimum(np.rint(np.array(region.points) * zoom), limits).astype(np.int32)
    cv2.polylines(image, [points], len(points) > 2, REGION_COLOUR, 1, cv2.LINE_AA)
    if has_caption:
        x, y = min(points.tolist(), key=lambda point: point[::-1])
        _draw_caption(image, region.name, REGION_COLOUR, x, y, y)


def _draw_caption(image: np.ndarray, text: str, colour: Colour, left: int, top: int, bottom: int) -> None:
    """Draw `text` on a filled rectangle above row `top`, or below row `bottom` if it does not fit there."""
    (width, height), _ = cv2.getTextSize(_replace_surrogates(text), _FONT, _FONT_SCALE, 1)
    left = max(0, min(left, image.shape[1] - width - 4))
    top = top - height - 5 if top >= height + 5 else bottom + 1
    cv2.rectangle(image, (left, top), (left + width + 3, top + height + 4), colour, cv2.FILLED)
    _draw_text(image, text, (left + 2, top + height), (0, 0, 0))


def _draw_text(image: np.ndarray, text: str, origin: tuple[int, int], colour: Colour) -> None:
    cv2.putText(image, _replace_surrogates(text), origin, _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)


def _replace_surrogates(text: str) -> str:
    """OpenCV's text functions crash on the lone surrogates that represent undecodable file names."""
    return text.encode(errors="replace").decode()


def _format_status(result: Result) -> str:
    frame = result.frame
    parts = [
        "" if frame.utc is None else time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(frame.utc)),
        f"frame {frame.index}",
        f"{result.scene.label} {result.scene.score:.2f}" if result.scene else "",
        "" if result.max_c is None else f"max {result.max_c:.1f} C",
        f"{result.latency_ms:.1f} ms",
        "degraded" if result.degraded else "",
        "calibrating" if frame.shutter else "",
    ]
    return "  |  ".join(filter(None, parts))
