import pytest

from irsight.outputs.run_statistics import RunStatistics
from tests.support.runs import create_result


def test_the_percentiles_of_the_summary_are_within_one_percent():
    statistics = RunStatistics()
    for index in range(1, 1001):
        each = create_result(index)
        each.latency_ms = index / 10
        statistics.write(each)
    assert [statistics.get_latency_ms(quantile) for quantile in (0.5, 0.99, 1)] == pytest.approx(
        [50, 99, 100], rel=0.01
    )
