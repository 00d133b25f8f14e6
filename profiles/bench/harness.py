"""Times a feature and its peers interleaved, so that both see the same machine load."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

FRAME_SIZES = ((80, 60), (160, 120), (256, 192), (640, 512), (1280, 1024))
"""Width and height."""
DEPTHS = ("uint8", "uint16", "float32")


@dataclass(frozen=True)
class Setup:
    data: Path | None
    """The public data sets. Cases that need them are skipped if this is None."""
    peers: Path | None
    """The peer networks, likewise."""
    scratch: Path


@dataclass(frozen=True)
class Case:
    name: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    seconds: float = 0.4
    """Roughly how long to measure for; each side runs in at least three rounds."""


def measure_case(case: Case) -> dict[str, float]:
    """Return the median milliseconds per call, for `irsight` and for each peer."""
    functions = {"irsight": case.ours, **case.peers}
    times: dict[str, list[float]] = {name: [] for name in functions}
    for call in functions.values():
        call()
    round_count = max(3, round(case.seconds * 2))
    for _ in range(round_count):
        for name, call in functions.items():
            end = time.perf_counter() + case.seconds / round_count / len(functions)
            while True:
                start = time.perf_counter()
                call()
                now = time.perf_counter()
                times[name].append(now - start)
                if now > end:
                    break
    return {name: 1000 * statistics.median(values) for name, values in times.items()}
