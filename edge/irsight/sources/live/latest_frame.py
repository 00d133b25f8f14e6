"""Live delivery: a thread stores frames as they arrive, and the reader takes only the latest."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from queue import Empty

from irsight.core.frame import Frame
from irsight.sources.source import IDLE_SECONDS, Frames, SourceContext


class LatestFrameBuffer:
    """Holds one frame. Frames are numbered on arrival, so gaps in the indices are dropped frames."""

    def __init__(self, context: SourceContext, max_age_s: float = math.inf) -> None:
        self._context, self._max_age_s = context, max_age_s
        self._slot: deque[tuple[int, int, float, float, Frame]] = deque(maxlen=1)
        self._index, self._cut_count = -1, 0
        self._has_ended = False
        self._error: Exception | None = None

    def put_frame(self, frame: Frame, exposure_time: float | None = None, cut: bool = False) -> None:
        """Replace the stored frame. `exposure_time` is on the monotonic clock, if the source knows it."""
        self.skip_frame(frame)
        self._cut_count += cut or frame.cut
        arrival = frame.arrival or time.monotonic()
        self._slot.append((self._index, self._cut_count, exposure_time or arrival, arrival, frame))
        self._context.notify_reader()

    def skip_frame(self, frame: Frame) -> None:
        """Count a frame as dropped."""
        self._index += 1 + frame.dropped

    def end_stream(self, error: Exception | None = None) -> None:
        """End the stream. The reader gets the stored frame, and then `error`."""
        self._error, self._has_ended = error, True
        self._context.notify_reader()

    def read_frames(self) -> Frames:
        """Yield the latest frame whenever there is a new one."""
        previous_index, previous_cut_count, start_time, elapsed_s = -1, 0, None, 0.0
        while self._wait_for_frame():
            index, cut_count, exposure_time, arrival, frame = self._slot.pop()
            now = time.monotonic()
            if now - arrival > self._max_age_s:
                continue
            start_time = exposure_time if start_time is None else start_time
            elapsed_s = max(elapsed_s, exposure_time - start_time)
            yield replace(
                frame,
                index=index,
                time=elapsed_s,
                arrival=arrival,
                utc=time.time() - (now - exposure_time),
                dropped=index - previous_index - 1,
                cut=cut_count != previous_cut_count,
            )
            previous_index, previous_cut_count = index, cut_count
        if self._error and not self._context.is_closed:
            raise self._error

    def _wait_for_frame(self) -> bool:
        context = self._context
        while not (context.is_closed or self._has_ended or self._slot):
            with contextlib.suppress(Empty):
                context.wake_queue.get(timeout=IDLE_SECONDS)
                continue
            context.call_on_idle()
        return bool(self._slot) and not context.is_closed


def deliver_live(frames: Iterable[Frame], context: SourceContext, pace: float | None) -> Frames:
    """Deliver `frames` as a camera would: `pace` per second or, without `pace`, as they arrive."""
    buffer = LatestFrameBuffer(context)

    def produce_frames() -> None:
        try:
            for position, frame in enumerate(frames):
                if not position:
                    start_time = time.monotonic()
                elif pace:
                    context.sleep(start_time + position / pace - time.monotonic())
                if context.is_closed:
                    break
                buffer.put_frame(frame)
        except Exception as error:
            buffer.end_stream(error)
        else:
            buffer.end_stream()

    context.start_thread(produce_frames)
    yield from buffer.read_frames()
