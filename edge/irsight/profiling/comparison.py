"""Comparison of a profile with its budget and with an earlier profile, which sets the exit code."""

import json
import math
from pathlib import Path
from typing import Any

from irsight.core.errors import InputError
from irsight.profiling.summary import Summary, get_measured_count

MAX_PROFILE_BYTES = 1 << 20

# Each metric's keys in a summary. Start-up time is excluded, because it depends mostly on the page cache.
_GATED_METRICS = {
    "median latency, ms": ("latency_ms", "median"),
    "99th percentile, ms": ("latency_ms", "p99"),
    "peak memory, MB": ("peak_memory_mb",),
}
_SETTING_KEYS = ("model", "source", "frame", "budget_ms", "threads", "tracked", "machine")


def read_profile(path: Path) -> Summary:
    """Read and validate the saved output of `profile --json`."""
    hint = "save one with: irsight profile --json > FILE.json"
    try:
        with path.open("rb") as file:
            profile = json.loads(file.read(MAX_PROFILE_BYTES))
        values = [_get_metric(profile, title) for title in _GATED_METRICS] + [_get_degraded_percent(profile)]
        values += [float(stage["median"]) for stage in profile["stages"].values()]
        if not all(0 <= value < math.inf for value in values):
            raise ValueError("a metric is out of range")
    except FileNotFoundError:
        raise InputError(f"{path}: no such profile; {hint}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(f"{path}: is not a complete profile; {hint}") from None
    return profile


def compare_profiles(current: Summary, baseline: Summary, tolerance_percent: float) -> dict[str, Any]:
    """Return the `comparison` entry of a summary. A metric is `worse` if it rose by more than the tolerance."""
    metrics = {}
    for title in _GATED_METRICS:
        before, after = _get_metric(baseline, title), _get_metric(current, title)
        metrics[title] = (before, after, after > before * (1 + tolerance_percent / 100))
    # Under a budget, slower code keeps its latency and skips work instead.
    before, after = _get_degraded_percent(baseline), _get_degraded_percent(current)
    metrics["degraded frames, %"] = (before, after, after > before + tolerance_percent)
    for name, stage in current["stages"].items():
        if name in baseline["stages"]:
            metrics[f"{name} median, ms"] = (
                float(baseline["stages"][name]["median"]),
                stage["median"],
                False,
            )
    return {
        "tolerance_percent": tolerance_percent,
        "differs_in": [key for key in _SETTING_KEYS if current.get(key) != baseline.get(key)],
        "figures": {
            title: dict(zip(("earlier", "now", "worse"), values, strict=True))
            for title, values in metrics.items()
        },
    }


def list_failures(summary: Summary) -> list[str]:
    """Return each reason for exit code 1."""
    failures = []
    p99_ms, budget_ms = summary["latency_ms"]["p99"], summary["budget_ms"]
    if budget_ms and p99_ms > budget_ms:
        failures.append(f"the 99th percentile, {p99_ms:.4g} ms, misses the budget of {budget_ms:.4g} ms")
    for title, metric in summary.get("comparison", {}).get("figures", {}).items():
        if metric["worse"]:
            failures.append(f"{title}: up from {metric['earlier']:.4g} to {metric['now']:.4g}")
    return failures


def _get_metric(summary: Any, title: str) -> float:
    for key in _GATED_METRICS[title]:
        summary = summary[key]
    return float(summary)


def _get_degraded_percent(summary: Summary) -> float:
    return round(100 * summary["degraded"] / get_measured_count(summary), 2)
