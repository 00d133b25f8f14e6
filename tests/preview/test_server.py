import base64
import json
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from irsight.core.errors import InputError
from irsight.outputs.preview import Preview
from irsight.outputs.preview.recent_events import MAX_EVENTS
from irsight.outputs.preview.server import MAX_VIEWERS
from tests.support.browser import send_request


def read_message(stream):
    return next(line for line in stream if line.startswith(b"data: "))[6:]


def fetch_json(preview, path):
    with send_request(preview.server, path) as response:
        return json.load(response)


@pytest.mark.parametrize(
    ("path", "body", "headers", "expected_status"),
    [
        ("/", None, {}, 200),
        ("/../server.py", None, {}, 404),
        ("/stream", None, {"Host": "other.test"}, 403),
        ("/rules", {"zone": 1}, {}, 501),
        ("/pixel?x=160&y=0", None, {}, 404),
        ("/pixel?x=-1&y=0", None, {}, 404),
        ("/pixel?x=a", None, {}, 404),
        ("/snapshot?id=1", None, {}, 404),
    ],
)
def test_server_is_read_only_and_on_loopback(preview, create_result, path, body, headers, expected_status):
    preview.write(create_result())
    assert preview.server.server_address[0] == "127.0.0.1"
    with send_request(preview.server, path, body, headers) as response:
        assert response.status == expected_status


def test_invalid_or_busy_address_is_rejected(preview):
    for address in ("70000", "here", str(preview.server.server_address[1])):
        with pytest.raises(InputError, match="PORT"):
            Preview(address, live=True)


def test_stream_carries_image_result_and_scale(preview, create_result):
    with send_request(preview.server, "/stream") as stream:
        preview.write(create_result(7))
        message = json.loads(read_message(stream))
    image = cv2.imdecode(np.frombuffer(base64.b64decode(message["picture"]), np.uint8), cv2.IMREAD_UNCHANGED)
    assert image.shape == (120, 160) and image[90, 135] > image[30, 95] > image[5, 155] > 100 > image[5, 5]
    assert message["result"]["frame"] == 7 and message["run"]["latency_us"] == [1500]
    assert message["run"]["celsius"][0] == 20


def test_stalled_viewer_does_not_block_others(preview):
    with send_request(preview.server, "/stream"), send_request(preview.server, "/stream") as stream:
        for number in range(20):
            preview.server.broadcast(b"%d " % number * 100_000)
            assert read_message(stream).split()[0] == b"%d" % number


def test_viewer_beyond_the_limit_gets_the_reason(preview):
    with ExitStack() as stack:
        responses = [
            stack.enter_context(send_request(preview.server, "/stream")) for _ in range(MAX_VIEWERS + 1)
        ]
        assert [response.status for response in responses] == [200] * MAX_VIEWERS + [503]
        assert b"limit of 8 viewers" in responses[-1].read()


def test_pixel_is_read_at_full_depth(preview, create_result):
    preview.write(create_result())
    assert fetch_json(preview, "/pixel?x=95&y=30") == {"value": 30715, "celsius": pytest.approx(34)}
    preview.write(create_result(radiometric=False))
    assert fetch_json(preview, "/pixel?x=95&y=30") == {"value": 30715, "celsius": None}


def test_track_starts_do_not_evict_rule_events(preview, create_result):
    for index, event in enumerate(["cross", "end", *["start"] * 3 * MAX_EVENTS]):
        preview.write(create_result(index, event))
    events = fetch_json(preview, "/events")
    assert [event["event"] for event in events] == ["start"] * MAX_EVENTS + ["cross"]
    with send_request(preview.server, f"/snapshot?id={events[-1]['id']}") as response:
        snapshot = cv2.imdecode(np.frombuffer(response.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    assert snapshot[20, 20] > 150 > snapshot[20, 2]
