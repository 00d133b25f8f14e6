"""Certificate verification for `https://` and `rtsps://`, and the cause of a failed connection.

OpenCV reports only that a stream did not open, so the server is also contacted from here.
"""

import os
import socket
import ssl
from urllib.parse import urlsplit

from irsight.core.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
_SYSTEM_CA_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
)


def use_system_certificates() -> None:
    """Set `SSL_CERT_FILE` unless the user has. The OpenSSL in OpenCV's wheel looks in its build directory."""
    if path := next(
        filter(os.path.isfile, (*_SYSTEM_CA_FILES, ssl.get_default_verify_paths().cafile or "")), None
    ):
        os.environ.setdefault("SSL_CERT_FILE", path)


def probe_server(url: str, name: str, timeout_s: float) -> str | None:
    """Connect to the server of `url`, and return why that failed, or None.

    An untrusted certificate raises `InputError` instead, as FFmpeg before version 8 would accept it.
    """
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]
        with socket.create_connection((host, port), timeout_s) as connection:
            if parts.scheme.endswith("s"):
                context = ssl.create_default_context()
                # FFmpeg accepts the certificates of cameras that fail the strict checks.
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
                context.wrap_socket(connection, server_hostname=host).close()
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"{name}: the server's certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "use the host name in the certificate, and set SSL_CERT_FILE to its PEM file or its issuer's"
        ) from None
    except ssl.SSLError as error:
        return f"TLS handshake failed: {(error.reason or 'unknown cause').replace('_', ' ').lower()}"
    except OSError as error:
        return (error.strerror or str(error)).lower()
    except ValueError:
        return "invalid host or port"
    return None
