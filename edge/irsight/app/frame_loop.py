"""The frame loop: it passes each result to the outputs until the source ends or a signal arrives."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from irsight.app.config import PipelineConfig, SourceConfig
from irsight.app.garbage_collection import freeze_start_up_objects
from irsight.app.pipeline_factory import process_frames
from irsight.app.signals import StopRequested, StopSignals
from irsight.core.events import Event
from irsight.core.result import Result
from irsight.outputs.base import Output
from irsight.utils.text import format_count

if TYPE_CHECKING:
    from irsight.pipeline import Pipeline
    from irsight.sources import Source

log = logging.getLogger(__name__)

AnyOutput = TypeVar("AnyOutput", bound=Output)

_GIL_SWITCH_INTERVAL_S = 0.0002
"""How long an output's thread may withhold the GIL from the loop. The default, 5 ms, is several frames."""


class FrameLoop:
    """A context that owns a run's source and outputs, and flushes and closes them on any exit."""

    def __init__(self) -> None:
        self._outputs: list[Output] = []
        self._source: Source | None = None
        self._stack = StopSignals(self.stop)

    @property
    def exit_code(self) -> int:
        """2 if any input was unreadable or any output lost data, otherwise 0."""
        return 2 if self._unreadable_count or any(output.failed for output in self._outputs) else 0

    @property
    def _unreadable_count(self) -> int:
        return self._source.failures if self._source else 0

    def __enter__(self) -> "FrameLoop":
        self._stack.__enter__()
        self._stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_GIL_SWITCH_INTERVAL_S)
        if os.environ.get("NOTIFY_SOCKET"):
            from irsight.outputs.systemd import SystemdNotifier

            self.add_output(SystemdNotifier())
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: Any) -> bool:
        self._stack.is_closing = True
        try:
            self.stop()
        finally:
            self._stack.close()
        if self._unreadable_count and error_type is None:
            log.warning("%s could not be read", format_count(self._unreadable_count, "file"))
        return error_type is StopRequested

    def open_source(self, config: SourceConfig) -> "Source":
        """Open the run's source. A stop signal closes it, which ends the iteration."""
        self._source = source = config.open_source(on_idle=self._notify_idle)
        if source.live:
            from irsight.outputs.log_queue import queue_log_messages

            self._stack.enter_context(queue_log_messages())
        if self._stack.is_stopping:
            raise StopRequested
        return source

    def add_output(self, output: AnyOutput) -> AnyOutput:
        """Outputs receive results in the order of their addition, and are closed in the reverse order."""
        self._outputs.append(output)
        self._stack.callback(output.close)
        return output

    def stop(self) -> None:
        """End the source's iteration. Safe from a signal handler or another thread."""
        if self._source:
            self._source.close()

    def run_pipeline(self, pipeline: "Pipeline", config: PipelineConfig) -> None:
        """Process the frames of the open source, and pass the results to the outputs."""
        assert self._source is not None, "call open_source first"
        self.write_results(process_frames(self._source, pipeline, config), pipeline.finish, config.frames)

    def write_results(
        self,
        results: Iterable[Result],
        finish: Callable[[], list[Event]] = list,
        max_count: int | None = None,
    ) -> None:
        """Pass `results` to the outputs, and then the events of `finish`, which ends the open tracks.

        Those events join the last result where waiting for the next one costs nothing: for a stored
        source, and for result number `max_count`. Otherwise they are delivered separately.
        """
        source = self._source
        is_stored = source and not source.live and (os.path.isfile(source.name) or os.path.isdir(source.name))
        result: Result | None = None
        pending: Result | None = None
        try:
            for count, result in enumerate(results, 1):
                previous, pending = pending, result if is_stored or count == max_count else None
                if previous:
                    self._write_result(previous)
                if not pending:
                    self._write_result(result)
                if count == 1:
                    freeze_start_up_objects()
                    self._stack.callback(gc.unfreeze)
        finally:
            events = finish()
            if pending:
                self._write_result(replace(pending, events=pending.events + events))
            elif result and events:
                final_result = replace(result, events=events)
                for output in self._outputs:
                    output.write_final_events(final_result)

    def _write_result(self, result: Result) -> None:
        for output in self._outputs:
            output.write(result)

    def _notify_idle(self) -> None:
        for output in self._outputs:
            output.handle_idle()
