"""URLs, and their redaction for messages and outputs."""

import re

_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]*://", re.IGNORECASE)
# Passwords are often typed unescaped, so everything up to the last @ is removed.
_CREDENTIALS = re.compile(r"^([a-z][a-z0-9+.-]*:/+)?.*@", re.IGNORECASE | re.DOTALL)
_PARAMETERS = re.compile(r"[?&;#].*|(?<=/)[^/?]*=.*", re.DOTALL)


def is_url(text: str) -> bool:
    """Whether `text` starts with a scheme and `://`."""
    return bool(_SCHEME.match(text))


def redact_url(url: str) -> str:
    """Return the scheme, host and path of `url`. Cameras also accept passwords in the query or the path."""
    if re.search("//.*[/?].*=.*@", url):
        # The @ may be inside a parameter's value or may end a password, so neither side can be shown.
        return url.partition(":")[0] + "://..."
    return _PARAMETERS.sub("", _CREDENTIALS.sub(r"\1", url))
