"""A summary as tables and sentences, for both the terminal and the HTML report."""

from irsight.profiling.summary import MIN_FRAME_COUNT, PERCENTILES, Summary, get_measured_count
from irsight.report import Table, format_table
from irsight.utils.text import escape_unprintable, format_count


def format_heading(summary: Summary) -> str:
    """Name the model, the source and the frame format."""
    return f"{summary['model']} on {summary['source']}, {summary['frame']}"


def build_timing_table(summary: Summary) -> Table:
    """Tabulate the percentiles of latency, frame age and each stage."""
    count = {"frames": get_measured_count(summary)}
    timings = {"latency": summary["latency_ms"] | count, "frame age": summary["age_ms"] | count}
    rows = [
        [name, *(f"{timing[key]:.3f}" for key in PERCENTILES), timing["frames"]]
        for name, timing in (timings | summary["stages"]).items()
    ]
    return Table(["ms", "median", "90th", "99th", "max", "frames"], rows)


def build_run_table(summary: Summary) -> Table:
    """Tabulate the run's counts, resource use and machine state."""
    frame_count, budget_ms, machine = get_measured_count(summary), summary["budget_ms"], summary["machine"]
    warm_up_ms, throttling = summary["warm_up"]["latency_ms"], summary["throttling"]
    overhead_percent = summary["timing_cost_percent"]

    def format_fraction(key: str) -> str:
        return f"{format_count(summary[key], 'frame')} ({summary[key] / frame_count:.1%})"

    def format_range(key: str, unit: str) -> str:
        return "{min:.0f} to {max:.0f} ".format(**summary[key]) + unit if summary[key] else "not reported"

    machine_settings = (
        f"cores {machine['cores_online']}",
        machine["governor"] and f"governor {machine['governor']}",
        machine["power_mode"] and f"power mode {machine['power_mode']}",
        f"Python {machine['python']}",
    )
    rows = {
        "measured": format_count(frame_count, "frame")
        + (", too few for a 99th percentile" if frame_count < MIN_FRAME_COUNT else ""),
        "warm-up": warm_up_ms
        and f"{format_count(len(warm_up_ms), 'frame')} more, taking up to {max(warm_up_ms):.3f} ms",
        "budget": f"{budget_ms:.4g} ms, missed by {format_fraction('over_budget')}" if budget_ms else "none",
        "degraded": f"{format_fraction('degraded')}, {format_count(summary['unexamined'], 'candidate')} unexamined",
        "dropped": format_count(summary["dropped"], "frame"),
        "throughput": summary["fps"] and f"{summary['fps']:g} frames a second, decoding included",
        "start-up": f"{summary['start_up_s']:.2f} s from process start to first result",
        "peak memory": f"{summary['peak_memory_mb']:.0f} MB",
        "CPU clock": format_range("clock_mhz", "MHz"),
        "temperature": format_range("temperature_c", "C"),
        "throttling": "not reported" if throttling is None else ", ".join(throttling) or "none",
        "timing cost": overhead_percent and f"{overhead_percent:g}% of the loop's CPU time",
        "machine": ", ".join(filter(None, (machine["name"], *machine_settings))),
    }
    return Table([], [[name, text] for name, text in rows.items() if text], text_columns=(0, 1))


def build_comparison_table(comparison: Summary) -> Table:
    """Tabulate each metric's earlier and current value."""
    rows = []
    for title, metric in comparison["figures"].items():
        earlier, now = metric["earlier"], metric["now"]
        change = f"{now / earlier - 1:+.0%}" if earlier else ""
        rows.append([title, f"{earlier:.4g}", f"{now:.4g}", change, "worse" if metric["worse"] else ""])
    differences = f" (which differs in: {', '.join(keys)})" if (keys := comparison["differs_in"]) else ""
    return Table(["", "earlier", "now", "change", ""], rows, f"Against the earlier profile{differences}")


def build_estimate_table(estimate: Summary) -> Table:
    """Tabulate the estimated instruction counts and latency ranges of a full pass."""
    rows = [
        [
            title,
            f"{estimate['instructions_millions'][key]:g}",
            "{:g} to {:g}".format(*estimate["latency_ms"][key]),
        ]
        for key, title in (("median", "median"), ("p99", "99th percentile"))
    ]
    return Table(
        ["full pass", "million instructions", "ms"], rows, f"{estimate['board']}: {estimate['note']}"
    )


def format_slow_frame(slow_frame: Summary) -> str:
    """Describe one entry of `slowest`."""
    return (
        f"frame {slow_frame['frame']}, {slow_frame['latency_ms']:.2f} ms: {'; '.join(slow_frame['reasons'])}"
    )


def format_summary(summary: Summary) -> str:
    """Return the terminal output, with the verdict as its first line."""
    slow_frames = [[format_slow_frame(slow_frame)] for slow_frame in summary["slowest"]]
    tables = [build_timing_table(summary), build_run_table(summary), Table([], slow_frames, "Slowest frames")]
    if "comparison" in summary:
        tables.append(build_comparison_table(summary["comparison"]))
    if "estimate" in summary:
        tables.append(build_estimate_table(summary["estimate"]))
    lines = (summary["verdict"]["text"], format_heading(summary))
    return "\n\n".join([*map(escape_unprintable, lines), *map(format_table, tables)])
