"""Periodic sampling of the board's sensors during a run."""

import threading
import time

import numpy as np

from irsight.boards.sensors import SensorReading, Sensors
from irsight.core.result import Result
from irsight.outputs.base import Output

SAMPLING_PERIOD_S = 1.0
CLOSE_TIMEOUT_S = 3.0


class SensorMonitor(Output):
    """Samples from the first result onward, on its own thread, because a sensor read can block."""

    def __init__(self, sensors: Sensors) -> None:
        self.sensors = sensors
        self.samples: list[tuple[float, SensorReading]] = []
        """Pairs of `time.monotonic()` and reading."""
        self.cpu_time_s = 0.0
        """The thread's CPU time after its first sample."""
        self._stop_requested = threading.Event()
        self._thread: threading.Thread | None = None

    def write(self, result: Result) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._sample_periodically, name="sensors", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._stop_requested.set()
        if self._thread is not None:
            self._thread.join(CLOSE_TIMEOUT_S)

    def get_throttling_causes(self) -> list[str] | None:
        """Return what throttled the processor during the run, or None if the machine does not report it."""
        readings = [reading for _, reading in self.samples if reading.throttling is not None]
        if not readings:
            return None
        # A brief under-voltage between two samples appears only in the firmware's sticky flags.
        first, last = readings[0].throttled_since_boot, readings[-1].throttled_since_boot
        new_sticky_causes = set() if first is None or last is None else set(last) - set(first)
        return sorted(new_sticky_causes.union(*(reading.throttling or () for reading in readings)))

    def get_columns(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """Return the latest reading at each of the monotonic `times`, with NaN for unreported values."""
        samples = self.samples.copy() or [(0.0, SensorReading(None, None, None, None))]
        rows = [
            (each.clock_mhz, each.temperature_c, None if each.throttling is None else bool(each.throttling))
            for _, each in samples
        ]
        indices = np.searchsorted([sample_time for sample_time, _ in samples[1:]], times, "right")
        table = np.array(rows, float)[indices]
        return dict(zip(("clock_mhz", "temperature_c", "throttled"), table.T, strict=True))

    def _sample_periodically(self) -> None:
        self._take_sample()
        start_cpu_time = time.thread_time()
        while not self._stop_requested.wait(SAMPLING_PERIOD_S):
            self._take_sample()
            self.cpu_time_s = time.thread_time() - start_cpu_time
        self._take_sample()

    def _take_sample(self) -> None:
        self.samples.append((time.monotonic(), self.sensors.read()))
