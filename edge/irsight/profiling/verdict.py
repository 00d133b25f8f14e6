"""A profile's first line: whether the model fits, what the budget costs, and which stage is slowest."""

from typing import Any

from irsight.profiling.summary import MIN_FRAME_COUNT, Summary, get_measured_count
from irsight.utils.text import format_count

_MAX_DEGRADED_FRACTION = 0.01


def get_deadline_ms(summary: Summary) -> float:
    """Return the budget, or the frame period if there is no budget."""
    return summary["budget_ms"] or 1000 / summary["frame_rate"]


def compute_verdict(summary: Summary) -> dict[str, str]:
    """Return `status` (`fits`, `uncertain` or `does not fit`) and `text`, for the estimated board if any."""
    status, fit_text = _assess_fit(summary)
    name, stage = max(summary["stages"].items(), key=lambda item: item[1]["fraction"])
    stage_text = f"Slowest stage: {name}, {stage['fraction']:.0%} of the time."
    return {"status": status, "text": f"{fit_text} {_describe_budget_cost(summary)} {stage_text}"}


def _assess_fit(summary: Summary) -> tuple[str, str]:
    estimate, deadline_ms = summary.get("estimate"), get_deadline_ms(summary)
    period_ms, frame_count = 1000 / summary["frame_rate"], get_measured_count(summary)
    if estimate:
        p99_ms, median_ms = estimate["latency_ms"]["p99"], estimate["latency_ms"]["median"]
        p99_text = "an estimated {:g} to {:g} ms".format(*p99_ms)
    else:
        p99_ms, median_ms = [summary["latency_ms"]["p99"]] * 2, [summary["processing_ms"]["median"]] * 2
        p99_text = f"{p99_ms[0]:.3g} ms"
    subject = f"{estimate['board'] if estimate else 'this machine'} at {summary['frame_rate']:.3g} fps"
    limit_name = "budget" if summary["budget_ms"] else "frame period"
    timing = f"the 99th percentile is {p99_text}, against a {limit_name} of {deadline_ms:.4g} ms"

    # An estimate is for a full pass, so frames that were degraded on this machine do not affect it.
    if (
        not estimate
        and summary["degraded"] > _MAX_DEGRADED_FRACTION * frame_count
        and p99_ms[0] <= deadline_ms
    ):
        fraction = summary["degraded"] / frame_count
        return (
            "does not fit",
            f"Does not fit {subject} without skipping work in {fraction:.0%} of frames: {timing}.",
        )
    if frame_count < MIN_FRAME_COUNT and median_ms[0] <= min(deadline_ms, period_ms):
        return "uncertain", (
            f"Too few frames to tell whether it fits {subject}: {format_count(frame_count, 'frame')} "
            f"timed, {MIN_FRAME_COUNT} needed. So far {timing}."
        )
    if p99_ms[0] > deadline_ms:
        return "does not fit", f"Does not fit {subject}: {timing}."
    if median_ms[0] > period_ms:
        return (
            "does not fit",
            f"Does not fit {subject}, only at {1000 / median_ms[0]:.2g} fps or less: {timing}.",
        )
    if p99_ms[1] > deadline_ms or median_ms[1] > period_ms or summary["failures"]:
        return "uncertain", f"May not fit {subject}: {timing}."
    return "fits", f"{'Should fit' if estimate else 'Fits'} {subject}: {timing}."


def _describe_budget_cost(summary: Summary) -> str:
    estimate = summary.get("estimate")
    cost: dict[str, Any] | None = (estimate or summary).get("budget_cost")
    if cost is None:
        if estimate:
            return "No accuracy would be lost to the budget."
        return (
            "The budget cost no accuracy." if summary["budget_ms"] else "No budget, so no accuracy was lost."
        )
    frames = f"the first {format_count(cost['frames'], 'frame')}"
    if cost["targets_kept"] is None:
        return f"The budget's cost in accuracy is unknown, as there is no target in {frames}."
    budget = (
        f"A budget of {get_deadline_ms(summary):.4g} ms there would keep about"
        if estimate
        else "The budget kept"
    )
    return f"{budget} {cost['targets_kept']:.0%} of the targets in {frames}."
