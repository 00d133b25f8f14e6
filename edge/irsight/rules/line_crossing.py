"""The state machine of one track and one line."""

from typing import cast

from irsight.native.region_abi import FAR_NEGATIVE, FAR_POSITIVE, NEAR_POSITIVE
from irsight.rules.anchor import Anchor
from irsight.rules.event_gate import EventGate
from irsight.rules.regions import Line

_DEBOUNCE_S = 0.19


class LineCrossing:
    """A crossing counts once the anchor has stayed beyond the hysteresis margin on the other side."""

    def __init__(self, gate: EventGate) -> None:
        self._gate, self._line = gate, cast(Line, gate.region)
        self._is_positive: bool | None = None
        self._confirmed_side: bool | None = None
        self._crossed_segment = False
        """The latest change of side was between the line's end points."""
        self._transition_time: float | None = None

    def update(self, side: int, anchor: Anchor, is_continuous: bool) -> bool:
        """Raise `cross` when it is due. Return whether a crossing is pending."""
        is_positive = side >= NEAR_POSITIVE
        if self._confirmed_side is None:
            self._confirmed_side = is_positive
        elif is_positive != self._is_positive:
            self._crossed_segment = self._line.is_crossed_by(anchor.previous_point, (anchor.x, anchor.y))
        self._is_positive = is_positive
        if side != (FAR_NEGATIVE if self._confirmed_side else FAR_POSITIVE):
            self._transition_time = None
        elif self._transition_time is None:
            self._transition_time = anchor.time
        if self._transition_time is None:
            return False
        if anchor.time - self._transition_time >= max(self._line.dwell or 0.0, _DEBOUNCE_S * is_continuous):
            self._confirm(anchor)
        return True

    def close(self, anchor: Anchor) -> None:
        """Count a crossing whose track was lost during the debounce interval, after two or more frames."""
        if self._transition_time is not None and anchor.time - self._transition_time > (
            self._line.dwell or 0
        ):
            self._confirm(anchor)

    def _confirm(self, anchor: Anchor) -> None:
        self._confirmed_side, self._transition_time = not self._confirmed_side, None
        direction = self._line.directions[self._confirmed_side]
        if self._crossed_segment and self._line.direction in (None, direction):
            self._gate.emit_crossing(anchor, direction)
