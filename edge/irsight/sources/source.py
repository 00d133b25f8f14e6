"""The object that `irsight.open` returns, and the state that it shares with the producer of its frames."""

import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import NamedTuple

from irsight.core.frame import Frame
from irsight.pose import PoseProvider
from irsight.sources.options import SourceOptions

Frames = Generator[Frame, None, None]
IDLE_SECONDS = 0.5
POLL_SECONDS = 0.1
"""The longest that a producer blocks before it checks whether the source is closed."""
THREAD_NAME = "irsight source"
_JOIN_TIMEOUT_S = 0.5


@dataclass(slots=True)
class SourceCounts:
    """Every frame that a camera sent is delivered, dropped or repeated."""

    delivered: int = 0
    dropped: int = 0
    """Replaced by a newer frame, lost by the driver, or damaged."""
    repeated: int = 0
    damaged: int = 0
    """The short, corrupt or undecodable frames."""
    outages: int = 0
    failures: int = 0
    """The unreadable files of a directory or recording."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The files of a directory that are not read, by lower-case extension."""


class OpenedSource(NamedTuple):
    """What a source type returns: frames that are not yet preprocessed, and their description."""

    frames: Iterable[Frame]
    name: str
    fps: float
    is_live: bool = False
    """The frames are already delivered in real time."""
    is_preprocessed: bool = False
    """Dead pixels and polarity were corrected before the frames were stored."""


class SourceContext:
    """The options, counts and threads of one source.

    Producers hold this and never the `Source`, so a source that is no longer referenced releases its camera.
    """

    def __init__(
        self, options: SourceOptions, pose_provider: PoseProvider, on_idle: Callable[[], object] | None = None
    ) -> None:
        self.options, self.pose_provider = options, pose_provider
        self.counts = SourceCounts()
        self.is_closed = False
        # Unlike an Event, a SimpleQueue may be used by a signal handler.
        self.wake_queue: SimpleQueue[None] = SimpleQueue()
        self._on_idle = on_idle
        self._join_deadline = 0.0
        self._threads: list[threading.Thread] = []

    def notify_reader(self) -> None:
        """Wake the thread that waits for a frame."""
        if self.wake_queue.empty():
            self.wake_queue.put(None)

    def call_on_idle(self) -> None:
        """Call the user's `on_idle`, if any."""
        if self._on_idle:
            self._on_idle()

    def sleep(self, seconds: float) -> None:
        """Block for `seconds`, or until the source is closed."""
        deadline = time.monotonic() + seconds
        while not self.is_closed and (remaining := deadline - time.monotonic()) > 0:
            time.sleep(min(remaining, POLL_SECONDS))

    def start_thread(self, target: Callable[[], object]) -> threading.Thread:
        """Run `target` on a daemon thread, which `close` joins."""
        thread = threading.Thread(target=target, name=THREAD_NAME, daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()
        return thread

    def close(self) -> None:
        """Stop the threads, and wait briefly for them to release the device. A blocked thread is abandoned."""
        deadline = self._join_deadline = self._join_deadline or time.monotonic() + _JOIN_TIMEOUT_S
        self.is_closed = True
        self.notify_reader()
        for thread in self._threads:
            if thread is not threading.current_thread() and thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))
        self.pose_provider.close()


class Source:
    """An iterator of frames and a context manager."""

    def __init__(self, frames: Frames, context: SourceContext, name: str, fps: float, live: bool) -> None:
        self.name = name
        """The path, or the URL without credentials or query."""
        self.fps = fps
        self.live = live
        """Frames are not queued: a slow reader gets the newest, and the others are counted as dropped."""
        self.counts = context.counts
        self._frames, self._context = frames, context
        weakref.finalize(self, context.close)

    @property
    def failures(self) -> int:
        """The number of files in a directory or recording that could not be read."""
        return self.counts.failures

    def __iter__(self) -> "Source":
        return self

    def __next__(self) -> Frame:
        if self._context.is_closed:
            self._frames.close()
        try:
            frame = next(self._frames)
        except BaseException:
            self.close()
            raise
        self.counts.delivered += 1
        self.counts.dropped += frame.dropped
        return frame

    def close(self) -> None:
        """End the iteration and release the device. Safe to call from a signal handler or another thread."""
        self._context.close()

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
