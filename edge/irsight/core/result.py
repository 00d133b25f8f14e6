"""The pipeline's result for one frame."""

from dataclasses import dataclass, field
from typing import Any

from irsight.core.boxes import Box
from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.pose import Position


@dataclass(frozen=True, slots=True)
class Scene:
    """The scene classifier's smoothed label and its probability."""

    label: str
    score: float


@dataclass(slots=True)
class Target:
    """A reported target."""

    box: Box
    """x, y, width and height in source pixels, from the top left."""
    label: str
    score: float
    track: int | None = None
    max_c: float | None = None
    """The highest temperature in the box, in Celsius, for radiometric sources."""
    position: Position | None = None

    def create_event(self, event: str, **fields: Any) -> Event:
        """Return an event of type `event` for this tracked target; `fields` override the event's fields."""
        state: dict[str, Any] = {"track": self.track, "max_c": self.max_c, "position": self.position}
        return Event(event, label=self.label, box=self.box, score=self.score, **state | fields)


@dataclass(slots=True, eq=False)
class Result:
    """Targets, events and timings of one frame."""

    frame: Frame
    targets: list[Target] = field(default_factory=list)
    scene: Scene | None = None
    events: list[Event] = field(default_factory=list)
    latency_ms: float = 0.0
    """From the frame's arrival to this result."""
    degraded: bool = False
    """The budget deferred some work."""
    unexamined: int = 0
    """Candidates that were not classified or reported, because of the budget or a capacity limit."""
    candidates: int = 0
    max_c: float | None = None
    stage_ms: dict[str, float] = field(default_factory=dict)
    """The duration of each stage that ran, and `wait`: the frame's age when processing began."""
    model: str | None = None
    """The starter model that `auto` selected for this frame."""
