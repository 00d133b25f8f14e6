import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.examples.ros_stubs import MODULES, Image
from tests.support.runs import RADIATOR_CENTRE, render_room


@pytest.fixture
def node(monkeypatch):
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/ros2_node.py"))["DetectorNode"]()


def create_message(image, encoding, milliseconds=0):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=1000, nanosec=milliseconds * 1_000_000))
    padded = np.pad(image, ((0, 0), (0, 3)))
    return Image(
        header, *image.shape, encoding, image.dtype.byteorder == ">", padded.strides[0], padded.tobytes()
    )


@pytest.mark.parametrize(("encoding", "dtype"), [("mono16", "<u2"), ("mono16", ">u2"), ("mono8", "u1")])
@pytest.mark.parametrize("interval_ms", [40, 0])
def test_images_give_tracked_detections(encoding, dtype, interval_ms, node):
    for index, image in enumerate(render_room(6)):
        pixels = (image - 29000) // 15 if encoding == "mono8" else image
        message = create_message(pixels.astype(dtype), encoding, index * interval_ms)
        node.receive_image(message)
    assert len(node.published) == 6 and node.published[-1].header is message.header
    walker, radiator = sorted(node.published[-1].detections, key=lambda each: each.bbox.center.position.x)
    centre = radiator.bbox.center.position
    assert (centre.x - 0.5, centre.y - 0.5) == pytest.approx(RADIATOR_CENTRE, abs=1)
    assert radiator.results[0].hypothesis.class_id == "hotspot" and {walker.id, radiator.id} == {"1", "2"}


def test_invalid_images_are_logged_and_skipped(node):
    truncated = create_message(render_room(1)[0], "mono16")
    truncated.data = truncated.data[:100]
    node.receive_image(truncated)
    node.receive_image(create_message(np.zeros((60, 80), np.uint8), "rgb8"))
    assert (node.published, len(node.errors)) == ([], 2)
