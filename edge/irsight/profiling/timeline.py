"""Per-frame timings, recorded as results leave the pipeline."""

import heapq
import os
import struct
import time
from array import array
from pathlib import Path

import numpy as np

from irsight.core.result import Result

SLOWEST_FRAME_COUNT = 4
_COLUMN_NAMES = (
    *("frame", "elapsed_s", "cpu_ms", "latency_ms"),
    *("dropped", "degraded", "candidates", "unexamined", "targets"),
)
_pack_row = struct.Struct(f"{len(_COLUMN_NAMES) + 1}d").pack
"""The columns, then the number of stages that ran."""


class Timeline:
    """Stores about 200 bytes a frame, and the whole results of the slowest frames."""

    def __init__(self, warm_up_count: int) -> None:
        self.start_time = 0.0
        """`time.monotonic()` at the first result."""
        self.start_up_s = 0.0
        """From process start to the first result."""
        self.overheads_s = array("f")
        """The duration of each `record` call."""
        self.frame_format = ""
        self.sources: list[str] = []
        self._max_warm_up_count = warm_up_count
        self._rows = bytearray()
        self._stage_names: list[str] = []
        self._stage_ms = array("d")
        self._slowest: list[tuple[float, int, Result]] = []

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def warm_up_count(self) -> int:
        """The number of leading frames that the statistics exclude; at most half of all frames."""
        return min(self._max_warm_up_count, len(self) // 2)

    def record(self, result: Result) -> None:
        """Append a row. Call it directly after `Pipeline.process`, on the same thread."""
        # The pipeline has just evicted the interpreter from the caches, so this method avoids Python loops.
        now, row, frame, stages = time.monotonic(), len(self.sources), result.frame, result.stage_ms
        self._rows += _pack_row(
            frame.index,
            now,
            time.thread_time(),
            result.latency_ms,
            frame.dropped,
            result.degraded,
            result.candidates,
            result.unexamined,
            len(result.targets),
            len(stages),
        )
        self._stage_names += stages
        self._stage_ms.extend(stages.values())
        self.sources.append(frame.source)
        if row < SLOWEST_FRAME_COUNT + self._max_warm_up_count:
            heapq.heappush(self._slowest, (result.latency_ms, row, result))
        elif result.latency_ms > self._slowest[0][0]:
            heapq.heapreplace(self._slowest, (result.latency_ms, row, result))
        self.overheads_s.append(time.monotonic() - now)
        if row == 0:
            self.start_time, self.start_up_s = now, _get_process_age_s()
            self.frame_format = "{1}x{0} {2}".format(*frame.image.shape, frame.image.dtype)

    def get_columns(self) -> dict[str, np.ndarray]:
        """Return a value per frame. `cpu_ms` is the thread's CPU time since the previous result."""
        columns = dict(zip(_COLUMN_NAMES, self._unpack_rows()[:-1], strict=True))
        columns["elapsed_s"] -= self.start_time
        columns["cpu_ms"] = 1000 * np.diff(columns["cpu_ms"], prepend=np.nan)
        return columns

    def get_stage_times(self) -> dict[str, np.ndarray]:
        """Return each stage's milliseconds per frame, with NaN where the stage did not run."""
        rows = np.arange(len(self)).repeat(self._unpack_rows()[-1].astype(int))
        names, times_ms = np.array(self._stage_names, object), np.frombuffer(self._stage_ms)
        stages = {name: np.full(len(self), np.nan) for name in dict.fromkeys(self._stage_names)}
        for name, column in stages.items():
            column[rows[names == name]] = times_ms[names == name]
        return stages

    def list_stages_by_frame(self) -> list[list[tuple[str, float]]]:
        """Return each frame's stage names and milliseconds, in execution order."""
        stages = list(zip(self._stage_names, self._stage_ms, strict=True))
        ends = self._unpack_rows()[-1].astype(int).cumsum().tolist()
        return [stages[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def get_slowest_results(self) -> dict[int, Result]:
        """Return the slowest results after the warm-up by row index, slowest first."""
        ranked = [item[1:] for item in sorted(self._slowest, reverse=True) if item[1] >= self.warm_up_count]
        return dict(ranked[:SLOWEST_FRAME_COUNT])

    def _unpack_rows(self) -> np.ndarray:
        return np.frombuffer(self._rows).reshape(len(self), -1).T.copy()


def _get_process_age_s() -> float:
    """Linux rounds the start time down to a clock tick, so the result is up to 10 ms too large."""
    start_ticks = int(Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - start_ticks / os.sysconf("SC_CLK_TCK")
