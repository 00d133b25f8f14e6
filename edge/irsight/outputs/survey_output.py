"""The base of the outputs that publish a survey: maps, the survey report and Cursor-on-Target."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable

from irsight.core.result import Result
from irsight.geolocation import Geolocator
from irsight.geolocation.sightings import MergedTarget
from irsight.geolocation.survey import Survey
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output
from irsight.outputs.frame_capacity import get_frame_capacity
from irsight.utils.text import format_count

log = logging.getLogger(__name__)

GENERATOR = "irsight survey"
"""Written near the start of each file, so that a later run recognises the files that it may replace."""
SAMPLE_INTERVAL_S = 0.2
"""Between events, video is sampled at this interval."""
_MAX_CPU_FRACTION = 0.02
_MAX_BATCH_SIZE = 16
_CLOSE_TIMEOUT_S = 60.0


class SurveyOutput(Output):
    """Updates `survey` on a background thread, and calls `publish` there while it has changes.

    Calls are at least `interval_s` apart, and further when they would take over 2% of a core.
    `destination` names the output in messages.
    """

    def __init__(
        self,
        destination: object,
        geolocator: Geolocator | None,
        interval_s: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.survey = Survey(geolocator)
        self._destination, self._interval_s, self._clock = destination, interval_s, clock
        self._sample_time = self._publish_time = -math.inf
        self._skipped_result: Result | None = None
        self._has_changes = False
        self._publish_error: OSError | None = None
        self._results: deque[Result] = deque()
        self._writer: BackgroundWriter[None] = BackgroundWriter(
            "survey", lambda _: self._add_results(), on_idle=self._add_results, on_finish=self._finish
        )

    def publish(self) -> None:
        """Write or send the survey. After an `OSError` it is called again."""
        raise NotImplementedError

    def handle_changes(self, result: Result, targets: list[MergedTarget]) -> None:
        """Called on the background thread with the merged `targets` that `result` changed."""

    def format_summary(self) -> str:
        """Return the closing message, after a successful run."""
        raise NotImplementedError

    def write(self, result: Result) -> None:
        frame, targets = result.frame, result.targets
        is_untracked = bool(targets) and targets[0].track is None
        if (
            frame.still
            or result.events
            or is_untracked
            or abs(frame.time - self._sample_time) >= SAMPLE_INTERVAL_S
        ):
            self._sample_time, self._skipped_result = frame.time, None
            self._enqueue_result(result)
        else:
            self._skipped_result = result

    def close(self) -> None:
        if (result := self._skipped_result) is not None:
            self._results.append(result)
        is_finished = self._writer.close(_CLOSE_TIMEOUT_S)
        error = self._writer.error or self._publish_error
        self.failed = error is not None or not is_finished
        if self.failed:
            cause = getattr(error, "strerror", None) or error or "timed out"
            log.error("%s: is incomplete: %s", self._destination, cause)
        elif self._sample_time > -math.inf:
            log.info("%s: %s", self._destination, self.format_summary())

    def _enqueue_result(self, result: Result) -> None:
        """Wake the thread for a live frame, or for a batch of a file's: a wake-up costs more than a result."""
        is_live, capacity = result.frame.arrival is not None, get_frame_capacity(result.frame)
        if self._writer.error is None and not (is_live and len(self._results) >= capacity):
            self._results.append(result)
        if is_live or len(self._results) >= min(capacity // 2, _MAX_BATCH_SIZE):
            self._writer.enqueue(None, 1, block=not is_live and len(self._results) >= capacity)

    def _add_results(self) -> None:
        while self._results:
            result = self._results.popleft()
            self.handle_changes(result, self.survey.add_result(result))
            self._has_changes = True
            self._publish_if_due()
        self._publish_if_due()

    def _finish(self) -> None:
        self._add_results()
        self._publish_changes()

    def _publish_if_due(self) -> None:
        if self._has_changes and self._clock() >= self._publish_time:
            start_cpu_s = time.thread_time()
            self._publish_changes()
            cpu_s = time.thread_time() - start_cpu_s
            self._publish_time = self._clock() + max(self._interval_s, cpu_s / _MAX_CPU_FRACTION)

    def _publish_changes(self) -> None:
        if not self._has_changes:
            return
        try:
            self.publish()
        except OSError as error:
            if self._publish_error is None:
                log.warning("%s: %s; retrying", self._destination, error.strerror or error)
            self._publish_error = error
        else:
            self._has_changes, self._publish_error = False, None


def format_located_count(survey: Survey) -> str:
    """Return the number of targets that have a position, and the cause and remedy for the others."""
    targets = survey.rank_targets()
    located_count = sum(target.position is not None for target in targets)
    text = format_count(located_count, "target")
    if located_count < len(targets):
        text += f"; omitted {len(targets) - located_count:,} without a position"
    return text if survey.paths else f"{text}; no frame had a pose, so give --pose SOURCE"
