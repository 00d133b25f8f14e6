"""A small threaded HTTP server with static files, shared by the preview and the review page."""

import ipaddress
import json
import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from irsight.core.errors import InputError
from irsight.outputs.background_writer import lower_thread_priority

_MAX_CONNECTIONS = 64
_CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_CONTENT_SECURITY_POLICY = "default-src 'self'; img-src 'self' data:"


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class WebServer(ThreadingTCPServer):
    """Listens on `address`: `PORT` for loopback, or `HOST:PORT`. `flag` names the option in error messages."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MAX_CONNECTIONS

    def __init__(self, address: str, handler_type: type["RequestHandler"], flag: str) -> None:
        host, _, port = address.strip().rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not (port.isdecimal() and int(port) < 1 << 16):
            raise InputError(f"{flag}: expected PORT or HOST:PORT, got {address!r}")
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, int(port)), handler_type)
        except (OSError, TypeError) as error:
            reason = getattr(error, "strerror", error)
            raise InputError(f"cannot listen on {host}:{port}: {reason}; give {flag} another PORT") from None
        self.is_loopback = _is_loopback(str(self.server_address[0]))
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}/"
        self.is_stopped = False
        self._connection_slots = threading.Semaphore(_MAX_CONNECTIONS)

    def start(self) -> None:
        """Accept connections on a background thread."""
        threading.Thread(target=self._accept_connections, name="web server", daemon=True).start()

    def stop(self) -> None:
        """Close the listening socket."""
        self.is_stopped = True
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that is blocked in select
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connection_slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # A client may disconnect at any time.
                super().finish_request(request, client_address)
        finally:
            self._connection_slots.release()

    def _accept_connections(self) -> None:
        lower_thread_priority()
        with suppress(ValueError, OSError):  # `stop` closes the socket from another thread.
            while not self.is_stopped:
                self.handle_request()


class RequestHandler(BaseHTTPRequestHandler):
    """Serves the files of `static_directory`, and passes other GET requests to `handle_get`."""

    server: WebServer
    static_directory: Path
    content_security_policy = _CONTENT_SECURITY_POLICY
    timeout = 10

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if not self.is_request_allowed():
            self.send_text(
                f"This request's host or origin is refused; open {self.server.url}", HTTPStatus.FORBIDDEN
            )
            return False
        return True

    def is_request_allowed(self) -> bool:
        """On loopback, require a loopback `Host` header, which defeats DNS rebinding."""
        try:
            host = urlsplit("//" + self.headers.get("Host", "localhost")).hostname
        except ValueError:
            return False
        return not self.server.is_loopback or _is_loopback(host)

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        files = {f"/{file.name}": file for file in self.static_directory.iterdir()}
        if file := files.get("/index.html" if path == "/" else path):
            self.send_content(file.read_bytes(), f"{_CONTENT_TYPES[file.suffix]}; charset=utf-8")
            return
        try:
            self.handle_get(path, query)
        except (LookupError, ValueError):
            self.send_text("Not found", HTTPStatus.NOT_FOUND)

    def handle_get(self, path: str, query: str) -> None:
        """Respond to a GET request. `LookupError` and `ValueError` result in status 404."""
        raise LookupError(path)

    def send_headers(self, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        """Start a response, whose body ends when the connection closes."""
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", self.content_security_policy)
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()

    def send_content(self, content: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        """Send a complete response."""
        self.send_headers(content_type, status)
        self.wfile.write(content)

    def send_text(self, text: str, status: HTTPStatus) -> None:
        """Send a plain-text message that the page can show."""
        self.send_content(text.encode(errors="replace"), "text/plain; charset=utf-8", status)

    def send_json(self, value: object) -> None:
        """Send `value` as JSON."""
        self.send_content(json.dumps(value).encode(), "application/json")

    def log_message(self, *_: Any) -> None:
        pass
