"""The scheduler on a fake clock, with stages of known cost."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

from irsight import Frame, InputError, Pipeline
from irsight.finders.candidates import Candidates
from irsight.finders.tiling import TiledDetector
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight.pipeline import recognition_stage

TILE_MS, CHIP_MS, SCENE_MS, FPS = 0.5, 0.1, 2.0, 30
IMAGE = np.zeros((200, 300), np.uint8)
TILES, CHIPS = [("tile", i) for i in range(4)], [("chip", i) for i in range(40)]


class FakeStages:
    """A clock, advanced by a finder of 4 tiles and 40 candidates, a recogniser and a scene classifier."""

    tile_count = 4

    def __init__(self, monkeypatch):
        self.now, self.frame_index, self.calls = 100.0, 0, []
        monkeypatch.setattr(recognition_stage, "classify_boxes", self.classify_boxes)
        scene = SimpleNamespace(classes=("calm", "fog"), predict_image=self.predict_scene)
        recogniser = SimpleNamespace(classes=("boat", "background"))
        fusion = ScoreFusion.from_dict(ScoreFusion(("boat",)).to_dict() | {"meanings": np.int32([0, -1])})
        self.model = Model(scene=scene, finder=self, recogniser=recogniser, decision=fusion)

    def record_call(self, step, milliseconds):
        self.calls.append((step, self.frame_index / FPS))
        self.now += milliseconds / 1000

    def create_detector(self, height, width, context):
        return TiledDetector(self, context)

    def begin(self, pyramid):
        pass

    def scan(self, tile):
        self.record_call(("tile", tile), TILE_MS)
        return 40 * (tile == 3)

    def finish(self):
        boxes = np.array([(25 * (i % 10), 40 * (i // 10), 9, 9) for i in range(40)], np.float32)
        return Candidates(boxes, np.linspace(5, 1, 40, dtype=np.float32)), 0

    def classify_boxes(self, classifier, crop_settings, pyramid, boxes):
        for x, y, _, _ in boxes:
            self.record_call(("chip", int(x / 25 + y / 4)), CHIP_MS)
        return np.tile(np.float32([0.99, 0.01]), (len(boxes), 1))

    def predict_scene(self, image):
        self.record_call("scene", SCENE_MS)
        return np.float32([0.9, 0.1]), 1.0

    def create_pipeline(self, **options):
        return Pipeline(self.model, clock=lambda: self.now, **options)

    def run_frames(self, seconds, **options):
        pipeline = self.create_pipeline(**options)
        pipeline.warm_up(IMAGE)
        self.calls, results, start_time = [], [], self.now
        for self.frame_index in range(seconds * FPS):
            self.now = start_time + self.frame_index / FPS
            results.append(
                pipeline.process(Frame(IMAGE, self.frame_index, self.frame_index / FPS, arrival=self.now))
            )
        return results

    def get_max_interval(self, step, seconds):
        return np.diff([0, *(time for name, time in self.calls if name == step), seconds]).max()


@pytest.fixture
def stages(monkeypatch):
    return FakeStages(monkeypatch)


def test_without_a_budget_nothing_is_deferred(stages):
    results = stages.run_frames(1, track=False)
    assert not any(result.degraded or result.unexamined for result in results)
    assert all(result.latency_ms >= 4 * TILE_MS + 40 * CHIP_MS - 1e-6 for result in results)


@pytest.mark.parametrize("budget_ms", [4.0, 5.0, 6.0])
def test_the_budget_is_met_and_nothing_starves(stages, budget_ms):
    results = stages.run_frames(5, track=False, budget_ms=budget_ms)
    assert max(result.latency_ms for result in results) <= budget_ms
    assert all(result.degraded and result.unexamined for result in results)
    for step in ["scene", *TILES, *CHIPS]:
        assert stages.get_max_interval(step, 5) <= 1, step


def test_the_best_candidates_are_classified_first_and_the_rest_are_counted(stages):
    result = stages.run_frames(1, track=False, budget_ms=4.0)[3]
    chips = [step for step, time in stages.calls if time == 3 / FPS and step in CHIPS]
    assert chips == CHIPS[: len(chips)] and len(chips) + result.unexamined == 40
    assert len(result.targets) == 40  # the rest keep the finder's score


def test_under_an_impossible_budget_every_stage_still_runs(stages):
    stages.run_frames(5, track=False, budget_ms=0.01)
    for step in ["scene", *TILES, CHIPS[0]]:
        assert stages.get_max_interval(step, 5) <= 1, step


def test_the_tile_with_the_targets_is_not_deferred(stages):
    results = stages.run_frames(2, track=False, budget_ms=2.0)
    steps = [step for step, time in stages.calls if time >= 1]
    assert steps.count(TILES[3]) > 0.8 * FPS > 3 * steps.count(TILES[2]) > 0
    assert all(result.degraded for result in results)


def test_garbage_collection_is_disabled_only_during_a_frame(stages, monkeypatch):
    states = []
    monkeypatch.setattr(stages, "begin", lambda pyramid: states.append(gc.isenabled()))
    pipeline = stages.create_pipeline(budget_ms=5)
    pipeline.process(IMAGE)
    with pytest.raises(InputError):
        pipeline.process(IMAGE[:2])
    assert states == [False] and gc.isenabled()


def test_converged_tracks_skip_the_recogniser(stages):
    results = stages.run_frames(3)
    assert sum(step in CHIPS for step, time in stages.calls if time >= 1) < 0.2 * 40 * 2 * FPS
    assert len({target.track for target in results[-1].targets}) == 40


def test_latency_is_measured_from_the_frames_arrival(stages):
    result = stages.create_pipeline(track=False).process(Frame(IMAGE, arrival=stages.now - 0.02))
    assert result.stage_ms["wait"] == pytest.approx(20)
    assert result.latency_ms == pytest.approx(sum(result.stage_ms.values())) and result.latency_ms > 26


@pytest.mark.parametrize(("fps", "expected_ms"), [(25, 40), (250, 12), (None, 1000 / 30)])
def test_a_fitted_budget_is_the_fewest_frame_periods_that_hold_a_full_pass(stages, fps, expected_ms):
    assert stages.create_pipeline().fit_budget(IMAGE, fps) == pytest.approx((expected_ms, 8))
