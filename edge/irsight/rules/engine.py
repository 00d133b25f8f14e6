"""Applies a pipeline's rules to each frame's targets, and raises all of its events."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from irsight.core.boxes import is_mostly_inside
from irsight.core.errors import InputError
from irsight.core.events import Event
from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.rules import Rule, TargetFilter
from irsight.rules.filtering import MotionHistory
from irsight.rules.region_monitor import RegionMonitor
from irsight.rules.regions import Region
from irsight.rules.track_lifecycle import TrackLifecycle

MAX_REGIONS = 1000


class RuleOutput(NamedTuple):
    """The targets that pass the filters, and the frame's events."""

    targets: list[Target]
    events: list[Event]


class RuleEngine:
    """Validates `rules` against the model's `classes`, and against whether targets are tracked."""

    def __init__(self, rules: Sequence[Rule], classes: Sequence[str], is_tracked: bool) -> None:
        self._rules = tuple(rules)
        self._filters = [rule for rule in rules if isinstance(rule, TargetFilter)]
        regions = [rule for rule in rules if isinstance(rule, Region)]
        needs_motion = any(target_filter.moving for target_filter in self._filters)
        if (regions or needs_motion) and not is_tracked:
            subject = f"{regions[0].kind} {regions[0].name!r}" if regions else "the moving filter"
            raise InputError(f"{subject} needs tracks; leave tracking on")
        if len(regions) > MAX_REGIONS:
            raise InputError(f"{len(regions)} zones and lines exceed the limit of {MAX_REGIONS}")
        for name, count in Counter(region.name for region in regions).items():
            if count > 1:
                raise InputError(f"{count} rules are named {name!r}; give each zone and line its own name")
        for rule in rules:
            rule.validate_classes(classes)
        self._needs_temperature = any(rule.needs_temperature for rule in rules)
        self._is_first_frame = True
        self._motion = MotionHistory() if needs_motion else None
        self._lifecycle = TrackLifecycle()
        self._regions = RegionMonitor(regions) if regions else None

    def apply(
        self, frame: Frame, targets: list[Target], ended: list[Target], is_cut: bool, is_continuous: bool
    ) -> RuleOutput:
        """Filter `targets` and raise events.

        `ended` holds the final state of the tracks that ended in this frame. `is_cut` says that the frame is
        unrelated to the previous one, and `is_continuous` that the tracker treats the source as video.
        """
        if self._is_first_frame or self._needs_temperature:
            self._validate_frame(frame)
        events = self.finish(ended) if is_cut else []
        rejected: list[Target] = []
        if self._filters or frame.overlays:
            candidates, targets = targets, []
            for target in candidates:
                (targets if self._accepts(target, frame) else rejected).append(target)
        events += self._lifecycle.start_tracks(targets, frame.time)
        if self._regions:
            events += self._regions.update(frame, targets, ended, is_continuous)
        if rejected:
            events += self._lifecycle.end_filtered_tracks(rejected, frame.time)
        if ended:
            events += self._end_tracks(ended)
        return RuleOutput(targets, events)

    def finish(self, ended: list[Target]) -> list[Event]:
        """Return the `exit` events of all occupied zones, and the `end` events of the `ended` tracks."""
        return (self._regions.finish() if self._regions else []) + self._end_tracks(ended)

    def _end_tracks(self, ended: list[Target]) -> list[Event]:
        if self._motion:
            for target in ended:
                self._motion.remove(target.track or 0)
        return self._lifecycle.end_tracks(ended)

    def _accepts(self, target: Target, frame: Frame) -> bool:
        return (
            (self._motion is None or self._motion.update(target, frame.time))
            and all(target_filter.matches(target) for target_filter in self._filters)
            and not any(is_mostly_inside(target.box, overlay) for overlay in frame.overlays)
        )

    def _validate_frame(self, frame: Frame) -> None:
        if self._is_first_frame:
            for rule in self._rules:
                rule.validate_bounds(frame.image.shape[0], frame.image.shape[1])
            self._is_first_frame = False
        if self._needs_temperature and frame.radiometry is None and not frame.shutter:
            raise InputError(
                f"{frame.source or 'frame'}: min-c and max-c need temperatures, and this source gives none; "
                "leave them out, or use a radiometric source"
            )
        if frame.radiometry is not None and frame.arrival is not None:
            # A live camera that loses its calibration temporarily must not stop a long run.
            self._needs_temperature = False
