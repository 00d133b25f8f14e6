"""Motion evidence on a simulated fixed camera, behind a finder that proposes scripted boxes."""

from dataclasses import replace

import numpy as np
import pytest

from irsight import Pipeline
from irsight.finders.base import FinderOutput
from irsight.finders.candidates import Candidates
from irsight.model import Model
from irsight.simulator.ground_camera import GroundCamera, Walker
from irsight.tracking.motion_evidence import MotionWeights

STATIC_BOX = (250, 40, 16, 40)


class ScriptedFinder:
    def __init__(self):
        self.rows, self.changed_cells = [], []

    def create_detector(self, height, width, context):
        return self

    def detect(self, request):
        self.changed_cells.append(request.changed_cells)
        rows = np.float32(self.rows).reshape(-1, 5)
        return FinderOutput(Candidates(rows[:, :4].copy(), rows[:, 4].copy()))


def run_camera(camera, frame_count, get_rows, pan_speed=0):
    finder = ScriptedFinder()
    pipeline, results = Pipeline(Model(finder=finder, motion=MotionWeights())), []
    for index in range(frame_count):
        shot = camera.shot(index)
        finder.rows = get_rows(index, shot.boxes)
        results.append(
            pipeline.process(replace(shot.frame, image=np.roll(shot.frame.image, pan_speed * index, 1)))
        )
    return results, finder.changed_cells


@pytest.mark.parametrize("disturbance", [{}, {"gain_changes": {50: 1.6}}, {"shutter_frames": [50]}])
def test_a_weak_person_is_reported_even_standing_still_and_weak_static_clutter_is_not(disturbance):
    camera = GroundCamera(
        0, [Walker(((30, 20, 200), (60, 120, 200), (400, 120, 200)), 56)], fps=10, **disturbance
    )
    results, _ = run_camera(
        camera, 200, lambda i, boxes: [(*STATIC_BOX, 0.2)] * (i > 30) + [(*b, -0.4) for b in boxes]
    )
    assert {target.track for result in results for target in result.targets} == {1}
    assert all(len(result.targets) == 1 and result.targets[0].box[0] < 150 for result in results[40:])


@pytest.mark.parametrize(("first_index", "log_odds"), [(0, 0.2), (30, 1.0)])
def test_a_tracked_or_confident_target_that_never_moves_is_kept(first_index, log_odds):
    results, _ = run_camera(
        GroundCamera(0, fps=10), 100, lambda i, _: [(*STATIC_BOX, log_odds)] * (i >= first_index)
    )
    assert [len(result.targets) for result in results[40:]] == [1] * 60


def test_only_the_cells_around_a_walker_change():
    camera = GroundCamera(0, [Walker(((20, 20, 200), (60, 160, 200)), 48)], fps=10)
    _, changed_cells = run_camera(camera, 61, lambda index, boxes: [])
    assert changed_cells[0] is None and not changed_cells[19].any()
    assert changed_cells[60][11, 10] and changed_cells[60].mean() < 0.1


def test_a_moving_camera_has_no_background_model():
    _, changed_cells = run_camera(GroundCamera(0, fps=10), 60, lambda index, boxes: [], pan_speed=2)
    assert all(cells is None for cells in changed_cells) and len(changed_cells) == 60
