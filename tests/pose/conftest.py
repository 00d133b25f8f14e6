from dataclasses import replace

import numpy as np
import pytest

from irsight.core.frame import Frame
from irsight.pose import PoseOptions, PoseProvider

FRAME = Frame(np.zeros((512, 640), np.uint16), source="video.mp4")


@pytest.fixture
def read_poses():
    """Return a function that gives the poses in a log, at frame times or for given frames."""

    def read(path, frames=(0,), **options):
        frames = [frame if isinstance(frame, Frame) else replace(FRAME, time=frame) for frame in frames]
        return [frame.pose for frame in PoseProvider(PoseOptions(path, **options)).attach(iter(frames))]

    return read
