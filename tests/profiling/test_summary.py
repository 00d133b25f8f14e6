import threading

import numpy as np

from irsight.boards.sensors import SensorReading
from irsight.core.frame import Frame
from irsight.profiling import sensor_monitor
from irsight.profiling.html_report import render_report
from irsight.profiling.summary import summarise_run
from irsight.profiling.tables import format_summary


def test_metrics_exclude_the_warm_up(create_timeline, monitor):
    overrides = {
        0: {"degraded": True},
        9: {"degraded": True, "unexamined": 7, "frame": Frame(np.zeros((60, 80)), dropped=3)},
    }
    summary = summarise_run(create_timeline([900, 800, *range(1, 201)], 2, overrides), monitor, 195)
    assert summary["latency_ms"] == {"median": 100, "p90": 180, "p99": 198, "max": 200}
    expected_stage = {"frames": 200, "median": 25, "p90": 45, "p99": 49.5, "max": 50, "fraction": 0.25}
    assert summary["stages"]["tracker"] == expected_stage
    assert summary["warm_up"] == {"frames": 2, "latency_ms": [900, 800]}
    assert [summary[key] for key in ("over_budget", "degraded", "unexamined", "dropped")] == [5, 1, 7, 3]
    assert [each["frame"] for each in summary["slowest"]] == [201, 200, 199, 198]


def test_slow_frames_are_explained(create_timeline, monitor):
    overrides = {
        3: {"latency_ms": 9.0, "stage_ms": {"wait": 8.0, "finder": 0.75}},
        5: {"latency_ms": 8.0, "stage_ms": {"wait": 0.0, "finder": 0.75, "scene": 7.0}},
        7: {"latency_ms": 7.0, "stage_ms": {"wait": 0.0, "finder": 7.0}, "candidates": 300},
    }
    summary = summarise_run(create_timeline([1.0] * 20, 0, overrides), monitor, None)
    queued, scene, crowded, ordinary = (each["reasons"] for each in summary["slowest"])
    assert queued[0] == "it was queued for 8.00 ms"
    assert scene[0] == "scene took 7.00 ms, and most frames skip it"
    assert crowded[0] == "finder took 7.00 ms, median 0.75" and "300 candidates, median 4" in crowded
    assert ordinary == ["close to the median"]
    assert summary["stages"]["scene"]["frames"] == 1 and summary["age_ms"]["max"] == 8


def test_temperature_and_throttling_appear_in_both_outputs(create_timeline, monitor):
    timeline = create_timeline([1.0] * 9 + [3.0])
    monitor.samples = [
        (timeline.start_time - 1, SensorReading(1800, 70, [], ["frequency capped"])),
        (timeline.start_time, SensorReading(600, 85, ["throttled"], ["frequency capped", "under-voltage"])),
    ]
    summary = {"model": "m", "source": "s", "failures": [], "verdict": {"status": "fits", "text": ""}}
    summary |= summarise_run(timeline, monitor, None)
    assert summary["throttling"] == ["throttled", "under-voltage"]
    text = format_summary(summary)
    assert "600 to 1800 MHz" in text and "70 to 85 C" in text and "the processor was throttled" in text
    assert b"temperature, C" in render_report(summary, timeline, monitor)


def test_blocked_sensor_does_not_block_the_summary(create_timeline, monitor, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(
        monitor.sensors, "read", lambda: released.wait() and SensorReading(None, None, None, None)
    )
    monkeypatch.setattr(sensor_monitor, "CLOSE_TIMEOUT_S", 0.01)
    monitor.write(None)
    monitor.close()
    assert summarise_run(create_timeline([1.0]), monitor, None)["temperature_c"] is None
    released.set()
