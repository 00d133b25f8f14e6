"""The JSON form of a frame's result and of an event, for every destination."""

import json
import math
import time
from functools import lru_cache

from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.pose import Pose, Position
from irsight.core.result import Result, Target

# String formatting is several times faster than building dictionaries for the json module.
_BOX = '"box": [%.1f, %.1f, %.1f, %.1f]'
_TARGET = "{" + _BOX + ', "label": %s, "score": %.4f, "track": %s%s}'
_EVENT = '"event": "%s", "track": %d, "label": %s, "score": %.4f, ' + _BOX
_POSITION = ', "position": {"lat": %.7f, "lon": %.7f, "error_m": %.1f}'
_FRAME = (
    '{"frame": %d, "source": %s, "time": %.3f%s, "scene": %s, "targets": [%s], "events": [%s], '
    '"latency_ms": %.3f, "dropped": %d, "degraded": %s, "unexamined": %d%s}\n'
)
_POSE_DECIMALS = {"lat": 7, "lon": 7, "height_m": 3, "yaw": 3, "pitch": 3, "roll": 3}

_quote_text = lru_cache(maxsize=256)(json.dumps)


@lru_cache(maxsize=1)
def _format_utc_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def format_utc(seconds: float) -> str:
    """Format seconds since the epoch as ISO 8601, to the millisecond."""
    second, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{_format_utc_second(second)}.{milliseconds:03d}Z"


def _format_max_c(value: float | None) -> str:
    # JSON cannot represent NaN or infinity.
    return f', "max_c": {value:.2f}' if value is not None and math.isfinite(value) else ""


def _format_position(position: Position | None) -> str:
    return "" if position is None else _POSITION % (position.lat, position.lon, position.error_m)


def _format_pose(pose: Pose) -> str:
    members = [
        f'"{name}": {round(float(value), decimals)}'
        for name, decimals in _POSE_DECIMALS.items()
        if (value := getattr(pose, name)) is not None
    ]
    return f', "pose": {{{", ".join(members)}}}'


def _format_origin(frame: Frame, camera: str | None) -> str:
    utc = "" if frame.utc is None else f', "utc": "{format_utc(frame.utc)}"'
    return utc if camera is None else f'{utc}, "camera": {_quote_text(camera)}'


def _format_target(target: Target) -> str:
    track = "null" if target.track is None else target.track
    extras = "" if target.max_c is None else _format_max_c(target.max_c)
    if target.position is not None:
        extras += _format_position(target.position)
    return _TARGET % (*target.box, _quote_text(target.label), target.score, track, extras)


def _format_event(event: Event) -> str:
    text = _EVENT % (event.event, event.track, _quote_text(event.label), event.score, *event.box)
    for name, value in (("rule", event.rule), ("direction", event.direction), ("snapshot", event.snapshot)):
        if value is not None:
            text += f', "{name}": {_quote_text(value)}'
    return text + _format_position(event.position)


def serialise_result(result: Result, lost_lines: int = 0, camera: str | None = None) -> str:
    """Return one line of JSON. `lost_lines` counts the preceding lines that a stalled reader missed."""
    frame, scene = result.frame, result.scene
    extras = "" if result.max_c is None else _format_max_c(result.max_c)
    if result.model is not None:
        extras += f', "model": {_quote_text(result.model)}'
    if frame.pose is not None:
        extras += _format_pose(frame.pose)
    if frame.arrival is not None and "wait" in result.stage_ms:
        extras += f', "age_ms": {result.stage_ms["wait"]:.3f}'
    if frame.shutter:
        extras += ', "shutter": true'
    if lost_lines:
        extras += f', "lost_lines": {lost_lines}'
    return _FRAME % (
        frame.index,
        _quote_text(frame.source),
        frame.time,
        _format_origin(frame, camera),
        "null" if scene is None else f'{{"label": {_quote_text(scene.label)}, "score": {scene.score:.4f}}}',
        ", ".join(map(_format_target, result.targets)),
        ", ".join([f"{{{_format_event(event)}}}" for event in result.events]),
        result.latency_ms,
        frame.dropped,
        "true" if result.degraded else "false",
        result.unexamined,
        extras,
    )


def serialise_events(result: Result, camera: str | None = None) -> list[str]:
    """Return each of the result's events as a self-contained JSON object."""
    frame = result.frame
    origin = f'"frame": {frame.index}, "source": {_quote_text(frame.source)}, "time": {frame.time:.3f}'
    origin += _format_origin(frame, camera)
    return [f"{{{_format_event(event)}{_format_max_c(event.max_c)}, {origin}}}" for event in result.events]
