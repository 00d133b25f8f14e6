"""The common part of the outputs that deliver events one by one from a background thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from irsight.core.result import Result
from irsight.outputs.base import Output
from irsight.outputs.serialisation import serialise_events


@dataclass(frozen=True)
class EventDelivery:
    """The settings that all event outputs of a run share."""

    live: bool = False
    """A full queue drops events. Otherwise it blocks the frame loop."""
    camera: str | None = None
    """The value of each event's `camera` key."""
    create_snapshot_barrier: Callable[[], Callable[[], None]] | None = None
    """`SnapshotWriter.create_barrier`, if the run writes snapshots."""


class EventRecord(NamedTuple):
    """A serialised event."""

    text: str
    snapshot_barrier: Callable[[], None] | None = None

    def wait_for_text(self) -> str:
        """Return the JSON once its snapshot is on disk, so that a consumer can open the file at once."""
        if self.snapshot_barrier:
            self.snapshot_barrier()
        return self.text


class EventOutput(Output):
    """Passes each event to `submit_record`."""

    def __init__(self, delivery: EventDelivery) -> None:
        self._delivery = delivery

    def write(self, result: Result) -> None:
        self.write_final_events(result)

    def write_final_events(self, result: Result) -> None:
        if result.events:
            create_barrier = self._delivery.create_snapshot_barrier
            barrier = create_barrier() if create_barrier else None
            for text in serialise_events(result, self._delivery.camera):
                self.submit_record(EventRecord(text, barrier))

    def submit_record(self, record: EventRecord) -> None:
        """Enqueue one serialised event. It runs in the frame loop."""
        raise NotImplementedError
