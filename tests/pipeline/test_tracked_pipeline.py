"""The tracker behind the contrast finder, on generated images."""

import cv2
import numpy as np
import pytest

import irsight
from irsight.core.frame import Frame
from irsight.rules import Line, TargetFilter


def create_background(seed, shape=(128, 160)):
    return 5000 + 300 * cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), None, 8)


def render_image(background, seed, *centres):
    image = background + np.random.default_rng(seed).normal(0, 3, background.shape)
    for x, y in centres:
        image[y - 2 : y + 2, x - 2 : x + 2] += 200
    return image.astype(np.uint16)


def list_targets(result):
    return sorted((target.box, target.label, round(target.score, 6)) for target in result.targets)


def test_unrelated_arrays_give_the_untracked_targets_and_an_event_for_each():
    tracked, untracked = irsight.Pipeline.load("hotspot"), irsight.Pipeline.load("hotspot", track=False)
    for i in range(20):
        image = render_image(create_background(i), i, (80, 60), (20 + 6 * i, 100))
        result = tracked.process(image)
        assert list_targets(result) == list_targets(untracked.process(image))
        assert len(result.targets) >= 2
        started = {event.track for event in result.events if event.event == "start"}
        assert started == {target.track for target in result.targets}


def test_ids_last_through_a_pan_a_miss_and_a_calibration():
    pipeline, panorama, events = irsight.Pipeline.load("hotspot"), create_background(0, (128, 400)), []
    for i in range(70):
        left = 2 * i + 5 * (i % 3)
        centres = [] if i in (15, 16) else [(50 + 3 * i - left, 40), (120 + i - left, 90)]
        image = render_image(panorama[:, left : left + 160], i, *centres) + np.uint16(400 * (i >= 45))
        result = pipeline.process(Frame(image, i, i / 30, shutter=30 <= i < 45))
        events += [(event.event, event.track) for event in result.events]
        if i == 2:
            assert {event.box for event in result.events} == {target.box for target in result.targets}
            rows = {target.track: target.box[1] // 64 for target in result.targets}
        assert i < 2 or {target.track: target.box[1] // 64 for target in result.targets} == rows
    assert events == [("start", 1), ("start", 2)]


def write_sequence(directory, stride):
    directory.mkdir()
    for i in range(30):
        transient = [(20 + 4 * i, 100)] * (i % 10 == 9)
        cv2.imwrite(
            str(directory / f"{stride * i}.png"),
            render_image(create_background(0), 0, (40 + i, 60), *transient),
        )
    return directory


def test_frames_sampled_from_a_video_lose_no_targets(tmp_path):
    tracked, untracked = irsight.Pipeline.load("hotspot"), irsight.Pipeline.load("hotspot", track=False)
    frames = list(irsight.open(write_sequence(tmp_path / "frames", stride=5)))
    expected = [list_targets(untracked.process(frame)) for frame in frames]
    assert [list_targets(tracked.process(frame)) for frame in frames] == expected and sum(
        map(len, expected)
    ) == 33


def test_consecutively_numbered_frames_are_tracked_as_video(tmp_path):
    pipeline = irsight.Pipeline.load("hotspot")
    results = [
        pipeline.process(frame) for frame in irsight.open(write_sequence(tmp_path / "frames", stride=1))
    ]
    assert [[target.track for target in result.targets] for result in results[7:]] == [[1]] * 23


def test_rules_filter_targets_and_raise_events_for_python_callers():
    rules = [TargetFilter(ignore=[(0, 80, 160, 48)]), Line("gate", (80, 0, 80, 128))]
    pipeline, events = irsight.Pipeline.load("hotspot", rules=rules), []
    for i in range(40):
        events += pipeline.process(
            Frame(render_image(create_background(0), i, (40 + 2 * i, 40), (30, 100)), i, i / 30)
        ).events
    summary = [(event.event, event.rule, event.direction) for event in events + pipeline.finish()]
    assert summary == [("start", None, None), ("cross", "gate", "right"), ("end", None, None)]
    assert pipeline.filtered_count == 38


@pytest.mark.parametrize("options", [{"budget_ms": 0}, {"min_score": 2}, {"threads": 0}, {"scale": 0}])
def test_an_invalid_argument_is_named(options):
    with pytest.raises(irsight.InputError, match=f"{next(iter(options))} must be"):
        irsight.Pipeline.load("hotspot", **options)
