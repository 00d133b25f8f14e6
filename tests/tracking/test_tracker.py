import cv2
import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.native.tracking_abi import PRIORITY_NORMAL, PRIORITY_OVERDUE, PRIORITY_SKIP
from irsight.rules.track_lifecycle import TrackLifecycle
from irsight.tracking import Tracker

FLAT = np.full((256, 320), 100, np.uint8)
BIRD, DRONE, CLUTTER = (0.9, 0.05), (0.05, 0.9), (0.02, 0.02)


def create_texture(seed, shape=(256, 320)):
    noise = np.random.default_rng(seed).normal(size=shape)
    return cv2.normalize(cv2.GaussianBlur(noise, None, 4), None, 20, 220, cv2.NORM_MINMAX).astype(np.uint8)


class TrackerDriver:
    """Feeds a tracker as the pipeline does. A candidate is (x, y, probabilities[, side])."""

    def __init__(self, fps=30, **frame_options):
        self.tracker, self.fps, self.options = Tracker(["bird", "drone"]), fps, frame_options
        self.index, self.events, self.classification_counts = 0, [], []
        self.lifecycle = TrackLifecycle()

    def create_frame(self, image=FLAT, **options):
        self.index += 1 + options.get("dropped", 0)
        return Frame(image, self.index, self.index / self.fps, **self.options | options)

    def step(self, *candidates, image=FLAT, finder=None, **options):
        rows = [(*candidate, 8)[:4] for candidate in candidates]
        boxes = np.float32([(x - s / 2, y - s / 2, s, s) for x, y, _, s in rows]).reshape(-1, 4)
        self.priorities, self.is_cut = self.tracker.associate(
            self.create_frame(image, **options), image, boxes
        )
        is_classified = self.priorities != PRIORITY_SKIP
        probabilities = np.float32([row[2] for row in rows]).reshape(-1, 2)
        # The finder alone has no classes, and a lower score.
        finder_only = 0.01 + 0.45 * probabilities.sum(axis=1, keepdims=True)
        probabilities[~is_classified] = finder or finder_only[~is_classified]
        targets, ended = self.tracker.update(probabilities, is_classified, 0.5)
        events = self.lifecycle.end_tracks(ended) + self.lifecycle.start_tracks(targets, 0)
        self.events += [(event.event, event.track) for event in events]
        self.classification_counts.append(is_classified.sum())
        return targets

    def get_ids(self, *candidates, **options):
        """Step, and return each candidate's track id."""
        positions = {
            tuple(np.round(np.add(t.box[:2], t.box[2] / 2), 2)): t.track
            for t in self.step(*candidates, **options)
        }
        return [positions.get(tuple(np.round(np.float64(c[:2]), 2))) for c in candidates]


def test_a_track_is_confirmed_before_it_is_reported_and_ends_after_a_second():
    driver = TrackerDriver()
    assert [len(driver.step((50 + i, 50, BIRD))) for i in range(5)] == [0, 0, 1, 1, 1]
    for _ in range(29):
        driver.step()
    assert driver.events == [("start", 1)]
    assert driver.step() + driver.step() + driver.step() == []
    assert driver.events == [("start", 1), ("end", 1)]
    assert driver.tracker.finish() == []


def test_transient_detections_are_never_reported():
    driver = TrackerDriver()
    for i in range(60):
        assert driver.step(*([(100, 100, BIRD)] if i % 10 < 2 else [])) == []
    assert driver.events == []


def test_finish_ends_open_tracks_and_ids_are_not_reused():
    driver = TrackerDriver()
    for _ in range(4):
        driver.step((50, 50, DRONE))
    (ended,) = driver.tracker.finish()
    assert (ended.track, ended.label, ended.box) == (1, "drone", (46, 46, 8, 8))
    assert [driver.get_ids((50, 50, DRONE)) for _ in range(3)] == [[None], [None], [2]]


@pytest.mark.parametrize("gap", [1, 5, 20])
def test_an_id_survives_missed_frames(gap):
    driver = TrackerDriver()
    ids = [driver.get_ids(*([] if 20 <= i < 20 + gap else [(20 + 4 * i, 50 + i, BIRD)])) for i in range(60)]
    assert {i[0] for i in ids[2:] if i} == {1}


def test_dropped_frames_advance_the_prediction():
    driver, ids = TrackerDriver(), []
    for i in range(16):
        dropped = 4 if i > 8 else 0
        x = 6 * (driver.index + dropped)
        ids.append(driver.get_ids((x + 10, 50, BIRD), (x + 40, 50, BIRD), dropped=dropped))
    assert ids[2:] == [[1, 2]] * 14


@pytest.mark.parametrize("speed", [10, 25, 45])
def test_fast_targets_are_tracked(speed):
    driver = TrackerDriver()
    assert [driver.get_ids((10 + speed * i, 50, BIRD, 4)) for i in range(7)][2:] == [[1]] * 5


@pytest.mark.parametrize("speed", [0.7, 2, 5])
@pytest.mark.parametrize("seed", range(4))
def test_ids_and_classes_survive_a_crossing_in_which_the_boxes_merge(speed, seed):
    driver, rng = TrackerDriver(), np.random.default_rng(seed)
    for i in range(-30, 31):
        (a, ay), (b, by) = np.array([(160 + speed * i, 100), (160 - speed * i, 102)]) + rng.normal(
            0, 0.4, (2, 2)
        )
        if abs(a - b) < 8:
            driver.step((160, 101, (0.5, 0.45), 8 + abs(a - b) / 2))
        else:
            targets = driver.step((a, ay, BIRD), (b, by, DRONE))
    assert [(t.track, t.label) for t in sorted(targets, key=lambda t: -t.box[0])] == [
        (1, "bird"),
        (2, "drone"),
    ]
    assert driver.events == [("start", 1), ("start", 2)]


@pytest.mark.parametrize(("textured", "count"), [(True, 1), (True, 12), (False, 4)])
def test_ids_survive_a_shaking_camera(textured, count):
    driver, rng, panorama = TrackerDriver(), np.random.default_rng(1), create_texture(0, (320, 400))
    positions = [(60 + 22 * (i % 4), 70 + 25 * (i // 4) + 7 * (i * i % 5)) for i in range(count)]
    for i in range(60):
        dx, dy = rng.integers(20, 44, 2) if i > 3 else (32, 32)
        image = panorama[dy : dy + 256, dx : dx + 320].copy() if textured else FLAT
        ids = driver.get_ids(*((x - dx + i, y - dy, BIRD, 6) for x, y in positions), image=image)
        assert i < 2 or ids == list(range(1, count + 1))


def test_a_target_keeps_its_id_while_the_camera_follows_it():
    driver, panorama = TrackerDriver(), create_texture(0, (256, 900))
    ids = [driver.get_ids((160, 100, BIRD), image=panorama[:, 9 * i : 9 * i + 320].copy()) for i in range(60)]
    assert ids[2:] == [[1]] * 58


def test_a_flickering_target_keeps_its_id_among_weak_candidates():
    driver, rng, reported = TrackerDriver(), np.random.default_rng(0), []
    for i in range(200):
        x, y = np.array([40 + i, 128 + 40 * np.sin(i / 20)]) + rng.normal(0, 1.5, 2)
        target = [(x, y, DRONE, rng.uniform(8, 14))] if rng.random() < 0.8 else []
        clutter = [(*rng.uniform(0, (320, 256)), CLUTTER, rng.uniform(3, 12)) for _ in range(60)]
        reported += driver.step(*target, *clutter)
    assert {target.track for target in reported} == {1}
    assert len(reported) > 190


@pytest.mark.parametrize(("second", "reported"), [(BIRD, [1]), (DRONE, [1, 2])])
def test_a_second_box_on_a_target_is_no_track_unless_it_is_of_another_class(second, reported):
    driver = TrackerDriver()
    for i in range(30):
        targets = driver.step((50 + i, 50, BIRD, 10), (51 + i, 50, second, 18))
    assert sorted(target.track for target in targets) == reported
    assert driver.events == [("start", track) for track in reported]


def test_a_small_target_inside_a_large_one_is_kept():
    driver = TrackerDriver()
    assert [len(driver.step((99, 99, BIRD, 80), (90, 90, BIRD, 6))) for _ in range(5)] == [0, 0, 2, 2, 2]


def test_class_evidence_is_accumulated():
    driver = TrackerDriver()
    predictions = [(0.6, 0.3), (0.6, 0.3), (0.3, 0.6)] * 5
    assert {t.label for prediction in predictions for t in driver.step((50, 50, prediction))} == {"bird"}


def test_converged_tracks_are_classified_only_every_second():
    driver = TrackerDriver()
    for _ in range(100):
        targets = driver.step((50, 50, BIRD), (200, 200, CLUTTER))
    assert [(t.label, round(t.score, 2)) for t in targets] == [("bird", 0.95)]
    assert driver.classification_counts[:4] == [2, 2, 1, 0]
    assert np.flatnonzero(driver.classification_counts[4:]).tolist() == [27, 28, 57, 58, 87, 88]


def test_a_rejected_track_that_becomes_a_target_is_reported_within_about_a_second():
    driver = TrackerDriver()
    reported = [
        bool(driver.step((50, 50, CLUTTER if i < 5 else DRONE), finder=(0.3, 0.3))) for i in range(60)
    ]
    assert 30 <= reported.index(True) <= 36
    assert all(reported[36:])


@pytest.mark.parametrize("prediction", [BIRD, CLUTTER])
def test_a_change_of_size_or_of_the_finders_score_triggers_a_classification(prediction):
    driver = TrackerDriver()
    for _ in range(8):
        driver.step((50, 50, prediction, 10), finder=(0.3, 0.3))
    assert driver.priorities.tolist() == [PRIORITY_SKIP]
    driver.step((50, 50, prediction, 10), finder=(0.5, 0.499))
    driver.step((50, 50, prediction, 10))
    assert driver.priorities.tolist() == [PRIORITY_NORMAL]
    driver.step((50, 50, prediction, 19))
    assert driver.priorities.tolist() == [PRIORITY_OVERDUE]


def test_a_track_fades_when_its_box_is_too_weak_to_be_classified():
    driver = TrackerDriver()
    for _ in range(10):
        driver.step((50, 50, BIRD))
    for _ in range(10):
        driver.tracker.associate(driver.create_frame(), FLAT, np.float32([[46, 46, 8, 8]]))
        targets, _ = driver.tracker.update(np.float32([CLUTTER]), np.zeros(1, bool), 0.5)
    assert targets == []


def test_tracks_survive_a_shutter_and_its_jump_raises_nothing():
    driver = TrackerDriver()
    for i in range(20):
        last = driver.step((20 + 2 * i, 50, BIRD), image=create_texture(0))
    for _ in range(45):
        driver.create_frame(shutter=True)
        assert driver.tracker.hold() == last
    for i in range(65, 90):
        artefacts = [(200, 200, DRONE), (250, 100, DRONE)] if i < 70 else []
        assert [
            t.track for t in driver.step((20 + 2 * i, 50, BIRD), *artefacts, image=create_texture(1))
        ] == [1]
    assert driver.events == [("start", 1)]


def test_a_cut_or_a_new_frame_size_ends_the_tracks():
    driver = TrackerDriver()
    for options in ({}, {"cut": True}, {"image": FLAT[:128]}):
        driver.step((50, 50, BIRD), **options)
        assert driver.is_cut
        for _ in range(3):
            driver.step((50, 50, BIRD), image=options.get("image", FLAT))
            assert not driver.is_cut
    assert driver.events == [("start", 1), ("end", 1), ("start", 2), ("end", 2), ("start", 3)]


def test_a_slide_show_saved_as_video_loses_no_targets_after_its_first():
    driver = TrackerDriver()
    reported = [
        driver.step((30 + 70 * (i % 4), 40 + 15 * i, BIRD), image=create_texture(i)) for i in range(12)
    ]
    assert [[target.track for target in targets] for targets in reported[1:]] == [[i] for i in range(1, 12)]


def test_unrelated_stills_share_no_track_even_where_their_targets_coincide():
    driver = TrackerDriver(still=True)
    for seed in range(12):
        targets = driver.step(
            (50, 50, [BIRD, DRONE][seed % 2]), (99, 99, CLUTTER), image=create_texture(seed)
        )
        assert [(t.label, t.track) for t in targets] == [(["bird", "drone"][seed % 2], seed + 1)]
        assert driver.is_cut
    assert [track for event, track in driver.events if event == "end"] == list(range(1, 12))


@pytest.mark.parametrize("options", [{"still": True}, {"fps": 0.5}])
def test_featureless_stills_and_time_lapses_lose_no_targets(options):
    driver, rng = TrackerDriver(**options), np.random.default_rng(0)
    driver.step()
    for _ in range(100):
        candidates = [(*rng.uniform(10, 240, 2), BIRD) for _ in range(rng.integers(3))]
        assert len(driver.step(*candidates)) == len(candidates)


def test_stills_that_continue_one_another_are_tracked_as_video():
    driver, image = TrackerDriver(still=True), create_texture(0)
    assert [driver.step((50 + i, 50, BIRD), image=image)[0].track for i in range(12)] == [1] * 12
    assert driver.priorities.tolist() == [PRIORITY_SKIP]
    assert len(driver.step((62, 50, BIRD), (200, 200, BIRD), image=image)) == 1
    assert [t.track for t in driver.step((63, 50, BIRD), image=create_texture(1))] == [2]


@pytest.mark.parametrize(("skips_frames", "reported"), [(False, 1), (True, 2)])
def test_stills_that_skip_frames_are_not_treated_as_video(skips_frames, reported):
    driver, image = TrackerDriver(still=True), create_texture(0)
    for i in range(20):
        transient = [(200, 200, BIRD)] if i == 19 else []
        targets = driver.step((50, 50, BIRD), *transient, image=image, skips_frames=skips_frames)
    assert [target.track for target in targets] == [1, 2][:reported]


def test_five_hundred_tracks_keep_their_ids():
    driver, rng = TrackerDriver(), np.random.default_rng(0)
    positions = np.array([(10 + 12 * (i % 25), 10 + 12 * (i // 25)) for i in range(500)])
    for i in range(10):
        moved = positions + 0.5 * i + rng.normal(0, 0.3, positions.shape)
        targets = driver.step(*((x, y, BIRD, 4) for x, y in moved))
    grid_indices = {t.track: np.round((np.array(t.box[:2]) + 2 - 14.5) / 12) @ (1, 25) for t in targets}
    assert grid_indices == {i + 1: i for i in range(500)}


def test_rows_must_match_the_boxes():
    tracker = Tracker(["bird"])
    tracker.associate(Frame(FLAT), FLAT, np.ones((2, 4), np.float32))
    with pytest.raises(ValueError, match="a row for each box"):
        tracker.update(np.ones((1, 1), np.float32), np.ones(1, bool), 0.5)
