"""The kernel's errors, as messages with a cause and a remedy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from irsight.core.errors import InputError

NO_PERMISSION_MESSAGE = "permission denied; run 'sudo usermod -aG video $USER' and log in again"
_NO_CAMERA_MESSAGE = "no such camera; connect it, and list the attached cameras with 'irsight cameras'"
_MESSAGES = {
    errno.ENOENT: _NO_CAMERA_MESSAGE,
    errno.ENODEV: _NO_CAMERA_MESSAGE,
    errno.ENXIO: _NO_CAMERA_MESSAGE,
    errno.EACCES: NO_PERMISSION_MESSAGE,
    errno.EPERM: NO_PERMISSION_MESSAGE,
    errno.EBUSY: "another program is using the camera; find it with 'fuser -v {path}' and stop it",
    errno.ENOSPC: "the USB bus has no bandwidth left; move the camera to another port, without a hub",
    errno.ENOTTY: "not a video device; list the cameras with 'irsight cameras'",
}


@contextmanager
def convert_device_errors(path: str) -> Iterator[None]:
    """Raise `InputError` in place of any `OSError` from the device at `path`."""
    try:
        yield
    except OSError as error:
        fallback = f"the camera failed ({error.strerror}); reconnect it, and see 'dmesg' for the cause"
        message = _MESSAGES.get(error.errno or 0, fallback).replace("{path}", path)
        raise InputError(f"{path}: {message}") from None
