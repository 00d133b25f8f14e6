"""Estimation of a board's latency from instruction counts. docs/profiling.md describes the method."""

import statistics
from collections.abc import Mapping
from typing import Any

from irsight.boards.profile import Board
from irsight.core.errors import InputError

RATE_MARGINS = (1.4, 0.6)
"""The best and the worst case, as multiples of the instruction rate that a board reaches in ncnn's benchmark."""

# That benchmark's FastestDet: its instructions without and with ARMv8.2, and its time at a slowdown of 1.
_BENCHMARK_INSTRUCTIONS = {False: 75.5e6, True: 33.2e6}
_BENCHMARK_MS = 4.37


def get_instruction_rate(board: Board) -> float:
    """Return the instructions per millisecond of one core. Raises `InputError` if the profile lacks the keys."""
    if board.clock_mhz and board.instructions_per_cycle:
        return 1000 * board.clock_mhz * board.instructions_per_cycle
    if board.slowdown:
        return _BENCHMARK_INSTRUCTIONS[board.dot_product] / (_BENCHMARK_MS * statistics.mean(board.slowdown))
    raise InputError(
        f"{board.title}: an estimate needs clock_mhz and instructions_per_cycle; add them to its profile"
    )


def estimate_latency(
    processing_ms: Mapping[str, float], board: Board, instructions_per_ms: float
) -> dict[str, Any]:
    """Return the `estimate` entry of a summary.

    Args:
        processing_ms: The `median` and `p99` of a full pass on this machine.
        instructions_per_ms: The aarch64 instructions that correspond to a millisecond on this machine.
    """
    slowdown = instructions_per_ms / get_instruction_rate(board)
    keys = ("median", "p99")
    return {
        "note": "an estimate from instruction counts and published core figures, not a measurement",
        "board": board.title,
        "instructions_millions": {
            key: _round(processing_ms[key] * instructions_per_ms / 1e6) for key in keys
        },
        "slowdown": float(f"{slowdown:.3g}"),
        "latency_ms": {
            key: [_round(processing_ms[key] * slowdown / margin) for margin in RATE_MARGINS] for key in keys
        },
    }


def _round(value: float) -> float:
    return float(f"{value:.2g}")
