"""Garbage collection around start-up, whose objects are permanent and not worth traversing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_DEFAULT_THRESHOLDS = gc.get_threshold()
_START_UP_THRESHOLD = 200_000


@contextmanager
def defer_collections() -> Iterator[None]:
    """Collect rarely until `freeze_start_up_objects`. Collections otherwise take a tenth of start-up."""
    gc.set_threshold(_START_UP_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*_DEFAULT_THRESHOLDS)


def freeze_start_up_objects() -> None:
    """Exclude all current objects from collections, which would spend 10 ms on them, and collect normally."""
    gc.freeze()
    gc.set_threshold(*_DEFAULT_THRESHOLDS)
