import itertools
import time
from dataclasses import replace

import numpy as np
import pytest

from irsight import InputError
from irsight.core.frame import Radiometry
from irsight.rules import Line, Zone
from tests.support.trajectories import create_target, run_rules

GATE = Line("gate", (150, 0, 150, 200))
YARD = Zone("yard", (100, 100, 200, 100, 200, 200, 100, 200))


def generate_path(*waypoints, **options):
    """Return a target for each frame, moving 2 pixels per frame between the x coordinates `waypoints`."""
    xs = [
        x for start, end in itertools.pairwise(waypoints) for x in range(start, end, 2 if end > start else -2)
    ]
    return [create_target(x, **options) for x in xs]


def list_events(rule, frames, **options):
    events = run_rules([rule], frames, **options)
    assert {event.rule for _, event in events} <= {None, rule.name}
    return [event.direction or event.event for _, event in events if event.rule]


@pytest.mark.parametrize("line", [GATE, Line("gate", (160, 200, 140, 0))])
def test_a_crossing_has_the_direction_of_travel_whatever_the_order_of_the_points(line):
    assert list_events(line, generate_path(100, 200, 100)) == ["right", "left"]
    assert list_events(replace(line, direction="left"), generate_path(100, 200, 100)) == ["left"]


def test_a_horizontal_line_is_crossed_by_the_bottom_of_the_box():
    line = Line("kerb", (0, 100, 300, 100))
    assert list_events(line, [create_target(50, y) for y in range(60, 116)]) == ["down"]
    assert list_events(line, [create_target(50, y) for y in range(180, 102, -1)]) == []


def test_passing_beyond_the_end_of_a_line_is_no_crossing():
    assert list_events(Line("gate", (150, 0, 150, 120)), generate_path(100, 200)) == []


@pytest.mark.parametrize(("destination", "expected"), [(200, ["right"]), (100, [])])
def test_stopping_on_a_line_raises_nothing_twice(destination, expected):
    jitter = [create_target(x) for x in np.random.default_rng(0).normal(150, 2, 300)]
    assert list_events(GATE, generate_path(100, 150) + jitter + generate_path(150, destination)) == expected


@pytest.mark.parametrize("period", [1, 3, 6])
@pytest.mark.parametrize(
    ("rule", "expected"), [(Line("kerb", (0, 100, 300, 100)), ["down"]), (YARD, ["enter", "exit"])]
)
def test_a_flickering_bottom_edge_raises_nothing_twice(rule, expected, period):
    errors = [12 * (index // period % 2) for index in range(400)]
    frames = [
        create_target(150, 70 + index / 6 - error, height=50 - error) for index, error in enumerate(errors)
    ]
    assert list_events(rule, frames) == expected


def test_a_crossing_behind_an_occluder_counts_once_under_a_new_track_id():
    frames = generate_path(80, 136) + [[]] * 14 + generate_path(164, 240, track=2)
    assert list_events(GATE, frames) == ["right"]


@pytest.mark.parametrize(("offset", "expected_count"), [(4, 1), (20, 2)])
def test_a_second_box_on_one_target_does_not_cross_again(offset, expected_count):
    frames = [
        [target, create_target(target.box[0] + 8 - offset, track=2)] for target in generate_path(100, 220)
    ]
    assert list_events(GATE, frames) == ["right"] * expected_count


def test_a_brief_occlusion_does_not_repeat_zone_events():
    frames = generate_path(60, 140) + [[]] * 45 + generate_path(140, 240, track=2)
    events = [(event.event, event.track) for _, event in run_rules([YARD], frames) if event.rule]
    assert events == [("enter", 1), ("exit", 1)]


def test_a_target_that_disappears_exits_after_the_occlusion_timeout():
    events = run_rules([YARD], generate_path(60, 140) + [[]] * 200)
    assert [index for index, event in events if event.event == "exit"] == [pytest.approx(130, abs=1)]


def test_a_box_cut_off_by_the_frame_is_inside_a_zone_that_reaches_the_border():
    assert list_events(YARD, generate_path(60, 240, y=200)) == ["enter", "exit"]


def test_loiter_is_raised_once_after_the_dwell_time():
    frames = generate_path(60, 150) + [create_target(150)] * 200
    times = {event.event: index for index, event in run_rules([replace(YARD, dwell=2)], frames)}
    assert times["loiter"] - times["enter"] == pytest.approx(60, abs=1)
    assert list_events(replace(YARD, dwell=2), frames) == ["enter", "loiter", "exit"]
    assert list_events(replace(YARD, dwell=2), generate_path(60, 240)) == ["enter", "exit"]


def test_a_line_with_a_dwell_time_ignores_a_brief_excursion():
    assert list_events(replace(GATE, dwell=1), generate_path(100, 170, 100, 260)) == ["right"]


def test_cooldown_suppresses_repeated_events_and_their_exits():
    frames = generate_path(60, 240, 60, 240, 60)
    assert list_events(replace(GATE, cooldown=5), frames) == ["right", "right"]
    assert list_events(replace(YARD, cooldown=60), frames) == ["enter", "exit"]


@pytest.mark.parametrize("rule", [GATE, YARD])
@pytest.mark.parametrize(
    ("accepted", "rejected"),
    [
        ({"classes": ["person"]}, {"classes": ["vehicle"]}),
        ({"min_c": 28, "max_c": 40}, {"min_c": 35}),
        ({"direction": "right"}, {"direction": "left"}),
        ({"hours": "22:00-06:00"}, {"hours": "6-22"}),
        ({"hours": "00:00-24:00"}, {"hours": "23:31-23:30"}),
    ],
)
def test_conditions_select_the_events(rule, accepted, rejected):
    frames = generate_path(60, 240, max_c=31)
    options = {"radiometry": Radiometry(1, 0), "utc": time.mktime((2026, 6, 1, 23, 30, 0, 0, 0, -1))}
    assert list_events(replace(rule, **accepted), frames, **options) == list_events(rule, frames) != []
    assert list_events(replace(rule, **rejected), frames, **options) == []


def test_a_target_in_a_single_still_image_enters():
    assert list_events(YARD, [create_target(150)], is_continuous=False) == ["enter", "exit"]


@pytest.mark.parametrize(
    ("create_rules", "message"),
    [
        (lambda: [Line("gate", (150, 0, 150, 201))], "point 150,201 is outside the 300x200 frame"),
        (lambda: [Line("gate", (5, 5, 5, 5))], "2 distinct points"),
        (lambda: [Line("gate", (5, 5, 5))], "pairs of finite numbers"),
        (lambda: [Zone("yard", (0, 0, 5, 5))], "3 or more points"),
        (lambda: [Zone("yard", (0, 0, 5, 5, 9, 9))], "no area"),
        (lambda: [replace(GATE, direction="up")], "use left or right"),
        (lambda: [replace(GATE, hours="25:00-26:00")], "hours must be a range"),
        (lambda: [replace(GATE, cooldown=-1)], "cooldown must be"),
        (lambda: [GATE, replace(YARD, name="gate")], "2 rules are named 'gate'"),
    ],
)
def test_invalid_regions_are_rejected(create_rules, message):
    with pytest.raises(InputError, match=message):
        run_rules(create_rules(), [[]])
