"""The state machine of one track and one zone."""

from irsight.native.region_abi import FAR_NEGATIVE, NEAR_POSITIVE
from irsight.rules.anchor import Anchor
from irsight.rules.event_gate import EventGate
from irsight.rules.regions import get_direction

_DEBOUNCE_S = 0.09


class ZoneVisit:
    """Enters at the boundary but exits only beyond the hysteresis margin, so jitter raises nothing twice."""

    def __init__(self, gate: EventGate) -> None:
        self._gate = gate
        self._transition_time: float | None = None
        self._entry_time: float | None = None
        self._track: int | None = None
        """The id under which `enter` was raised. `loiter` and `exit` repeat it, even after an occlusion."""
        self._has_loitered = False

    def update(self, side: int, anchor: Anchor, is_continuous: bool) -> bool:
        """Raise `enter`, `exit` or `loiter` when it is due. Return whether one of them is pending."""
        gate, zone, time = self._gate, self._gate.region, anchor.time
        is_inside = self._entry_time is not None
        if side != FAR_NEGATIVE if is_inside else side < NEAR_POSITIVE:
            self._transition_time = None
        elif self._transition_time is None:
            self._transition_time = time
        if self._transition_time is not None and time - self._transition_time >= _DEBOUNCE_S * is_continuous:
            if is_inside:
                self.close(anchor)
            elif zone.direction in (None, get_direction(anchor.velocity_x, anchor.velocity_y)) and gate.emit(
                "enter", anchor.target
            ):
                self._entry_time, self._transition_time, self._track = time, None, anchor.target.track
        if self._entry_time is None or zone.dwell is None or self._has_loitered:
            return self._transition_time is not None
        if time - self._entry_time >= zone.dwell:
            self._has_loitered = gate.emit("loiter", anchor.target, track=self._track)
        return True

    def close(self, anchor: Anchor) -> None:
        """Raise `exit` if `enter` was raised."""
        if self._entry_time is not None:
            self._gate.emit_unconditionally("exit", anchor.target, track=self._track)
        self._entry_time = self._transition_time = None
        self._has_loitered = False
