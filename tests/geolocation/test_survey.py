from dataclasses import replace

import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.core.pose import Position
from irsight.core.result import Result, Target
from irsight.geolocation import Geolocator
from irsight.geolocation.survey import Survey
from irsight.pose.geodesy import offset_coordinate
from irsight.simulator.flight import PoseNoise, SurveyFlight
from tests.geolocation.conftest import IMAGE, LAT, LON, create_frame, get_distance, get_offset


def create_target(north, east=0, track=None, label="person", score=0.5, error_m=8):
    return Target(
        (0, 0, 9, 9),
        label,
        score,
        track,
        position=Position(*offset_coordinate(LAT, LON, north, east), error_m),
    )


def merge_frames(*frames, still=False):
    survey = Survey()
    for index, targets in enumerate(frames):
        survey.add_result(Result(Frame(IMAGE, index, index / 5, still=still), targets))
    return survey.rank_targets()


def test_sightings_merge_at_the_weighted_mean_with_the_best_score():
    (target,) = merge_frames(
        [create_target(0, track=1, error_m=6)], [create_target(5, track=2, score=0.9, error_m=12)]
    )
    assert get_offset(target.position) == pytest.approx((1, 0), abs=0.01)
    assert (target.position.error_m, target.best.score, target.sighting_count) == (pytest.approx(7.2), 0.9, 2)


def test_targets_in_one_frame_stay_separate():
    targets = merge_frames([create_target(0), create_target(2)], [create_target(2.3), create_target(0.3)])
    assert [get_offset(target.position)[0] for target in targets] == pytest.approx([0.15, 2.15], abs=0.01)


@pytest.mark.parametrize(
    "other", [create_target(1, label="car"), create_target(15), create_target(0, 30, error_m=200)]
)
def test_other_labels_and_distant_sightings_stay_separate(other):
    assert len(merge_frames([create_target(0)], [other])) == 2


def test_merging_works_across_grid_cells():
    offsets = np.random.default_rng(0).uniform(-500, 500, (200, 2))
    counts = {len(merge_frames([create_target(*offset)], [create_target(*offset + 6)])) for offset in offsets}
    assert counts == {1}


def test_a_moving_track_is_one_point_near_its_last_position():
    (target,) = merge_frames(*([create_target(0.3 * step, track=1)] for step in range(300)))
    assert get_offset(target.position)[0] == pytest.approx(90, abs=4)


@pytest.mark.parametrize(("noise", "max_distance_m"), [(None, 0.5), (PoseNoise(), 5)])
def test_overlapping_stills_give_one_point_per_target(noise, max_distance_m):
    flight = SurveyFlight(0, np.array([(10, 5), (40, 18), (45, -12), (75, 40), (100, 15)]), noise=noise)
    survey, geolocator = Survey(), Geolocator()
    for index in range(flight.frame_count):
        shot = flight.shot(index)
        targets = [Target(tuple(box), "person", 0.9) for box in shot.boxes.tolist()]
        survey.add_result(
            Result(shot.frame, geolocator.locate_targets(geolocator.create_view(shot.frame), targets))
        )
    merged = survey.rank_targets()
    assert len(merged) == 5 and min(target.sighting_count for target in merged) >= 3
    for coordinate in flight.coordinates:
        assert min(get_distance(target.position, coordinate) for target in merged) < max_distance_m
    assert (len(survey.paths), len(survey.paths[0]), len(survey.footprints)) == (
        1,
        20,
        pytest.approx(16, abs=5),
    )


def test_hovering_adds_no_path_or_coverage_and_a_jump_starts_a_new_path():
    survey, frame = Survey(), create_frame()
    for lat in (LAT, LAT, LAT + 1e-6, LAT + 0.1):
        survey.add_result(Result(replace(frame, pose=replace(frame.pose, lat=lat))))
    assert ([len(path) for path in survey.paths], len(survey.footprints)) == ([1, 1], 2)


def test_footprint_is_clipped_near_the_horizon():
    outlines = [
        Geolocator().create_view(create_frame(pitch=pitch)).compute_footprint() for pitch in (-10, 40)
    ]
    assert len(outlines[0]) == 4 and max(get_offset(corner)[0] for corner in outlines[0]) < 860
    assert outlines[1] == []


def test_neighbours_keep_their_identities_under_a_common_shift():
    targets = merge_frames([create_target(0), create_target(3)], [create_target(7), create_target(4)])
    assert [get_offset(target.position)[0] for target in targets] == pytest.approx([2, 5], abs=0.01)


def test_a_track_that_jumps_between_stills_is_two_targets():
    assert len(merge_frames([create_target(0, track=1)], [create_target(40, track=1)], still=True)) == 2
