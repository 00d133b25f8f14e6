import json

from irsight.core.pose import Pose, Position
from irsight.core.result import Scene
from irsight.outputs.serialisation import serialise_events, serialise_result
from tests.support.runs import (
    create_event,
    create_result,
    create_target,
)


def test_a_line_has_every_key_and_escapes_any_text():
    label = 'a"b\\\n\udcff%s é'
    result = create_result(
        17,
        [create_target(label=label, max_c=36.6), create_target(track=None, max_c=float("nan"))],
        [create_event()],
        utc=86400.9996,
    )
    result.scene, result.max_c, result.latency_ms = Scene("fog", 0.93), 40.0, 2.1
    line, box = serialise_result(result), [4, 5, 6, 6]
    assert line.isascii() and line.count("\n") == 1
    assert json.loads(line) == {
        "frame": 17,
        "source": "camera",
        "time": 1.7,
        "utc": "1970-01-02T00:00:01.000Z",
        "scene": {"label": "fog", "score": 0.93},
        "targets": [
            {"box": box, "label": label, "score": 0.9, "track": 1, "max_c": 36.6},
            {"box": box, "label": "fox", "score": 0.9, "track": None},
        ],
        "events": [{"event": "start", "track": 1, "label": "fox", "score": 0.9, "box": box}],
        "latency_ms": 2.1,
        "dropped": 0,
        "degraded": False,
        "unexamined": 0,
        "max_c": 40,
    }


def test_poses_positions_and_rules_are_serialised():
    position = Position(51.12345678, -1.5, 3.21)
    event = create_event(1, "cross", rule='g"', direction="left", snapshot="s/a.jpg", position=position)
    result = create_result(0, [create_target()], [event], pose=Pose(51.1, -1.4, 60.0, pitch=-90.0))
    result.targets[0].position = position
    line = json.loads(serialise_result(result, camera="north"))
    expected = {"lat": 51.1234568, "lon": -1.5, "error_m": 3.2}
    assert line["pose"] == {"lat": 51.1, "lon": -1.4, "height_m": 60, "pitch": -90}
    assert line["targets"][0]["position"] == expected and line["camera"] == "north"
    extras = {"rule": 'g"', "direction": "left", "snapshot": "s/a.jpg", "position": expected}
    assert line["events"][0].items() >= extras.items()
    assert json.loads(serialise_events(result, "north")[0]).items() >= (extras | {"camera": "north"}).items()
