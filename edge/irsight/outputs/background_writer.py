"""Threads that do an output's slow work, behind a bounded queue."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from irsight.utils.text import format_count

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_STOP = object()
_IDLE_INTERVAL_S = 0.25
_POLL_INTERVAL_S = 0.002
_NICENESS = 5


def lower_thread_priority() -> None:
    """Give the frame loop priority over the calling thread. On Linux both settings are per thread.

    SCHED_IDLE would go further, but a thread that is starved while it holds the GIL would stall the loop.
    """
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.nice(_NICENESS)


class BackgroundWriter(Generic[Item]):
    """Calls `handle_item` on each item in order, `on_idle` while the queue is empty, and `on_finish` last.

    The first exception stops the work. It is stored in `error` and passed to `on_error`; `on_finish` still runs.
    """

    def __init__(
        self,
        name: str,
        handle_item: Callable[[Item], None],
        *,
        on_idle: Callable[[], None] = lambda: None,
        on_finish: Callable[[], None] = lambda: None,
        on_error: Callable[[Exception], None] = lambda error: None,
    ) -> None:
        self.error: Exception | None = None
        self._handle_item = handle_item
        self._on_idle, self._on_finish, self._on_error = on_idle, on_finish, on_error
        # SimpleQueue is written in C, so enqueueing costs the frame loop under a microsecond.
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._progress = threading.Event()
        self._is_producer_blocking = False
        self._enqueued_count = self._handled_count = 0
        self._thread = threading.Thread(target=self._run_thread, name=name, daemon=True)
        self._thread.start()

    @property
    def pending_count(self) -> int:
        """The number of items that were accepted and are not yet handled."""
        return self._enqueued_count - self._handled_count

    def enqueue(self, item: Item, capacity: int, *, block: bool = False) -> bool:
        """Enqueue `item` and return True, unless `capacity` items are pending and `block` is false."""
        self._is_producer_blocking = block
        while self.error is None and self._enqueued_count - self._handled_count >= capacity:
            if not block:
                return False
            self._progress.wait(_IDLE_INTERVAL_S)
            self._progress.clear()
        if self.error is not None:
            return False
        self._enqueued_count += 1
        self._queue.put(item)
        return True

    def create_barrier(self, timeout_s: float = 1.0) -> Callable[[], None]:
        """Return a function that blocks until the items pending now are handled, or `timeout_s` from now."""
        count, deadline = self._enqueued_count, time.monotonic() + timeout_s

        def wait_for_items() -> None:
            while self._handled_count < count and self.error is None and time.monotonic() < deadline:
                time.sleep(_POLL_INTERVAL_S)

        return wait_for_items

    def close(self, timeout_s: float = 5.0) -> bool:
        """Wait for the pending items. Return False after `timeout_s` without progress."""
        self._queue.put(_STOP)
        while self._thread.is_alive():
            handled_count = self._handled_count
            self._thread.join(timeout_s)
            if self._handled_count == handled_count:
                break
        return not self._thread.is_alive()

    def _run_thread(self) -> None:
        lower_thread_priority()
        for step in (self._drain_queue, self._on_finish):
            try:
                step()
            except Exception as error:
                if self.error is None:
                    self.error = error
                    self._on_error(error)
        self._progress.set()

    def _drain_queue(self) -> None:
        while True:
            try:
                item = self._queue.get(timeout=_IDLE_INTERVAL_S)
            except Empty:
                self._on_idle()
                continue
            if item is _STOP:
                return
            self._handle_item(item)
            del item  # It may hold a frame.
            self._handled_count += 1
            if self._is_producer_blocking:
                self._progress.set()


class LossCountingWriter(BackgroundWriter[Item]):
    """Continues after an `OSError`, and counts the items that were lost to errors or to a full queue.

    Messages call the destination `destination` and an item a `noun`. With `is_pipe`, `BrokenPipeError` means
    that the reader has finished: it stops the work, `submit` raises it, and it is no loss.
    """

    def __init__(
        self,
        destination: object,
        noun: str,
        handle_item: Callable[[Item], None],
        *,
        is_pipe: bool = False,
        on_finish: Callable[[], None] = lambda: None,
    ) -> None:
        self._destination, self._noun, self._is_pipe = destination, noun, is_pipe
        self._write_item = handle_item
        self._rejected_count = self._failed_count = 0
        super().__init__(f"{noun} writer", self._write_or_count, on_finish=on_finish)

    @property
    def lost_count(self) -> int:
        return self._rejected_count + self._failed_count

    def submit(self, item: Item, capacity: int, *, block: bool = False) -> bool:
        """Like `enqueue`, but count a rejected item as lost, and raise the error that stopped the thread."""
        if self.error is not None:
            raise self.error
        is_accepted = self.enqueue(item, capacity, block=block)
        self._rejected_count += not is_accepted
        return is_accepted

    def close_and_report(self, timeout_s: float = 5.0) -> bool:
        """Close, log the number of lost items, and return whether there are any."""
        self.close(timeout_s)
        if isinstance(self.error, BrokenPipeError):
            return False
        self._rejected_count += self.pending_count
        if self.lost_count:
            cause = f": {self.error}" if self.error else ""
            log.warning("%s: lost %s%s", self._destination, format_count(self.lost_count, self._noun), cause)
        return self.lost_count > 0

    def _write_or_count(self, item: Item) -> None:
        try:
            self._write_item(item)
        except OSError as error:
            if self._is_pipe and isinstance(error, BrokenPipeError):
                raise
            if not self._failed_count:
                cause = error.strerror or error
                log.warning("%s: %s; %ss are lost until that is fixed", self._destination, cause, self._noun)
            self._failed_count += 1
