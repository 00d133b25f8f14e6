"""Events: the start and end of a track, and its passage through zones and across lines."""

from dataclasses import dataclass

from irsight.core.boxes import Box
from irsight.core.pose import Position


@dataclass(frozen=True, slots=True)
class Event:
    """One event, with the target's state when it was raised."""

    event: str
    """`start` or `end` of a track; `enter`, `exit` or `loiter` for a zone; `cross` for a line."""
    track: int
    label: str
    box: Box
    score: float
    max_c: float | None = None
    position: Position | None = None
    rule: str | None = None
    """The name of the zone or line."""
    direction: str | None = None
    """For `cross`: `left`, `right`, `up` or `down`, the direction of travel in the image."""
    snapshot: str | None = None
    """The path of the track's JPEG snapshot, where snapshots are written."""
