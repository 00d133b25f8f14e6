"""Non-blocking logging, so that a stalled reader of standard error cannot delay a live run."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from irsight.outputs.background_writer import BackgroundWriter
from irsight.utils.file_io import write_descriptor

_QUEUE_CAPACITY = 100


class _QueuedStderr(io.TextIOBase):
    def __init__(self) -> None:
        self._writer: BackgroundWriter[str] = BackgroundWriter(
            "log writer", lambda text: write_descriptor(2, text, sys.stderr.encoding)
        )

    def write(self, text: str) -> int:
        self._writer.enqueue(text, _QUEUE_CAPACITY)
        return len(text)

    def close(self) -> None:
        if not self.closed:
            self._writer.close(timeout_s=1.0)
        super().close()


@contextmanager
def queue_log_messages() -> Iterator[None]:
    """Within the context, log records for standard error are written by a background thread."""
    with ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.__stderr__:
                stack.callback(handler.setStream, handler.setStream(stack.enter_context(_QueuedStderr())))
        yield
