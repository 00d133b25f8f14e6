"""Messages on standard error. Every log record and error passes through `sanitise_message`."""

import logging
import re
import sys
from contextlib import suppress

from irsight.utils.text import escape_unprintable

_URL = re.compile(r"""\b[a-zA-Z][a-zA-Z0-9+.-]*://\S*[^\s'":;,.)]""")
_PARAMETER = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


def sanitise_message(message: str) -> str:
    """Remove control characters and URL credentials, and name the flag of each Python parameter."""
    if "`" in message:
        message = _PARAMETER.sub(_replace_parameter, message)
    if "://" in message:
        message = _URL.sub(_redact_match, message)
    return "\n".join(map(escape_unprintable, message.split("\n")))


def _redact_match(match: re.Match[str]) -> str:
    from irsight.utils.urls import redact_url

    # Syntax summaries such as mqtt://[USER:PASSWORD@]HOST hold no secret.
    return match[0] if "://[USER" in match[0] else redact_url(match[0])


def _replace_parameter(match: re.Match[str]) -> str:
    """Turn `size`, `invert=False` and `pace=FPS` into --size, --no-invert and --pace FPS."""
    from irsight.app.config.option import format_flag, list_options
    from irsight.app.config.run import RunConfig

    name, value = match.groups()
    if not {name, f"no_{name}"} & list_options(RunConfig).keys():
        return match[0]
    if value == "False":
        return format_flag(f"no_{name}")
    return format_flag(name) + ("" if value in (None, "True") else f" {value}")


class ConsoleFormatter(logging.Formatter):
    """Formats records as `irsight: MESSAGE`."""

    def __init__(self) -> None:
        super().__init__()
        self.prefix = "irsight: "

    def format(self, record: logging.LogRecord) -> str:
        # The terminal display asks for its status line to be erased first.
        return getattr(record, "terminal_prefix", "") + self.prefix + sanitise_message(super().format(record))


_FORMATTER = ConsoleFormatter()


def configure_logging(camera: str | None = None) -> None:
    """Send irsight's log records to standard error, prefixed with the `camera` name if there is one."""
    _FORMATTER.prefix = f"irsight: {camera}: " if camera else "irsight: "
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMATTER)
    logging.basicConfig(handlers=[handler])
    for package in ("irsight", "irsight_export"):
        logging.getLogger(package).setLevel(logging.INFO)


def report_error(message: str) -> None:
    """Print `message` as one line on standard error."""
    with suppress(OSError):
        print(_FORMATTER.prefix + sanitise_message(" ".join(message.splitlines())), file=sys.stderr)
