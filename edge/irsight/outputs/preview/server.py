"""The preview's endpoints. A viewer that falls behind skips frames, and never delays the others."""

import socket
import threading
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl

from irsight.outputs.preview.state import PreviewState
from irsight.outputs.preview.web_server import RequestHandler, WebServer

MAX_VIEWERS = 8
HEARTBEAT_PERIOD_S = 2.0
_SEND_BUFFER_BYTES = 128 * 1024
"""Small, because a slow link would otherwise show frames that were queued for many seconds."""
_ACKNOWLEDGEMENT_TIMEOUT_MS = 10_000
"""After this long without an acknowledgement, a viewer's link counts as lost and its slot is released."""


class PreviewServer(WebServer):
    """Serves `state`, and streams the messages given to `broadcast` as server-sent events."""

    def __init__(self, address: str, state: PreviewState) -> None:
        super().__init__(address, _PreviewHandler, "--preview")
        self.state = state
        self.viewer_count = 0
        self.message = b""
        self.message_changed = threading.Condition()

    def broadcast(self, message: bytes) -> None:
        """Replace the message that viewers receive next."""
        with self.message_changed:
            self.message = message
            self.message_changed.notify_all()

    def stop(self) -> None:
        super().stop()
        self.broadcast(b"")


class _PreviewHandler(RequestHandler):
    server: PreviewServer
    static_directory = Path(__file__).with_name("static")

    def handle_get(self, path: str, query: str) -> None:
        state, parameters = self.server.state, dict(parse_qsl(query))
        if path == "/stream":
            self._admit_viewer()
        elif path == "/rules":
            self.send_json(state.describe_rules())
        elif path == "/events":
            self.send_json(state.events.describe())
        elif path == "/snapshot":
            self.send_content(state.events.encode_snapshot(int(parameters["id"])), "image/jpeg")
        elif path == "/pixel":
            self.send_json(state.read_pixel(int(parameters["x"]), int(parameters["y"])))
        else:
            raise LookupError(path)

    def _admit_viewer(self) -> None:
        server = self.server
        with server.message_changed:
            server.viewer_count += 1
            is_admitted = server.viewer_count <= MAX_VIEWERS
        try:
            if is_admitted:
                self._stream_messages()
            else:
                self.send_text(
                    f"The limit of {MAX_VIEWERS} viewers is reached. This page connects when one of them leaves.",
                    HTTPStatus.SERVICE_UNAVAILABLE,
                )
        finally:
            with server.message_changed:
                server.viewer_count -= 1

    def _stream_messages(self) -> None:
        server = self.server
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _ACKNOWLEDGEMENT_TIMEOUT_MS)
        last_message = server.message
        self.send_headers("text/event-stream")
        message = server.state.encode_recent_frame()
        while not server.is_stopped:
            # The empty comment is a heartbeat, by which both ends detect a lost link.
            self.wfile.write(b"data: %b\n\n" % message if message else b":\n\n")
            with server.message_changed:
                if server.message is last_message:
                    server.message_changed.wait(HEARTBEAT_PERIOD_S)
                message = None if server.message is last_message else server.message
                last_message = server.message
