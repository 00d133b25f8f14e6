"""A profile as one self-contained HTML page."""

import cv2
import numpy as np

from irsight import report
from irsight.core.result import Result
from irsight.outputs.draw import annotate
from irsight.profiling import tables
from irsight.profiling.sensor_monitor import SensorMonitor
from irsight.profiling.summary import Summary
from irsight.profiling.timeline import Timeline
from irsight.report import Markup, Series, render_element, render_section, render_table

_IMAGE_WIDTH = 500
_VERDICT_STYLES = {"fits": "good", "uncertain": "note", "does not fit": "bad"}


def render_report(summary: Summary, timeline: Timeline, monitor: SensorMonitor) -> bytes:
    """Render the verdict, the estimate, charts of the timeline, and the slowest frames."""
    latency_ms, budget_ms, verdict = summary["latency_ms"], summary["budget_ms"], summary["verdict"]
    budget_line = {f"budget, {budget_ms:.4g} ms": budget_ms} if budget_ms else {}
    parts = [
        render_element("p", verdict["text"], class_=_VERDICT_STYLES[verdict["status"]]),
        *(render_element("p", f"Failed: {failure}.", class_="bad") for failure in summary["failures"]),
        render_element("p", tables.format_heading(summary)),
    ]
    if "estimate" in summary:
        parts.append(render_table(tables.build_estimate_table(summary["estimate"])))
    if "comparison" in summary:
        parts.append(render_table(tables.build_comparison_table(summary["comparison"])))
    tiles = {
        "median": f"{latency_ms['median']:.2f} ms",
        "99th percentile": f"{latency_ms['p99']:.2f} ms",
        "maximum": f"{latency_ms['max']:.2f} ms",
        "over budget": summary["over_budget"] if budget_ms else "-",
        "degraded": summary["degraded"],
        "dropped": summary["dropped"],
        "start-up": f"{summary['start_up_s']:.2f} s",
        "peak memory": f"{summary['peak_memory_mb']:.0f} MB",
    }
    latencies_ms = timeline.get_columns()["latency_ms"][timeline.warm_up_count :]
    distribution = [
        report.render_histogram(latencies_ms, "latency, ms", "frames", reference_lines=budget_line),
        render_table(tables.build_timing_table(summary)),
    ]
    slow_frames = map(_render_slow_frame, timeline.get_slowest_results().values(), summary["slowest"])
    return report.render_page(
        "Latency profile",
        *parts,
        render_section("Measured on this machine", report.render_tiles(tiles)),
        render_section(
            "Timeline", *_render_timelines(timeline, budget_line), _render_sensor_charts(timeline, monitor)
        ),
        render_section("Distribution", report.render_grid(distribution)),
        render_section("Slowest frames", report.render_grid(slow_frames)),
        render_section("The run", render_table(tables.build_run_table(summary))),
    )


def _render_timelines(timeline: Timeline, budget_line: dict[str, float]) -> list[Markup]:
    start = timeline.warm_up_count
    columns = {name: values[start:] for name, values in timeline.get_columns().items()}
    frames, latencies_ms = columns["frame"], columns["latency_ms"]
    latency_series = [Series("latency", frames, latencies_ms)]
    for name, key in (("degraded", "degraded"), ("after dropped frames", "dropped")):
        mask = columns[key] > 0
        latency_series.append(Series(name, frames[mask], latencies_ms[mask], scatter=True))
    stage_times = {name: times[start:] for name, times in timeline.get_stage_times().items()}
    stage_series = [
        Series(
            "frame age" if name == "wait" else name, frames, times, scatter=bool(np.isnan(times).mean() > 0.5)
        )
        for name, times in stage_times.items()
        if np.any(times > 0)
    ]
    return [
        report.render_line_chart(latency_series, "frame", "latency, ms", reference_lines=budget_line),
        report.render_line_chart(stage_series, "frame", "time in each stage, ms"),
    ]


def _render_sensor_charts(timeline: Timeline, monitor: SensorMonitor) -> Markup:
    sample_times = np.array([sample_time for sample_time, _ in monitor.samples])
    columns, elapsed_s = monitor.get_columns(sample_times), sample_times - timeline.start_time
    is_throttled = columns["throttled"] > 0
    charts = []
    for key, name, unit in (("clock_mhz", "CPU clock", "MHz"), ("temperature_c", "temperature", "C")):
        if np.isfinite(values := columns[key]).any():
            series = [
                Series(name, elapsed_s, values),
                Series("throttled", elapsed_s[is_throttled], values[is_throttled], scatter=True),
            ]
            charts.append(report.render_line_chart(series, "seconds", f"{name}, {unit}", height=160))
    return report.render_grid(charts)


def _render_slow_frame(result: Result, slow_frame: Summary) -> Markup:
    image = annotate(result)
    height = max(1, image.shape[0] * _IMAGE_WIDTH // image.shape[1])
    thumbnail = cv2.resize(image, (_IMAGE_WIDTH, height), interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", thumbnail)[1].tobytes()
    return report.render_image(jpeg, tables.format_slow_frame(slow_frame), "jpeg")
