import cv2
import numpy as np
import pytest

import irsight
from irsight.native import kernels
from tests.reference import overlay as reference

RANDOM = np.random.default_rng(0)
GROUND = (70 + cv2.GaussianBlur(RANDOM.normal(0, 120, (240, 700)), (0, 0), 4)).astype(np.float32)
PERSON = np.zeros((240, 320), np.float32)
PERSON[100:130, 20:30] = 130


def render_video(speed, foreground, noise=1.5, frame_count=40):
    """Return a scene that moves by `speed` pixels per frame, behind a fixed `foreground`."""
    frames = [GROUND[:, round(index * speed) :][:, :320] + foreground for index in range(frame_count)]
    return (
        (frames + np.random.default_rng(1).normal(0, noise, (frame_count, 240, 320)))
        .clip(0, 255)
        .astype(np.uint8)
    )


def draw_text(frames):
    for frame in frames:
        cv2.putText(frame, "REC 4X", (230, 228), 0, 0.6, 255, 2)
    return frames


def open_frames(tmp_path, frames, **options):
    frames.tofile(tmp_path / "a.raw")
    return list(irsight.open(tmp_path / "a.raw", format="y8", size="320x240", **options))


@pytest.mark.parametrize("speed", [0.5, 3, 8])
def test_text_over_a_moving_scene_is_masked_and_has_no_targets(tmp_path, speed):
    frames = open_frames(tmp_path, draw_text(render_video(speed, 0)))
    ((x, y, width, height),) = frames[15].overlays
    assert 205 <= x <= 232 and 190 <= y <= 214 and x + width >= 290 and y + height >= 228
    pipeline = irsight.Pipeline.load("hotspot")
    boxes = [target.box for frame in frames[15:] for target in pipeline.process(frame).targets]
    assert not [box for box in boxes if box[0] > 225 and box[1] > 205]


def test_masking_can_be_disabled(tmp_path):
    assert not open_frames(tmp_path, draw_text(render_video(3, 0)), mask_overlays=False)[-1].overlays


@pytest.mark.parametrize("noise", [0, 2, 15])
def test_a_stationary_person_before_a_fixed_camera_is_not_masked(tmp_path, noise):
    frames = open_frames(tmp_path, render_video(0, PERSON, noise))
    assert [frame.overlays for frame in frames] == [()] * 40


def test_a_stationary_person_is_not_masked_when_half_of_the_scene_moves(tmp_path):
    video = render_video(0, PERSON)
    video[:, :, 160:] = render_video(3, 0)[:, :, 160:]
    assert [frame.overlays for frame in open_frames(tmp_path, video)] == [()] * 40


def test_a_stationary_person_is_not_masked_behind_a_crowd_that_fills_the_frame(tmp_path):
    video = render_video(0, PERSON)
    for rows, speed in ((slice(0, 80), 2), (slice(80, 160), 4), (slice(160, 240), 6)):
        video[:, rows, 40:] = render_video(speed, 0)[:, rows, 40:]
    assert [frame.overlays for frame in open_frames(tmp_path, video)] == [()] * 40


def test_a_target_that_the_camera_follows_is_not_masked(tmp_path):
    frames = open_frames(tmp_path, render_video(3, np.roll(PERSON, 130, axis=1)))
    assert [frame.overlays for frame in frames] == [()] * 40


def test_kernels_match_reference():
    first, second = draw_text(render_video(3, PERSON, frame_count=2))
    costs = np.empty((7, 7), np.int64)
    kernels.compare_shifted_patch(first, second, 3, 278, 20, 39, costs)
    assert costs == pytest.approx(reference.compare_shifted_patch(first, second, 3, 278, 20, 39, 3))
    blocks = np.ones((30, 40), np.uint8)
    kernels.find_static_blocks(first, second, 8, blocks)
    assert blocks.any() and np.array_equal(blocks, reference.find_static_blocks(first, second, 8))
