"""The preview as an output of the frame loop."""

import logging
from collections.abc import Sequence
from typing import Any

import cv2

from irsight.core.result import Result
from irsight.outputs.background_writer import BackgroundWriter
from irsight.outputs.base import Output
from irsight.outputs.preview.server import PreviewServer
from irsight.outputs.preview.state import PreviewState

log = logging.getLogger(__name__)

_MIN_FRAME_INTERVAL_S = 0.06


class Preview(Output):
    """Serves the page at `address` (`PORT` or `HOST:PORT`). Frames are encoded only while there is a viewer.

    Args:
        live: Whether the source delivers frames in real time.
        rules: The pipeline's rules, whose zones, lines and ignored regions are drawn.
    """

    def __init__(self, address: str, *, live: bool, rules: Sequence[Any] = ()) -> None:
        cv2.setNumThreads(1)  # OpenCV's pool would spin on the frame loop's core.
        self._state = PreviewState(rules)
        self.server = PreviewServer(address, self._state)
        self._is_live = live
        self._next_send_time = 0.0
        self._writer = BackgroundWriter("preview", self._broadcast_result)
        self.server.start()

    def write(self, result: Result) -> None:
        state = self._state
        if state.latest_result is None:
            log.info(
                "preview at %s%s", self.server.url, "" if self._is_live else "; --pace FPS slows a file down"
            )
            if not self.server.is_loopback:
                log.warning("the preview has no password: anyone who can reach this machine can watch")
        state.update(result)
        # Encoding starts directly after a result, when the loop has the least need of the core and the GIL.
        if (
            self.server.viewer_count
            and state.update_time >= self._next_send_time
            and self._writer.enqueue(result, 1)
        ):
            self._next_send_time = state.update_time + _MIN_FRAME_INTERVAL_S

    def close(self) -> None:
        self._writer.close()
        self.server.stop()

    def _broadcast_result(self, result: Result) -> None:
        self.server.broadcast(self._state.encode_frame(result))
