"""The address, credentials and topic prefix of an MQTT broker."""

import hashlib
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from irsight.core.errors import InputError

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    topic: str
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def from_url(cls, url: str, camera: str | None = None) -> "Broker":
        """Parse `mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC]`. A `camera` name extends the topic."""
        # The URL may hold a password, so the message does not repeat it.
        error = InputError(
            "--mqtt: expected mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC] or the scheme mqtts, with no + or # "
            "in the topic; in a password, write / as %2F, # as %23 and ? as %3F"
        )
        try:
            parts = urlsplit(url.strip() if "://" in url else "mqtt://" + url.strip())
            host, port = parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]
            topic = unquote(parts.path).strip("/") or f"irsight/{socket.gethostname()}"
            host.encode("idna"), topic.encode()
        except (ValueError, KeyError):
            raise error from None
        if (
            not host
            or parts.scheme not in _DEFAULT_PORTS
            or set("#?") & set(url)
            or set("+#@\0") & set(topic)
        ):
            raise error
        user, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(
            host, port, f"{topic}/{camera}" if camera else topic, parts.scheme == "mqtts", user, password
        )

    def __str__(self) -> str:
        return f"MQTT broker {self.host}:{self.port}"

    def create_client_id(self, source_name: str) -> str:
        """Return an id that is stable across reconnections and restarts, and unique to this camera.

        A broker closes the old connection of a client id before it accepts the new one (MQTT 3.1.1, 3.1.4),
        so the old last will cannot follow the new `online`. Every broker accepts 23 alphanumerics (3.1.3.1).
        """
        identity = [socket.gethostname(), self.topic, source_name]
        with suppress(OSError):
            identity.append(Path("/etc/machine-id").read_text())
        return "irsight" + hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
