import json

import pytest

from irsight.core.errors import InputError
from irsight.profiling.comparison import compare_profiles, list_failures, read_profile


@pytest.mark.parametrize(("late_count", "fails"), [(2, False), (3, True)])
def test_one_frame_in_a_hundred_may_miss_the_budget(create_summary, late_count, fails):
    assert bool(list_failures(create_summary([10] * (200 - late_count) + [50] * late_count, 10))) == fails


def test_comparison_fails_on_higher_latency_or_more_degraded_frames(create_summary):
    def compare(latency_ms, degraded=0):
        current = create_summary([latency_ms] * 10, degraded=degraded)
        current["comparison"] = compare_profiles(current, create_summary([10.0] * 10, 20), 15)
        assert current["comparison"]["differs_in"] == ["budget_ms"]
        return list_failures(current)

    assert compare(11.4) == compare(5.0) == []
    assert compare(11.6)[0] == "median latency, ms: up from 10 to 11.6"
    assert compare(10.0, degraded=5) == ["degraded frames, %: up from 0 to 50"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_profile_saved_on_windows_reads_the_same(create_summary, tmp_path, encoding):
    summary = create_summary([1.0, 2.0])
    (tmp_path / "a.json").write_text(json.dumps(summary, indent=1), encoding=encoding, newline="\r\n")
    assert read_profile(tmp_path / "a.json") == summary


@pytest.mark.parametrize("text", ["", "[]", '{"frame": 0}\n{"frame": 1}', '{"latency_ms": 3}', "[" * 9999])
def test_other_json_is_rejected(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json: is not a complete profile"):
        read_profile(tmp_path / "a.json")
