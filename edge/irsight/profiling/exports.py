"""Per-frame timings as CSV, and in the Chrome trace event format that Perfetto opens."""

import csv
import io
import json
import math
from typing import Any

import numpy as np

from irsight.profiling.sensor_monitor import SensorMonitor
from irsight.profiling.summary import get_frame_columns
from irsight.profiling.timeline import Timeline

_PIPELINE_THREAD, _QUEUE_THREAD = 1, 2
_COUNTER_NAMES = ("targets", "candidates", "dropped", "clock_mhz", "temperature_c")


def format_csv(timeline: Timeline, monitor: SensorMonitor) -> bytes:
    """Return a row per frame: counts, stage times in milliseconds, and sensor readings."""
    columns = timeline.get_columns() | {"warm_up": np.arange(len(timeline)) < timeline.warm_up_count}
    columns |= {f"{name}_ms": times for name, times in timeline.get_stage_times().items()}
    columns |= get_frame_columns(timeline, monitor)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*columns, "source"])
    for row, source in zip(np.column_stack([*columns.values()]).round(4), timeline.sources, strict=True):
        # Spreadsheets evaluate a cell that starts with one of these characters as a formula.
        name = "'" + source if source.startswith(tuple("=+-@\t\r")) else source
        writer.writerow([*(f"{value:.12g}".replace("nan", "") for value in row.tolist()), name])
    return text.getvalue().encode(errors="replace")


def format_trace(timeline: Timeline, monitor: SensorMonitor) -> bytes:
    """Return a slice per frame with its stages nested inside, a track of queueing delays, and counters."""
    columns = {name: values.tolist() for name, values in get_frame_columns(timeline, monitor).items()}
    events: list[dict[str, Any]] = [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "irsight"}},
        {"ph": "M", "pid": 1, "tid": _PIPELINE_THREAD, "name": "thread_name", "args": {"name": "pipeline"}},
        {"ph": "M", "pid": 1, "tid": _QUEUE_THREAD, "name": "thread_name", "args": {"name": "queue"}},
    ]

    def add_slice(name: str, start_us: int, duration_us: int, thread: int, **fields: Any) -> None:
        events.append(
            {"ph": "X", "pid": 1, "tid": thread, "name": name, "ts": start_us, "dur": duration_us, **fields}
        )

    # Times are whole microseconds, because a viewer drops a slice that overlaps its parent by a rounding error.
    origin_ms = columns["latency_ms"][0]
    for row, stages in enumerate(timeline.list_stages_by_frame()):
        end_ms, latency_ms = origin_ms + 1000 * columns["elapsed_s"][row], columns["latency_ms"][row]
        durations_us = {name: int(1000 * time_ms) for name, time_ms in stages}
        arrival_us, wait_us = math.ceil(1000 * (end_ms - latency_ms)), durations_us.pop("wait", 0)
        if wait_us:
            add_slice("wait", arrival_us, wait_us, _QUEUE_THREAD)
        start_us = arrival_us + wait_us
        details = {
            "frame": int(columns["frame"][row]),
            "source": timeline.sources[row],
            "latency_ms": round(latency_ms, 3),
            "degraded": bool(columns["degraded"][row]),
            "warm_up": row < timeline.warm_up_count,
        }
        frame_us = max(int(1000 * end_ms) - start_us, sum(durations_us.values()))
        add_slice("frame", start_us, frame_us, _PIPELINE_THREAD, args=details)
        for name in _COUNTER_NAMES:
            value = columns[name][row]
            if math.isfinite(value) and (row == 0 or value != columns[name][row - 1]):
                events.append({"ph": "C", "pid": 1, "name": name, "ts": start_us, "args": {"value": value}})
        for name, duration_us in durations_us.items():
            add_slice(name, start_us, duration_us, _PIPELINE_THREAD)
            start_us += duration_us
    return json.dumps({"displayTimeUnit": "ms", "traceEvents": events}).encode()
