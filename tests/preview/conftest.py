from contextlib import closing

import numpy as np
import pytest

from irsight.core.events import Event
from irsight.core.frame import Frame, Radiometry
from irsight.core.result import Result, Scene, Target
from irsight.outputs.preview import Preview
from irsight.rules import Line, TargetFilter, Zone

RULES = (
    Zone("<i>yard</i>", ((10, 50), (70, 50), (70, 110), (10, 110))),
    Line("gate", ((80, 10), (80, 110)), direction="right"),
    TargetFilter(ignore=((120, 70, 30, 40),)),
)


@pytest.fixture
def preview():
    with closing(Preview("0", live=True, rules=RULES)) as output:
        yield output


@pytest.fixture
def create_result():
    """160x120 frames in centikelvin: a gradient from 20 to 22 C, a 34 C target and a 300 C stove."""

    def create(index=0, event=None, radiometric=True):
        image = np.tile(np.linspace(29315, 29515, 160).astype(np.uint16), (120, 1))
        image[20:40, 90:100], image[75:105, 125:145] = 30715, 57315
        radiometry = Radiometry(0.01, -273.15) if radiometric else None
        frame = Frame(image, index, index / 10, "rtsp://camera/" + "long-name-" * 20, radiometry=radiometry)
        target = Target((90.0, 20.0, 10.0, 20.0), "<b>fox</b>", 0.9, 1, 34.0)
        rule = {"rule": "gate", "direction": "right"} if event == "cross" else {}
        events = [Event(event, 1, target.label, target.box, 0.9, **rule)] if event else []
        return Result(frame, [target], Scene("fog", 0.9), events, latency_ms=1.5, max_c=300.0)

    return create
