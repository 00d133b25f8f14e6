import json

import msgspec
import pytest

from irsight.boards.profile import load_board
from irsight.core.errors import InputError
from irsight.core.result import Target
from irsight.profiling.estimate import estimate_latency, get_instruction_rate
from irsight.profiling.replay import measure_budget_cost
from irsight.profiling.verdict import compute_verdict
from irsight.profiling.workloads import INSTRUCTION_COUNTS_PATH, hash_workload_model

PI4_INSTRUCTIONS_PER_MS = 1.44e6
HALF_KEPT = {"frames": 100, "targets": 10, "targets_kept": 0.5}


def test_first_line_answers_fit_cost_and_slowest_stage(create_summary):
    assert compute_verdict(create_summary([4.0] * 100, 20)) == {
        "status": "fits",
        "text": "Fits this machine at 30 fps: the 99th percentile is 4 ms, against a budget of 20 ms. "
        "The budget cost no accuracy. Slowest stage: finder, 75% of the time.",
    }


@pytest.mark.parametrize(
    ("latencies_ms", "budget_ms", "entries", "expected_status", "expected_text"),
    [
        (
            [4.0] * 100,
            20,
            {"degraded": 100, "budget_cost": HALF_KEPT},
            "does not fit",
            "kept 50% of the targets",
        ),
        ([4.0], 20, {}, "uncertain", "1 frame timed"),
        ([40.0], 20, {}, "does not fit", "40 ms"),
        ([40.0] * 100, None, {}, "does not fit", "frame period of 33.33 ms"),
        ([50.0] * 100, 100, {}, "does not fit", "only at 20 fps"),
        ([4.0] * 100, 20, {"failures": ["slower than the baseline"]}, "uncertain", "May not fit"),
    ],
)
def test_verdict_is_not_green(
    create_summary, latencies_ms, budget_ms, entries, expected_status, expected_text
):
    verdict = compute_verdict(create_summary(latencies_ms, budget_ms, **entries))
    assert verdict["status"] == expected_status and expected_text in verdict["text"]


@pytest.mark.parametrize(
    ("slowdown", "expected_status"), [(2, "fits"), (5, "uncertain"), (10, "does not fit")]
)
def test_verdict_follows_the_boards_estimate(create_summary, slowdown, expected_status):
    summary = create_summary([4.0] * 100, 20)
    estimate = estimate_latency(
        summary["processing_ms"], load_board("pi4"), slowdown * PI4_INSTRUCTIONS_PER_MS
    )
    verdict = compute_verdict(summary | {"estimate": estimate})
    assert verdict["status"] == expected_status
    assert "Raspberry Pi 4 at 30 fps" in verdict["text"] and "estimated" in verdict["text"]


@pytest.mark.parametrize("host_ms", [1, 3])
def test_estimate_depends_on_instructions_and_not_on_the_hosts_speed(host_ms):
    estimate = estimate_latency({"median": host_ms, "p99": 2 * host_ms}, load_board("pi4"), 12.1e6 / host_ms)
    assert estimate["instructions_millions"] == {"median": 12, "p99": 24}
    assert estimate["latency_ms"] == {"median": [6, 14], "p99": [12, 28]}


def test_instruction_counts_are_for_the_shipped_model():
    stored_hash = json.loads(INSTRUCTION_COUNTS_PATH.read_text())["model"]
    assert stored_hash == hash_workload_model(), "run: python -m profiles.estimates"


def test_slowdown_can_replace_the_core_figures():
    board = msgspec.structs.replace(load_board("pi4"), clock_mhz=None, slowdown=[12.1, 11.6])
    assert get_instruction_rate(board) == pytest.approx(PI4_INSTRUCTIONS_PER_MS, rel=0.02)
    with pytest.raises(InputError, match="needs clock_mhz and instructions_per_cycle"):
        get_instruction_rate(msgspec.structs.replace(board, slowdown=None))


def test_budget_cost_counts_lost_moved_and_relabelled_targets():
    def create_target(x, label="boat"):
        return Target((x, 0, 10, 10), label, 0.9)

    unbudgeted = [[create_target(0), create_target(50)], [create_target(0)], [create_target(0)], []]
    budgeted = [[create_target(2), create_target(80)], [], [create_target(0, "buoy")], [create_target(0)]]
    assert measure_budget_cost(unbudgeted, budgeted) == {"frames": 4, "targets": 4, "targets_kept": 0.25}
    assert measure_budget_cost([[]], [[]])["targets_kept"] is None
