"""A run's metrics as JSON values: the output of `--json`, and the input of the tables and the report."""

import platform
import re
from pathlib import Path
from typing import Any

import numpy as np

from irsight import __version__
from irsight.profiling.sensor_monitor import SensorMonitor
from irsight.profiling.slow_frames import explain_latency
from irsight.profiling.timeline import Timeline

Summary = dict[str, Any]

PERCENTILES = {"median": 50, "p90": 90, "p99": 99, "max": 100}
MIN_FRAME_COUNT = 100
"""The number of frames below which there is no 99th percentile."""


def compute_percentiles(values: np.ndarray) -> dict[str, float]:
    """Return nearest-rank percentiles, so that `p99` within a limit means that 99% of the values are."""
    ranks = [-(-percent * len(values) // 100) - 1 for percent in PERCENTILES.values()]
    return dict(zip(PERCENTILES, np.sort(values)[ranks].round(4).tolist(), strict=True))


def get_measured_count(summary: Summary) -> int:
    """Return the number of frames after the warm-up."""
    return summary["frames"] - summary["warm_up"]["frames"]


def get_frame_columns(timeline: Timeline, monitor: SensorMonitor) -> dict[str, np.ndarray]:
    """Return the timeline's columns, and the sensor readings at the time of each result."""
    columns = timeline.get_columns()
    return columns | monitor.get_columns(columns["elapsed_s"] + timeline.start_time)


def summarise_run(timeline: Timeline, monitor: SensorMonitor, budget_ms: float | None) -> Summary:
    """Compute the metrics that docs/profiling.md lists. `timeline` must have at least one frame."""
    warm_up_count, all_columns = timeline.warm_up_count, get_frame_columns(timeline, monitor)
    columns = {name: values[warm_up_count:] for name, values in all_columns.items()}
    stages = {name: times[warm_up_count:] for name, times in timeline.get_stage_times().items()}
    latency_ms, age_ms = columns["latency_ms"], stages["wait"]
    executed = {name: times[np.isfinite(times)] for name, times in stages.items() if name != "wait"}
    total_stage_ms = sum(times.sum() for times in executed.values()) or 1.0
    duration_s = float(all_columns["elapsed_s"][-1])
    # The median, because Linux tends to preempt a thread while it reads its CPU clock.
    overhead_ms = 1000 * float(np.median(timeline.overheads_s) * len(timeline) + monitor.cpu_time_s)
    cpu_ms = float(np.nansum(all_columns["cpu_ms"]))
    sensors = monitor.sensors
    return {
        "irsight": __version__,
        "machine": {
            "name": sensors.get_machine_name(),
            "python": platform.python_version(),
            "cores_online": sensors.get_core_ranges()[0],
            "governor": sensors.get_governor(),
            "power_mode": sensors.get_power_mode(),
        },
        "frame": timeline.frame_format,
        "frames": len(timeline),
        "warm_up": {
            "frames": warm_up_count,
            "latency_ms": all_columns["latency_ms"][:warm_up_count].round(4).tolist(),
        },
        "budget_ms": budget_ms,
        "latency_ms": compute_percentiles(latency_ms),
        "age_ms": compute_percentiles(age_ms),
        "processing_ms": compute_percentiles(np.fmin(latency_ms - age_ms, columns["cpu_ms"])),
        "stages": {
            name: {
                "frames": len(times),
                **compute_percentiles(times),
                "fraction": round(float(times.sum() / total_stage_ms), 3),
            }
            for name, times in executed.items()
            if len(times)
        },
        "over_budget": int((latency_ms > budget_ms).sum()) if budget_ms else 0,
        **{name: int(columns[name].sum()) for name in ("degraded", "dropped", "unexamined")},
        "fps": round((len(timeline) - 1) / duration_s, 1) if duration_s else None,
        "start_up_s": round(timeline.start_up_s, 2),
        "peak_memory_mb": _read_peak_memory_mb(),
        "clock_mhz": _compute_range([reading.clock_mhz for _, reading in monitor.samples]),
        "temperature_c": _compute_range([reading.temperature_c for _, reading in monitor.samples]),
        "throttling": monitor.get_throttling_causes(),
        "timing_cost_percent": round(100 * overhead_ms / cpu_ms, 2) if cpu_ms else None,
        "slowest": [
            {
                "frame": result.frame.index,
                "source": result.frame.source,
                "latency_ms": round(result.latency_ms, 4),
                "reasons": explain_latency(row - warm_up_count, columns, stages),
            }
            for row, result in timeline.get_slowest_results().items()
        ],
    }


def _compute_range(values: list[float | None]) -> dict[str, float] | None:
    reported = [value for value in values if value is not None]
    return {"min": min(reported), "max": max(reported)} if reported else None


def _read_peak_memory_mb() -> float:
    # getrusage is unsuitable: its maximum is inherited from the parent process.
    (kibibytes,) = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
    return round(int(kibibytes) * 1024 / 1e6, 1)
