import numpy as np
import pytest

from irsight.boards.sensors import Sensors
from irsight.core.frame import Frame
from irsight.core.result import Result
from irsight.profiling.comparison import list_failures
from irsight.profiling.sensor_monitor import SensorMonitor
from irsight.profiling.summary import summarise_run
from irsight.profiling.timeline import Timeline


@pytest.fixture
def monitor(tmp_path):
    """The monitor of a machine without sensors."""
    return SensorMonitor(Sensors(tmp_path))


@pytest.fixture
def create_timeline():
    """`overrides` maps a frame index to the fields of its result that differ."""

    def create(latencies_ms, warm_up_count=0, overrides=None):
        timeline = Timeline(warm_up_count)
        for index, latency_ms in enumerate(latencies_ms):
            fields = {
                "frame": Frame(np.zeros((60, 80), np.uint16), index),
                "latency_ms": latency_ms,
                "stage_ms": {"wait": 0.0, "finder": 0.75 * latency_ms, "tracker": 0.25 * latency_ms},
                "candidates": 4,
            }
            timeline.record(Result(**fields | (overrides or {}).get(index, {})))
        return timeline

    return create


@pytest.fixture
def create_summary(create_timeline, monitor):
    """A summary at 30 fps, in which processing takes the whole latency."""

    def create(latencies_ms, budget_ms=None, **entries):
        summary = summarise_run(create_timeline(latencies_ms), monitor, budget_ms)
        summary |= {"model": "m", "source": "s", "frame_rate": 30, "processing_ms": summary["latency_ms"]}
        return summary | {"failures": list_failures(summary)} | entries

    return create
