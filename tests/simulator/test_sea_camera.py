from itertools import islice

import numpy as np
import pytest

from irsight.simulator import DEMO_FPS, SCENES, TARGETS, SeaCamera, generate_demo_frames
from irsight.simulator.weather import sample_weather


def test_frames_depend_only_on_seed_and_index():
    camera = SeaCamera(3)
    later, first = camera.shot(40), camera.shot(0)
    assert np.array_equal(SeaCamera(3).shot(0).frame.image, first.frame.image)
    assert not np.array_equal(later.frame.image, first.frame.image)
    assert not np.array_equal(SeaCamera(4).shot(0).frame.image, first.frame.image)
    assert (later.frame.index, later.frame.time) == (40, 40 / DEMO_FPS)


@pytest.mark.parametrize("size", [(32, 24), (160, 120), (333, 101)])
@pytest.mark.parametrize("scene", SCENES)
def test_temperatures_are_plausible_and_boxes_are_inside_the_frame(scene, size):
    for seed in range(4):
        shot = SeaCamera(seed, scene, size=size, targets=TARGETS, zoom=1 + seed).shot(100 * seed)
        image, boxes = shot.frame.image, shot.boxes
        assert (shot.scene, image.dtype, image.shape) == (scene, np.uint16, size[::-1])
        assert -30 < shot.frame.radiometry.celsius(np.median(image)) < 70
        assert np.all(boxes >= 0) and np.all(boxes[:, :2] + boxes[:, 2:] <= np.add(size, 1e-3))


def test_boxes_enclose_the_rendered_targets():
    for seed, label in enumerate(TARGETS):
        shot = SeaCamera(seed, "calm_sea", targets=[label]).shot(25)
        difference = (
            shot.frame.image.astype(int) - SeaCamera(seed, "calm_sea", targets=[]).shot(25).frame.image
        )
        rows, columns = np.nonzero(difference > 0.2 * difference.max())
        x, y, width, height = shot.boxes[0]
        extent = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert extent == pytest.approx((x, y, x + width, y + height), abs=2)
        assert TARGETS[shot.labels[0]] == label


def test_boats_move_smoothly_and_buoys_are_stationary():
    camera = SeaCamera(1, "sea_sky_line", targets=["boat", "buoy"])
    positions = np.array([camera.shot(index).boxes[:, 0] for index in range(0, 150, 5)])
    boat, buoy = np.ptp(positions, axis=0)
    assert boat > 15 > buoy
    assert np.abs(np.diff(positions, axis=0)).max() < 5


def test_mixed_conditions_follow_the_class_priority():
    rng = np.random.default_rng(0)
    samples = {scene: [sample_weather(rng, scene) for _ in range(60)] for scene in SCENES}
    assert all(weather.scene == scene for scene in SCENES for weather in samples[scene])
    assert any(weather.glitter for weather in samples["sea_sky_line"])
    for scene in ("sea_sky_line", "back_lighting"):
        assert {weather.slope > 0.1 for weather in samples[scene]} == {False, True}


def test_unknown_names_are_rejected():
    with pytest.raises(ValueError, match="calm_sea"):
        SeaCamera(0, "storm")
    with pytest.raises(ValueError, match="swimmer"):
        SeaCamera(0, targets=["whale"])


def test_demo_frames_do_not_share_memory():
    first, second = islice(generate_demo_frames(), 2)
    assert not np.shares_memory(first.image, second.image)
    assert (first.index, second.index) == (0, 1)


def test_looped_demo_repeats_with_a_cut_and_increasing_time():
    frames = list(islice(generate_demo_frames(loop=True), 152))
    assert [frame.index for frame in frames if frame.cut] == [150]
    assert frames[151].time == 151 / DEMO_FPS
    assert np.array_equal(frames[151].image, frames[1].image)
