"""The review page's endpoints. They listen on loopback, and refuse requests from other origins."""

import threading
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from irsight.core.errors import InputError
from irsight.model.score_fusion import BACKGROUND
from irsight.outputs.preview.web_server import RequestHandler, WebServer
from irsight_export.review.groups import Group
from irsight_export.review.marks import MarkStore, normalise_class_name

_MAX_REQUEST_BYTES = 4096


class _MarkRequest(msgspec.Struct):
    id: str
    mark: str | None


class ReviewServer(WebServer):
    """Serves `groups` in order, and saves each mark to `store` before it responds."""

    def __init__(self, port: int, groups: Sequence[Group], store: MarkStore) -> None:
        super().__init__(str(port), _ReviewHandler, "--port")
        self.groups = {group.id: group for group in groups}
        self.store = store
        self.store_lock = threading.Lock()

    def describe_groups(self) -> list[dict[str, Any]]:
        """Return the constant properties of each group, as JSON values."""
        return [
            {
                "id": group.id,
                "label": normalise_class_name(group.first_target.label),
                "score": group.score,
                "count": group.detection_count,
                "chips": len(group.chips),
                "description": group.description,
                "extent": group.context_extent,
            }
            for group in self.groups.values()
        ]

    def describe_marks(self) -> dict[str, Any]:
        """Return the marks, the classes and their chip counts, as JSON values."""
        with self.store_lock:
            store = self.store
            return {
                "directory": str(store.directory),
                "marks": dict(store.marks),
                "classes": list(store.classes),
                "counts": {name: store.chip_counts[name] for name in (*store.classes, BACKGROUND)},
            }


class _ReviewHandler(RequestHandler):
    server: ReviewServer
    static_directory = Path(__file__).with_name("static")
    # A page that embedded this one in a frame could redirect the user's clicks to it.
    content_security_policy = f"{RequestHandler.content_security_policy}; frame-ancestors 'none'"

    def is_request_allowed(self) -> bool:
        own_origin = f"http://{self.headers.get('Host')}"
        return (
            super().is_request_allowed()
            and self.headers.get("Origin", own_origin) == own_origin
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        )

    def handle_get(self, path: str, query: str) -> None:
        server, parameters = self.server, dict(parse_qsl(query))
        if path == "/groups":
            self.send_json(server.describe_groups())
        elif path == "/marks":
            self.send_json(server.describe_marks())
        elif path == "/context":
            self.send_content(server.groups[parameters["id"]].encode_context(), "image/jpeg")
        elif path == "/chip":
            self.send_content(server.groups[parameters["id"]].chips[int(parameters["index"])][1], "image/png")
        else:
            raise LookupError(path)

    def do_POST(self) -> None:
        server, length = self.server, self.headers.get("Content-Length", "")
        if self.path != "/marks" or not length.isdecimal() or int(length) > _MAX_REQUEST_BYTES:
            self.send_text("Expected a mark as JSON at /marks", HTTPStatus.BAD_REQUEST)
            return
        try:
            request = msgspec.json.decode(self.rfile.read(int(length)), type=_MarkRequest)
            with server.store_lock:
                server.store.set_mark(server.groups[request.id], request.mark)
        except KeyError:
            self.send_text("This detection belongs to another review; reload the page", HTTPStatus.NOT_FOUND)
        except (msgspec.DecodeError, InputError, UnicodeError) as error:
            self.send_text(str(error), HTTPStatus.BAD_REQUEST)
        except OSError as error:
            self.send_text(f"{error.filename}: {error.strerror}", HTTPStatus.INTERNAL_SERVER_ERROR)
        else:
            self.send_json(server.describe_marks())
