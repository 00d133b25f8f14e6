import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight_export.review.detections import DetectedFrame
from irsight_export.review.groups import group_detections
from irsight_export.review.marks import MarkStore
from irsight_export.review.server import ReviewServer


@pytest.fixture
def create_frames():
    """Takes each frame's targets as (x, y, label, score), and draws a warm 8x16 blob in each box."""

    def create(frames):
        for index, targets in enumerate(frames):
            image = np.random.default_rng(index).integers(40, 50, (240, 320), np.uint8)
            for x, y, _, _ in targets:
                image[y : y + 16, x : x + 8] += 150
            targets = [Target((x, y, 8, 16), label, score) for x, y, label, score in targets]
            yield DetectedFrame(Frame(image, index, source="clips/yard.mp4"), image, targets)

    return create


@pytest.fixture
def groups(create_frames):
    """Five groups of three chips, by increasing score."""
    targets = [(20 + 50 * index, 100, "person", 0.5 + index / 10) for index in range(5)]
    return sorted(group_detections(create_frames([targets] * 3))[0], key=lambda group: group.score)


@pytest.fixture
def server(groups, tmp_path):
    server = ReviewServer(0, groups, MarkStore(tmp_path, groups, ("person", "<b>vehicle")))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def count_chips(tmp_path):
    """Returns the number of files in each class directory."""
    return lambda: {path.name: len(list(path.iterdir())) for path in tmp_path.glob("[!.]*")}
