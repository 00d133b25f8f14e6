"""Events as HTTP POST requests."""

import base64
import ssl
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, unquote, urlsplit

from irsight import __version__
from irsight.core.errors import InputError
from irsight.outputs.background_writer import LossCountingWriter
from irsight.outputs.event_output import EventDelivery, EventOutput, EventRecord

RETRY_DELAYS_S = (0.5, 1.0, 2.0, 4.0)
_REQUEST_TIMEOUT_S = 5.0
_QUEUE_CAPACITY = 2000
_RETRIED_CLIENT_ERRORS = (408, 429)


class _PermanentError(OSError):
    """A response that a retry would not change."""


class WebhookPoster(EventOutput):
    """Posts each event as JSON, in order, and retries after each of `retry_delays_s`.

    After an event has exhausted its retries, later events get one attempt each until one succeeds.
    """

    def __init__(
        self, url: str, delivery: EventDelivery, retry_delays_s: tuple[float, ...] = RETRY_DELAYS_S
    ) -> None:
        super().__init__(delivery)
        try:
            parts = urlsplit(url.strip())
            self._host, self._port = (parts.hostname or "").encode("idna").decode(), parts.port
            if parts.scheme not in ("http", "https") or not self._host or " " in self._host:
                raise ValueError
            self._target = quote(parts.path or "/", "/%:@!$&'()*+,;=")
            self._target += quote(f"?{parts.query}" if parts.query else "", "/?%:@!$&'()*+,;=")
        except ValueError:
            raise InputError("--webhook: expected http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]") from None
        self._tls_context = ssl.create_default_context() if parts.scheme == "https" else None
        self._headers = {"Content-Type": "application/json", "User-Agent": f"irsight/{__version__}"}
        if parts.username:
            credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
        self._retry_delays_s = retry_delays_s
        self._is_down = False
        self._is_closing = False
        # The path is usually the secret, so messages name only the host.
        self._writer = LossCountingWriter(f"webhook at {self._host}", "event", self._deliver_record)

    def submit_record(self, record: EventRecord) -> None:
        self._writer.submit(record, _QUEUE_CAPACITY, block=not (self._delivery.live or self._is_down))

    def close(self) -> None:
        self._is_closing = True
        self.failed = self._writer.close_and_report(sum(self._retry_delays_s) + 2 * _REQUEST_TIMEOUT_S)

    def _deliver_record(self, record: EventRecord) -> None:
        if self._is_down and self._is_closing:
            raise OSError("the server is down")
        body = record.wait_for_text().encode()
        for delay_s in (*(() if self._is_down else self._retry_delays_s), None):
            try:
                self._post_json(body)
            except _PermanentError:
                raise
            except OSError:
                if delay_s is None:
                    self._is_down = True
                    raise
                time.sleep(delay_s)
            else:
                self._is_down = False
                return

    def _post_json(self, body: bytes) -> None:
        # Not urllib, which follows a redirect with a GET request that has no body, and reports success.
        if self._tls_context:
            connection: HTTPConnection = HTTPSConnection(
                self._host, self._port or 443, timeout=_REQUEST_TIMEOUT_S, context=self._tls_context
            )
        else:
            connection = HTTPConnection(self._host, self._port or 80, timeout=_REQUEST_TIMEOUT_S)
        try:
            with closing(connection):
                connection.request("POST", self._target, body, self._headers)
                with connection.getresponse() as response:
                    status, reason = response.status, response.reason
        except HTTPException as error:
            raise OSError(f"invalid HTTP response ({type(error).__name__})") from None
        if status >= 300:
            is_transient = status >= 500 or status in _RETRIED_CLIENT_ERRORS
            raise (OSError if is_transient else _PermanentError)(f"HTTP status {status} {reason}")
