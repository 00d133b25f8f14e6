"""The only producer of `start` and `end` events."""

from collections.abc import Sequence
from operator import attrgetter

from irsight.core.events import Event
from irsight.core.result import Target

FILTER_GRACE_PERIOD_S = 2.0
"""How long a reported track may fail the filters before it ends."""


class TrackLifecycle:
    """A track starts when it is first reported, and ends only if it has started."""

    def __init__(self) -> None:
        self._last_reports: dict[int | None, tuple[Target, float]] = {}

    def start_tracks(self, reported: Sequence[Target], time: float) -> list[Event]:
        """Return a `start` event for each track among `reported` that is not open yet."""
        events = []
        for target in reported:
            if target.track is not None:
                if target.track not in self._last_reports:
                    events.append(target.create_event("start"))
                self._last_reports[target.track] = target, time
        events.sort(key=attrgetter("track"))
        return events

    def end_tracks(self, ended: Sequence[Target]) -> list[Event]:
        """Return an `end` event, with the last reported position, for each open track among `ended`."""
        return [
            target.create_event("end", position=report[0].position)
            for target in ended
            if (report := self._last_reports.pop(target.track, None))
        ]

    def end_filtered_tracks(self, rejected: Sequence[Target], time: float) -> list[Event]:
        """End the open tracks among `rejected` whose grace period has expired."""
        reports = self._last_reports
        return self.end_tracks(
            [t for t in rejected if t.track in reports and time - reports[t.track][1] > FILTER_GRACE_PERIOD_S]
        )
