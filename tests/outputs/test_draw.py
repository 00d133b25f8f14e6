import cv2
import numpy as np
import pytest

from irsight.media.provenance import has_provenance_tag
from irsight.outputs.best_frame import BestFrameWriter
from irsight.outputs.draw import annotate, get_label_colour
from irsight.rules import Line, Zone
from tests.support.runs import (
    create_result,
    create_target,
)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_box_surrounds_its_target_at_every_depth(dtype):
    image = np.full((60, 80), 20, dtype)
    image[5:11, 30:36] = 200
    image = annotate(create_result(0, [create_target(30, label="f\udcffx")], image=image))
    assert image.shape[1:] == (640, 3)
    assert tuple(image[64, 30 * 8 - 1]) == tuple(image[64, 36 * 8]) == get_label_colour("f\udcffx")
    assert image[64, 33 * 8].min() > 190


def test_non_finite_frames_can_be_drawn():
    assert annotate(create_result(image=np.full((24, 32), np.nan, np.float32))).dtype == np.uint8


def test_zones_and_lines_are_drawn_at_the_zoom_of_the_frame():
    regions = [Zone("yard", ((10, 10), (40, 10), (40, 40))), Line("gate", ((80, 0), (80, 60)))]
    image = annotate(create_result(image=np.zeros((60, 80), np.uint8)), regions=regions).astype(int)
    blueness = image[..., 0] - image[..., 2]
    assert min(blueness[200, 320], blueness[200, 200], blueness[300, 639]) > 100 and not image[150, 280].any()


def test_the_best_frame_has_the_highest_total_score(tmp_path):
    results = [
        create_result(index, [create_target(8 * x) for x in range(count)])
        for index, count in enumerate([1, 3, 2])
    ]
    writer = BestFrameWriter(tmp_path / "a.png")
    for each in results:
        writer.write(each)
    writer.close()
    assert np.array_equal(cv2.imread(str(tmp_path / "a.png")), annotate(results[1]))


@pytest.mark.parametrize("name", ["a.png", "a.JPG"])
def test_an_image_has_a_provenance_tag_and_decodes(tmp_path, capfd, name):
    writer = BestFrameWriter(tmp_path / name)
    writer.write(create_result())
    writer.close()
    assert has_provenance_tag(tmp_path / name) and cv2.imread(str(tmp_path / name)).shape == (502, 640, 3)
    assert capfd.readouterr().err == ""
