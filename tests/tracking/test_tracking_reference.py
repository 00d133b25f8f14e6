import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight.core.frame import Frame
from irsight.native import kernels
from irsight.native import tracking_abi as abi
from irsight.tracking import Tracker
from tests.reference import tracking as reference

seeds = st.integers(0, 2**32 - 1)


def compute_signature(image):
    result = np.zeros((42, 320), np.int16)
    kernels.compute_frame_signature(
        image, np.empty(image.shape[1], np.uint16), np.empty(sum(image.shape), np.int32), result
    )
    return result


def compare_frames(before, after, still):
    """Return the shift and the image change that the tracker measures between two frames."""
    tracker = Tracker(["a"])
    for index, image in enumerate((before, after)):
        tracker.associate(Frame(image, index, index / 30, still=still), image, np.zeros((0, 4), np.float32))
    return tracker._state[[abi.SHIFT_X, abi.SHIFT_Y]], tracker._state[abi.IMAGE_CHANGE]


@pytest.mark.parametrize("shape", [(16, 16), (24, 32), (129, 164), (512, 641), (16, 8192), (8192, 17)])
def test_frame_signature(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    result = compute_signature(image)
    for axis in range(2):
        expected = reference.compute_profile(image, axis)
        np.testing.assert_array_equal(result[axis, : len(expected)], expected)
    expected = reference.compute_thumbnail(image)
    np.testing.assert_array_equal(result[2:][: len(expected), : expected.shape[1]], expected)


@given(seeds, st.integers(-20, 20), st.integers(-20, 20))
def test_a_known_shift_is_recovered_through_stripes(seed, dx, dy):
    rng = np.random.default_rng(seed)
    panorama = 128 + 400 * cv2.GaussianBlur(rng.normal(size=(320, 384)), None, 3)
    stripes = rng.normal(0, 1, 320)
    views = [panorama[32 - y :, 32 - x :][:256, :320] + stripes for x, y in ((0, 0), (dx, dy))]
    shift, _ = compare_frames(*(view.clip(0, 255).astype(np.uint8) for view in views), still=False)
    assert np.abs(shift - (dx, dy)).max() <= 1


@pytest.mark.parametrize("noise", [0, 30, 120])
def test_image_change(noise):
    rng = np.random.default_rng(noise)
    before = rng.integers(0, 136, (15, 20), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    after = before + rng.integers(0, noise + 1, before.shape, np.uint8)
    shift, change = compare_frames(before, after, still=True)
    assert (int(1000 * change), shift.tolist()) == (reference.compute_change(before, after), [0, 0])


@given(seeds)
def test_greedy_assignment(seed):
    rng = np.random.default_rng(seed)
    tracks, boxes = rng.integers(1, 12, 2)
    shortlists, pairs = np.tile([np.inf, -1], (tracks, 4, 1)), []
    for track in range(tracks):
        box_indices = rng.permutation(boxes)[: rng.integers(5)]
        for k, (cost, box) in enumerate(zip(np.sort(rng.random(len(box_indices))), box_indices, strict=True)):
            shortlists[track, k] = cost, box
            pairs.append((cost, track, box))
    owners = np.full(boxes, -1, np.int32)
    kernels.assign_greedily(shortlists, owners)
    expected = reference.assign_greedily(pairs)
    assert {track: box for box, track in enumerate(owners) if track >= 0} == expected
    assert shortlists[:, 0, 1].tolist() == [expected.get(track, -1) for track in range(tracks)]


@given(seeds)
def test_a_missed_target_is_reported_at_the_kalman_prediction(seed):
    rng, tracker, image = np.random.default_rng(seed), Tracker(["a"]), np.zeros((256, 320), np.uint8)
    centres = 128 + np.arange(15)[:, None] * rng.uniform(-4, 4, 2) + rng.normal(0, 1, (15, 2))
    for i in range(16):
        boxes = np.float32([(*centre - 5, 10, 10) for centre in centres[i : i + 1]]).reshape(-1, 4)
        tracker.associate(Frame(image, i, i / 30), image, boxes)
        targets, _ = tracker.update(np.full((len(boxes), 1), 0.9, np.float32), np.ones(len(boxes), bool), 0.5)
    assert np.add(targets[0].box[:2], 5) == pytest.approx(
        reference.predict_centre(centres, 10, 576), abs=1e-3
    )


@given(seeds)
def test_any_input_gives_targets_in_the_frame_and_ends_each_track_once(seed):
    rng, tracker = np.random.default_rng(seed), Tracker(["a", "b", "c"])
    shape, still, open_ids, time = rng.choice([16, 60, 333], 2), rng.random() < 0.3, set(), 0.0
    ended_ids = set()
    positions = rng.random((300, 4))
    images = rng.integers(0, 256, (2, *shape), np.uint8)
    for i in range(40):
        time += rng.choice([0, 0.03, 0.03, 0.03, 0.03, 0.5, 20])
        image = images[int(rng.random() < 0.1)]
        frame = Frame(image, i, time, still=still, cut=rng.random() < 0.03, dropped=rng.integers(2))
        if rng.random() < 0.1:
            assert {target.track for target in tracker.hold()} <= open_ids
            continue
        visible = positions[rng.random(300) < rng.choice([0, 0.02, 0.9])]
        boxes = np.float32(visible * np.tile(shape[::-1], 2) * (0.8, 0.8, 0.2, 0.2))
        is_classified = tracker.associate(frame, image, boxes)[0] > rng.integers(2)
        targets, ended = tracker.update(
            np.float32(rng.dirichlet([0.3] * 4, len(boxes))[:, :3]), is_classified, 0.5
        )
        ids, ids_ended_now = [target.track for target in targets], {target.track for target in ended}
        assert len(set(ids)) == len(ids) and ids_ended_now <= open_ids
        open_ids, ended_ids = (open_ids | set(ids)) - ids_ended_now, ended_ids | ids_ended_now
        assert not open_ids & ended_ids
        for x, y, width, height in (item.box for item in targets + ended):
            assert x >= 0 and y >= 0 and x + width <= shape[1] + 1e-3 and y + height <= shape[0] + 1e-3
        assert [t.score for t in targets] == sorted(
            (min(max(t.score, 0.5), 1) for t in targets), reverse=True
        )
    assert {target.track for target in tracker.finish()} == open_ids
