"""A clock for live sources that advances only when a test says so."""

import time

from irsight.sources.live import latest_frame, watchdog


class FakeClock:
    """Replaces the `time` module of the watchdog and of the frame buffer."""

    def __init__(self, monkeypatch):
        self._now = time.monotonic()
        for module in (watchdog, latest_frame):
            monkeypatch.setattr(module, "time", self)

    def monotonic(self):
        return self._now

    def time(self):
        return 1e9 + self._now

    def advance(self, seconds):
        self._now += seconds
