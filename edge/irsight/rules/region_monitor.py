"""Follows tracks through zones and across lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.native import kernels
from irsight.rules.anchor import Anchor
from irsight.rules.event_gate import EventBatch, EventGate
from irsight.rules.line_crossing import LineCrossing
from irsight.rules.regions import Region
from irsight.rules.zone_visit import ZoneVisit

OCCLUSION_TIMEOUT_S = 3.0
"""How long a hidden target keeps its state, so that it enters or crosses only once."""
_MAX_HANDOVER_DISTANCE = 0.8
"""In box sizes: how near to a hidden target a new track must start to inherit its state."""


class StateMachine(Protocol):
    """Raises the events of one track and one region."""

    def update(self, side: int, anchor: Anchor, is_continuous: bool) -> bool:
        """Advance by one frame. Return whether to be updated in the next frame even if `side` is the same."""

    def close(self, anchor: Anchor) -> None:
        """Raise any final event, when the track has ended."""


_STATE_MACHINES: dict[str, Callable[[EventGate], StateMachine]] = {"zone": ZoneVisit, "line": LineCrossing}


@dataclass(slots=True)
class _TrackState:
    anchor: Anchor
    machines: list[StateMachine]
    sides: bytes
    """The anchor's side of each region in the previous frame."""
    pending: list[int] = field(default_factory=list)
    """The indices of the machines that wait for time to pass."""


class RegionMonitor:
    """One kernel call locates every target; Python runs only for the regions whose state can change."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self._batch = EventBatch()
        self._gates = [EventGate(region, self._batch) for region in regions]
        self._points = np.array([point for region in regions for point in region.points], np.float64)
        self._offsets = np.cumsum([0, *(len(region.points) for region in regions)], dtype=np.int32)
        self._states: dict[int | None, _TrackState] = {}

    def update(
        self, frame: Frame, targets: Sequence[Target], ended: Sequence[Target], is_continuous: bool
    ) -> list[Event]:
        """Return the frame's zone and line events. `ended` holds the final boxes of the tracks that ended."""
        self._batch.time, self._batch.utc = frame.time, frame.utc
        height, width = frame.image.shape
        for target in ended:
            x, y, box_width, box_height = target.box
            has_left_frame = min(x, y, width - x - box_width, height - y - box_height) <= 0
            if target.track in self._states and (has_left_frame or not is_continuous):
                self._close(target.track)
        states = self._update_anchors(targets, frame.time, is_continuous)
        if states:
            sides = np.empty((len(states), len(self._gates)), np.uint8)
            anchors = np.array([state.anchor.get_row() for state in states])
            kernels.locate_anchors(anchors, self._points, self._offsets, height, width, sides)
            all_sides, count = sides.tobytes(), len(self._gates)
            for index, state in enumerate(states):
                _update_machines(state, all_sides[index * count : (index + 1) * count], is_continuous)
        if len(self._states) > len(states):
            oldest_time = frame.time - OCCLUSION_TIMEOUT_S
            for track in [track for track, state in self._states.items() if state.anchor.time < oldest_time]:
                self._close(track)
        return self._take_events()

    def finish(self) -> list[Event]:
        """Close every track's state, at a cut or at the end of the source."""
        for track in list(self._states):
            self._close(track)
        return self._take_events()

    def _take_events(self) -> list[Event]:
        events, self._batch.events = self._batch.events, []
        return events

    def _close(self, track: int | None) -> None:
        state = self._states.pop(track)
        for machine in state.machines:
            machine.close(state.anchor)

    def _update_anchors(
        self, targets: Sequence[Target], time: float, is_continuous: bool
    ) -> list[_TrackState]:
        states = self._states
        if new_targets := [target for target in targets if target.track not in states]:
            hidden = states.keys() - {target.track for target in targets} if is_continuous else set()
            for target in new_targets:
                states[target.track] = self._create_state(Anchor(target, time), hidden)
        for target in targets:
            states[target.track].anchor.update(target, time)
        return [states[target.track] for target in targets]

    def _create_state(self, anchor: Anchor, hidden: set[int | None]) -> _TrackState:
        """Take over the state of the nearest of the `hidden` tracks, or create a new one."""
        distances = {track: self._states[track].anchor.compute_distance(anchor) for track in hidden}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest is not None and distances[nearest] <= _MAX_HANDOVER_DISTANCE:
            hidden.remove(nearest)
            return self._states.pop(nearest)
        machines = [_STATE_MACHINES[gate.region.kind](gate) for gate in self._gates]
        return _TrackState(anchor, machines, b"\xff" * len(machines))


def _update_machines(state: _TrackState, sides: bytes, is_continuous: bool) -> None:
    indices = state.pending
    if sides != state.sides:
        changed = [index for index, side in enumerate(state.sides) if side != sides[index]]
        indices, state.sides = sorted({*indices, *changed}), sides
    if indices:
        state.pending = [
            i for i in indices if state.machines[i].update(sides[i], state.anchor, is_continuous)
        ]
