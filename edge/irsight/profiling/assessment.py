"""Completion of a summary with the budget's cost in accuracy and a board's estimate."""

from collections.abc import Callable
from functools import cache

from irsight.boards.profile import Board
from irsight.pipeline import Pipeline
from irsight.profiling.estimate import estimate_latency
from irsight.profiling.replay import FrameSample, RecordingReader, measure_budget_cost
from irsight.profiling.summary import Summary, compute_percentiles
from irsight.profiling.verdict import get_deadline_ms
from irsight.profiling.workloads import measure_instructions_per_ms, select_workload


def assess_run(
    summary: Summary,
    sample: FrameSample,
    create_pipeline: Callable[[float | None], Pipeline],
    board: Board | None,
) -> Summary:
    """Return the entries `budget_cost` if the budget degraded a frame, and `estimate` if there is a `board`.

    `create_pipeline` takes a budget in milliseconds, and returns a new pipeline with the run's other settings.
    """

    @cache
    def replay_without_budget() -> RecordingReader:
        return sample.replay(create_pipeline(None))

    entries: Summary = {}
    full_pass_ms = summary["processing_ms"]
    if summary["degraded"]:
        entries["budget_cost"] = measure_budget_cost(replay_without_budget().targets, sample.targets)
        full_pass_ms = compute_percentiles(replay_without_budget().processing_ms)
    if board:
        workload = select_workload(create_pipeline(None).model)
        instructions_per_ms = measure_instructions_per_ms(workload, dot_product=board.dot_product)
        estimate = entries["estimate"] = estimate_latency(full_pass_ms, board, instructions_per_ms)
        if estimate["latency_ms"]["p99"][1] > (deadline_ms := get_deadline_ms(summary)):
            # A budget divided by the slowdown admits as much work here as the whole budget does on the board.
            scaled = sample.replay(create_pipeline(deadline_ms / estimate["slowdown"]))
            estimate["budget_cost"] = measure_budget_cost(replay_without_budget().targets, scaled.targets)
    return entries
