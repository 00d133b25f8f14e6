"""The causes of an outlier's latency."""

import numpy as np

_MIN_EXCESS_FRACTION = 0.1
"""A frame is an outlier if this fraction of its latency lies above the median."""
_MIN_CAUSE_FRACTION = 0.25
"""A cause is listed if it explains this fraction of the excess."""


def explain_latency(row: int, columns: dict[str, np.ndarray], stages: dict[str, np.ndarray]) -> list[str]:
    """List why frame `row` took longer than the median. `columns` and `stages` have a value per frame."""
    latency_ms = columns["latency_ms"][row]
    excess_ms = latency_ms - np.median(columns["latency_ms"])
    if excess_ms < _MIN_EXCESS_FRACTION * latency_ms:
        return ["close to the median"]
    reasons: list[str] = []
    stage_ms = {name: np.nan_to_num(times) for name, times in stages.items()}
    median_ms = {name: np.median(times) for name, times in stage_ms.items()}
    for name in sorted(stage_ms, key=lambda name: median_ms[name] - stage_ms[name][row]):
        time_ms = stage_ms[name][row]
        if reasons and time_ms - median_ms[name] < _MIN_CAUSE_FRACTION * excess_ms:
            break
        if name == "wait":
            reasons.append(f"it was queued for {time_ms:.2f} ms")
        elif median_ms[name]:
            reasons.append(f"{name} took {time_ms:.2f} ms, median {median_ms[name]:.2f}")
        else:
            reasons.append(f"{name} took {time_ms:.2f} ms, and most frames skip it")
    descheduled_ms = latency_ms - stage_ms["wait"][row] - columns["cpu_ms"][row]
    if descheduled_ms > _MIN_CAUSE_FRACTION * excess_ms:
        reasons.append(f"the thread was descheduled for at least {descheduled_ms:.2f} ms")
    candidate_count, median_count = columns["candidates"][row], np.median(columns["candidates"])
    if candidate_count > 1.5 * median_count + 2:
        reasons.append(f"{candidate_count:.0f} candidates, median {median_count:.0f}")
    clock_mhz = columns["clock_mhz"]
    if np.isfinite(clock_mhz[row]) and clock_mhz[row] < 0.9 * np.nanmax(clock_mhz):
        reasons.append(f"the clock was reduced to {clock_mhz[row]:.0f} MHz")
    if columns["throttled"][row] > 0:
        reasons.append("the processor was throttled")
    return reasons
