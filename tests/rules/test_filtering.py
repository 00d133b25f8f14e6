import pytest

from irsight import InputError
from irsight.core.frame import Radiometry
from irsight.rules import TargetFilter, Zone
from irsight.rules.engine import RuleEngine
from tests.support.trajectories import create_target, run_rules

TARGETS = [
    create_target(20, 20, 1, 6, 6, max_c=20),
    create_target(60, 20, 2, 5, 5, max_c=30),
    create_target(100, 20, 3, 8, 8, "vehicle", max_c=60),
]


def list_events(target_filter, frames):
    return [(index, event.event) for index, event in run_rules([target_filter], frames, fps=1)]


@pytest.mark.parametrize(
    ("target_filter", "expected_tracks"),
    [
        (TargetFilter(min_c=30), [2, 3]),
        (TargetFilter(max_c=30), [1, 2]),
        (TargetFilter(min_size=6), [1, 3]),
        (TargetFilter(classes=["Vehicle"]), [3]),
        (TargetFilter(classes="person"), [1, 2]),
        (TargetFilter(ignore=((10, 10, 20, 10), (90, 10, 20, 10))), [2]),
    ],
)
def test_only_matching_tracks_start_and_end(target_filter, expected_tracks):
    events = run_rules([target_filter], [TARGETS], radiometry=Radiometry(1, 0))
    assert [(event.event, event.track) for _, event in events] == [
        (name, track) for name in ("start", "end") for track in expected_tracks
    ]


def test_targets_in_on_screen_graphics_are_hidden_but_not_those_that_overlap_them():
    events = run_rules([], [TARGETS], overlays=((0, 0, 40, 40), (99, 15, 2, 2)))
    assert {event.track for _, event in events} == {2, 3}


def test_a_box_that_flickers_and_grows_has_not_moved():
    frames = [create_target(50 + i % 2, 50 + i / 4, width=6 + i / 2, height=6 + i / 2) for i in range(60)]
    assert list_events(TargetFilter(moving=True), frames) == []


def test_a_track_starts_when_it_moves_and_ends_after_the_motion_timeout():
    frames = [create_target(20 + x, width=6, height=6) for x in [0, 1, 2, 3, *[4] * 40, 9]]
    expected = [(3, "start"), (36, "end"), (44, "start"), (45, "end")]
    assert list_events(TargetFilter(moving=True), frames) == expected


def test_a_target_that_oscillates_around_a_limit_starts_once():
    frames = [create_target(20, width=5, height=5 + index % 2) for index in range(20)]
    assert list_events(TargetFilter(min_size=6), frames) == [(1, "start"), (20, "end")]


@pytest.mark.parametrize(
    ("target_filter", "message"),
    [
        (TargetFilter(min_c=0), "need temperatures"),
        (TargetFilter(classes=["persons"]), "did you mean 'person'"),
        (TargetFilter(ignore=((300, 0, 10, 10),)), "outside the 300x200 frame"),
    ],
)
def test_a_filter_that_cannot_apply_is_rejected(target_filter, message):
    with pytest.raises(InputError, match=message):
        run_rules([target_filter], [[]])


@pytest.mark.parametrize("rule", [TargetFilter(moving=True), Zone("yard", (0, 0, 9, 0, 9, 9))])
def test_rules_with_history_need_tracking(rule):
    with pytest.raises(InputError, match="needs tracks"):
        RuleEngine([rule], ["person"], is_tracked=False)
