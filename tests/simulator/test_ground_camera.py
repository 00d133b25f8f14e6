import numpy as np
import pytest

from irsight.simulator.ground_camera import SHUTTER_FRAME_COUNT, GroundCamera, Walker

SIZE = (160, 120)
WALKER = Walker(((2, 20, 100), (22, 140, 100), (30, 140, 100)), height_px=40)


def test_walker_follows_the_waypoints_and_is_absent_outside_them():
    camera = GroundCamera(0, [WALKER], size=SIZE)
    for index, expected_x in ((2, 20), (12, 80), (26, 140)):
        x, y, width, height = camera.shot(index).boxes[0]
        assert (x + width / 2, y + height, height) == pytest.approx((expected_x, 100, 40), abs=4)
    assert len(camera.shot(1).boxes) == len(camera.shot(31).boxes) == 0


def test_box_contains_the_hottest_pixel_at_body_temperature():
    shot = GroundCamera(1, [WALKER], size=SIZE).shot(12)
    x, y, width, height = shot.boxes[0].astype(int)
    hottest = shot.frame.image[y : y + height, x : x + width].max()
    assert hottest == shot.frame.image.max()
    assert 24 < shot.frame.radiometry.celsius(hottest) < 36


def test_occluded_walker_has_no_box():
    camera = GroundCamera(0, [WALKER], size=SIZE, occluders=[(60, 40, 40, 70)])
    assert [len(camera.shot(index).boxes) for index in (4, 12, 20)] == [1, 0, 1]


def test_shutter_freezes_the_image_and_then_steps_it():
    frames = list(GroundCamera(0, size=SIZE, shutter_frames=[3]).generate_frames(4 + SHUTTER_FRAME_COUNT))
    assert [frame.index for frame in frames if frame.shutter] == list(range(3, 3 + SHUTTER_FRAME_COUNT))
    assert np.array_equal(frames[2].image, frames[-2].image)
    assert frames[-1].image.mean() - frames[2].image.mean() == pytest.approx(60, abs=2)


def test_gain_change_scales_the_contrast():
    camera = GroundCamera(0, size=SIZE, gain_changes={5: 2.0})
    assert camera.shot(5).frame.image.std() / camera.shot(4).frame.image.std() == pytest.approx(2, rel=0.05)
