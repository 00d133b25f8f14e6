"""Merging of repeated sightings, across frames and overlapping stills, into one point per target."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from irsight.core.boxes import Box
from irsight.core.frame import Frame
from irsight.core.pose import Position
from irsight.core.result import Result, Target
from irsight.pose.geodesy import compute_offset, get_metres_per_degree, offset_coordinate
from irsight.pose.warning_log import WarningLog

log = logging.getLogger(__name__)

MAX_TARGET_COUNT = 100_000
MAX_MERGE_DISTANCE_M = 25.0
"""However uncertain two sightings are, beyond this a duplicate point is safer than a lost target."""
_MERGE_ERROR_FRACTION = 0.87
"""Of the combined `error_m`: the 95th percentile of the distance between two sightings of one point."""
_TRACK_MEMORY_S = 2.0
"""The time constant with which a track's older positions lose weight, so that it can follow motion."""
_CELL_DEGREES = MAX_MERGE_DISTANCE_M / 110_000

_Cell = tuple[str, int, int]


@dataclass(slots=True)
class Sighting:
    """One target in one frame, without the frame's pixels."""

    label: str
    score: float
    box: Box
    track: int | None
    source: str
    frame_index: int
    time: float
    utc: float | None
    local_time: float | None

    @classmethod
    def from_target(cls, target: Target, frame: Frame) -> "Sighting":
        """Copy the state of `target`."""
        pose = frame.pose
        utc = frame.utc or (pose.utc if pose else None)
        state = target.label, target.score, target.box, target.track
        return cls(*state, frame.source, frame.index, frame.time, utc, pose.local_time if pose else None)


@dataclass(slots=True, eq=False)
class MergedTarget:
    """One physical target."""

    number: int
    """From 1, in order of first sighting."""
    best: Sighting
    """The sighting with the highest score."""
    position: Position | None = None
    """The mean of the sightings, weighted by inverse variance. Their errors are correlated, so the
    error is their weighted mean too."""
    snapshot: str | None = None
    sighting_count: int = 0
    weight: float = 0.0
    last_track: int | None = None
    last_time: float = 0.0


class SightingMerger:
    """Sightings merge if they share a track, or else a label and a position, but never within one frame."""

    def __init__(self) -> None:
        self.targets: list[MergedTarget] = []
        self._by_track: dict[int | None, MergedTarget] = {}
        self._snapshots: dict[int | None, str] = {}
        self._grid: defaultdict[_Cell, set[MergedTarget]] = defaultdict(set)
        self._cells: dict[MergedTarget, _Cell] = {}
        self._warnings = WarningLog(log)

    def add_result(self, result: Result) -> list[MergedTarget]:
        """Merge the result's targets, and return the merged targets that changed."""
        self._snapshots.update((event.track, event.snapshot) for event in result.events if event.snapshot)
        matches = self._match_targets(result.targets, result.frame.still)
        for index, target in enumerate(result.targets):
            if index not in matches:
                if len(self.targets) >= MAX_TARGET_COUNT:
                    self._warnings.warn_once(
                        "only the first %d targets are mapped; raise --min-score", MAX_TARGET_COUNT
                    )
                    continue
                matches[index] = MergedTarget(
                    len(self.targets) + 1, Sighting.from_target(target, result.frame)
                )
                self.targets.append(matches[index])
            self._add_sighting(matches[index], target, result.frame)
        for event in result.events:
            if event.event == "end":
                self._by_track.pop(event.track, None)
                self._snapshots.pop(event.track, None)
        return list(matches.values())

    def rank_targets(self) -> list[MergedTarget]:
        """Return the targets by descending score."""
        return sorted(self.targets, key=lambda target: -target.best.score)

    def _match_targets(self, targets: list[Target], is_still: bool) -> dict[int, MergedTarget]:
        """Return a one-to-one assignment by index into `targets`: by track first, then by position."""
        tracked: dict[MergedTarget, int] = {}
        distances: dict[tuple[int, MergedTarget], float] = {}
        for index, target in enumerate(targets):
            merged, position = self._by_track.get(target.track), target.position
            if is_still and merged and merged.position and position:  # stills can confuse the tracker
                distance, gate = _compare_positions(merged.position, position)
                merged = merged if distance <= gate else None
            if merged is not None and merged not in tracked:
                tracked[merged] = index
            elif position is not None:
                distances.update(
                    ((index, other), d) for d, other in self._find_nearby(target.label, position)
                )
        distances = {pair: distance for pair, distance in distances.items() if pair[1] not in tracked}
        return {index: merged for merged, index in tracked.items()} | _assign_pairs(distances)

    def _find_nearby(self, label: str, position: Position) -> Iterator[tuple[float, MergedTarget]]:
        centre_row = math.floor(position.lat / _CELL_DEGREES)
        for row in range(centre_row - 1, centre_row + 2):
            centre_column = _compute_column(row, position.lon)
            for column in range(centre_column - 1, centre_column + 2):
                for merged in self._grid.get((label, row, column), ()):
                    assert merged.position is not None
                    distance, gate = _compare_positions(merged.position, position)
                    if distance <= gate:
                        yield distance, merged

    def _add_sighting(self, merged: MergedTarget, target: Target, frame: Frame) -> None:
        merged.sighting_count += 1
        if target.score > merged.best.score:
            merged.best = Sighting.from_target(target, frame)
        if target.track == merged.best.track:
            merged.snapshot = self._snapshots.get(target.track, merged.snapshot)
        if target.track is not None:
            self._by_track[target.track] = merged
        if (position := target.position) is None:
            return
        if target.track is not None and target.track == merged.last_track:
            merged.weight *= math.exp(-abs(frame.time - merged.last_time) / _TRACK_MEMORY_S)
        weight = 1 / max(position.error_m, 0.1) ** 2
        if (mean := merged.position) is not None:
            distance, _ = _compare_positions(mean, position)
            if distance > mean.error_m + position.error_m:  # a tracked target has moved
                merged.weight = 0.0
            fraction = weight / (merged.weight + weight)
            north, east = compute_offset(mean.lat, mean.lon, position.lat, position.lon)
            lat, lon = offset_coordinate(mean.lat, mean.lon, fraction * north, fraction * east)
            position = Position(lat, lon, mean.error_m + fraction * (position.error_m - mean.error_m))
        merged.position, merged.weight = position, merged.weight + weight
        merged.last_track, merged.last_time = target.track, frame.time
        if (previous_cell := self._cells.get(merged)) is not None:
            self._grid[previous_cell].discard(merged)
        self._cells[merged] = cell = _compute_cell(merged.best.label, position)
        self._grid[cell].add(merged)


def _assign_pairs(distances: dict[tuple[int, MergedTarget], float]) -> dict[int, MergedTarget]:
    """Match the nearest pairs, then exchange partners wherever that reduces the sum of squared distances.

    A pose error shifts all of a frame's sightings alike, and that sum has its minimum whatever the shift.
    """
    pairs = sorted(distances, key=lambda pair: (distances[pair], pair[0], pair[1].number))
    matches: dict[int, MergedTarget] = {}
    indices: dict[MergedTarget, int] = {}
    for index, merged in pairs:
        if index not in matches and merged not in indices:
            matches[index], indices[merged] = merged, index
    for index, merged in pairs * 2:
        other_index, current = indices.get(merged, index), matches.get(index)
        if other_index == index or current is None:
            continue
        current_cost = math.hypot(distances[index, current], distances[other_index, merged])
        if (
            math.hypot(distances[index, merged], distances.get((other_index, current), math.inf))
            < current_cost
        ):
            matches[index], matches[other_index] = merged, current
            indices[merged], indices[current] = index, other_index
    return matches


def _compare_positions(first: Position, second: Position) -> tuple[float, float]:
    """Return their distance, and the greatest distance at which they are one target, in metres."""
    distance = math.hypot(*compute_offset(first.lat, first.lon, second.lat, second.lon))
    return distance, min(
        _MERGE_ERROR_FRACTION * math.hypot(first.error_m, second.error_m), MAX_MERGE_DISTANCE_M
    )


def _compute_cell(label: str, position: Position) -> _Cell:
    """Return the index of a grid cell whose sides are at least `MAX_MERGE_DISTANCE_M` long."""
    row = math.floor(position.lat / _CELL_DEGREES)
    return label, row, _compute_column(row, position.lon)


def _compute_column(row: int, lon: float) -> int:
    return math.floor(lon * get_metres_per_degree(row * _CELL_DEGREES)[1] / MAX_MERGE_DISTANCE_M)
