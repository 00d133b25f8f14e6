import json
from pathlib import Path

import pytest

from irsight.core.errors import InputError
from irsight.outputs.event_output import EventDelivery
from irsight.outputs.webhook import WebhookPoster
from tests.outputs.servers import reserve_closed_port, run_http_server
from tests.support.runs import create_event, create_result, run_lines, wait_until, write_raw_clip


def post_events(url, event_count, wait=lambda: None):
    poster = WebhookPoster(url, EventDelivery(live=True), retry_delays_s=(0, 0))
    poster.write(create_result(events=[create_event(track) for track in range(event_count)]))
    wait()
    poster.close()
    return poster


def list_tracks(requests):
    return [json.loads(body)["track"] for *_, body in requests]


def test_a_run_posts_each_event_after_its_snapshot_exists(tmp_path):
    with run_http_server(lambda body: 204 if Path(json.loads(body)["snapshot"]).exists() else 404) as server:
        url, requests = server
        url = url.replace("//", "//me:p%40ss@") + "/hook é?key=1"
        options = "--webhook", url, "--snapshots", tmp_path / "s", "--line", "gate=30,0,30,60"
        run_lines(tmp_path, *write_raw_clip(tmp_path), *options)
    assert [json.loads(body)["event"] for *_, body in requests] == ["start", "start", "cross", "end", "end"]
    path, headers, body = requests[2]
    assert (json.loads(body)["rule"], json.loads(body)["direction"]) == ("gate", "right")
    assert (path, headers["Content-Type"]) == ("/hook%20%C3%A9?key=1", "application/json")
    assert headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_transient_errors_are_retried_in_order():
    statuses = iter([503, 429, 200, 200])
    with run_http_server(lambda _: next(statuses)) as (url, requests):
        assert not post_events(url, 2).failed
    assert list_tracks(requests) == [0, 0, 0, 1]


@pytest.mark.parametrize("status", [302, 404])
def test_permanent_errors_are_not_retried(status, caplog):
    with run_http_server(lambda _: status) as (url, requests):
        assert post_events(f"{url}/secret", 2).failed
    assert list_tracks(requests) == [0, 1]
    assert (
        f"status {status}" in caplog.text and "lost 2 events" in caplog.text and "secret" not in caplog.text
    )


def test_retries_are_bounded_and_delivery_resumes(caplog):
    with run_http_server(lambda body: 200 if json.loads(body)["track"] == 2 else 500) as (url, requests):
        post_events(url, 3, lambda: wait_until(lambda: len(requests) == 5))
    assert list_tracks(requests) == [0, 0, 0, 1, 2] and "lost 2 events" in caplog.text


def test_an_unreachable_server_loses_every_event(caplog):
    with reserve_closed_port() as port:
        assert post_events(f"http://127.0.0.1:{port}/", 50).failed
    assert "lost 50 events" in caplog.text


@pytest.mark.parametrize("url", ["hub/secret", "ftp://hub/secret", "http://hub:secret/", "http:///secret"])
def test_an_invalid_url_is_rejected_without_its_path(url):
    with pytest.raises(InputError) as error:
        WebhookPoster(url, EventDelivery())
    assert "secret" not in str(error.value)
