"""One JSON line per frame, to standard output or a file."""

from dataclasses import replace
from pathlib import Path

from irsight.core.events import Event
from irsight.core.result import Result
from irsight.outputs.background_writer import LossCountingWriter
from irsight.outputs.base import Output
from irsight.outputs.line_stream import LineStream
from irsight.outputs.serialisation import serialise_result

_QUEUE_CAPACITY = 256
_MAX_DEFERRED_EVENTS = 1000
_CLOSE_TIMEOUT_S = 1.0


class JsonLinesWriter(Output):
    """Blocks on a slow reader, unless the source is `live`: then lines are dropped and counted."""

    def __init__(self, path: Path | None, *, live: bool, camera: str | None = None) -> None:
        self._camera = camera
        self._stream = stream = LineStream(path, is_shared=camera is not None)
        self._dropped_count = 0
        self._deferred_events: list[Event] = []
        self._writer: LossCountingWriter[str] | None = None
        if live:
            self._writer = LossCountingWriter(
                stream, "line", stream.write, is_pipe=True, on_finish=stream.close
            )

    @property
    def lost_count(self) -> int:
        return self._writer.lost_count if self._writer else 0

    def write(self, result: Result) -> None:
        if self._writer is None:
            self._stream.write(serialise_result(result, 0, self._camera))
            return
        if self._deferred_events:
            result = replace(result, events=self._deferred_events + result.events)
        if self._writer.submit(serialise_result(result, self._dropped_count, self._camera), _QUEUE_CAPACITY):
            self._dropped_count, self._deferred_events = 0, []
        else:
            # A reader that resumes must still receive the events of the dropped lines.
            self._deferred_events = result.events[-_MAX_DEFERRED_EVENTS:]
            self._dropped_count += 1

    def close(self) -> None:
        if self._writer is None:
            self._stream.close()
        else:
            self.failed = self._writer.close_and_report(_CLOSE_TIMEOUT_S)
