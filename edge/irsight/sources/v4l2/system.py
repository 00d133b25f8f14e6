"""Every system call that the reader makes, so that tests can replace them with a fake device."""

import fcntl
import mmap as _mmap
import os
import select
from pathlib import Path

open = os.open
close = os.close
stat = os.stat
listdir = os.listdir
realpath = os.path.realpath
ioctl = fcntl.ioctl


def mmap(descriptor: int, length: int, offset: int) -> _mmap.mmap:
    """Map a driver's buffer for reading."""
    return _mmap.mmap(descriptor, length, _mmap.MAP_SHARED, _mmap.PROT_READ, offset=offset)


def poll(descriptor: int, seconds: float) -> int:
    """Return the events on a descriptor, or 0 after a timeout of `seconds`."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return sum(events for _, events in poller.poll(1000 * seconds))


def read_text(path: str) -> str:
    """Return the content of a sysfs attribute."""
    return Path(path).read_text(errors="replace")
