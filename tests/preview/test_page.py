import threading
from contextlib import ExitStack

import pytest
import tomllib
from playwright.sync_api import expect

from irsight.app.config import RunConfig
from irsight.app.config.cameras import build_camera_configs
from irsight.app.config.file import read_config_file
from irsight.outputs.preview.server import MAX_VIEWERS
from tests.support.browser import LAPTOP, PHONE, open_page, save_screenshot, send_request


@pytest.fixture
def stop_frames(preview, create_result):
    """Writes frames to the preview until it is called."""
    stop_requested, result = threading.Event(), create_result(1)

    def write_frames():
        while not stop_requested.wait(0.1):
            preview.write(result)

    preview.write(create_result(0, "cross"))
    thread = threading.Thread(target=write_frames)
    thread.start()
    yield stop_requested.set
    stop_requested.set()
    thread.join()


def get_screen_position(page, x, y):
    bounds = page.locator("#picture").bounding_box()
    return bounds["x"] + x * bounds["width"] / 160, bounds["y"] + y * bounds["height"] / 120


def read_colour(page, x, y):
    return page.locator("#picture").evaluate(
        "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]",
        [x / 160, y / 120],
    )[:3]


def wait_until_live(page):
    expect(page.locator("#state")).to_have_text("live")


def test_laptop_shows_result_rules_events_and_keeps_the_palette(browser, preview, stop_frames):
    with open_page(browser, preview.server.url) as page:
        wait_until_live(page)
        for expected in ("<b>fox</b>", "34.0 °C", "300.0 °C", "fog", "median 1.50 ms", "cross gate right"):
            expect(page.locator("aside")).to_contain_text(expected)
        expect(page.locator("#events img")).to_have_js_property("naturalWidth", 40)
        assert read_colour(page, 80, 90) == [255, 228, 92] and read_colour(page, 40, 110) == [92, 214, 255]
        page.mouse.move(*get_screen_position(page, 95.5, 30.5))
        expect(page.locator("#pointer")).to_have_text("34.0 °C at x 95, y 30")
        save_screenshot(page, "preview-laptop")

        assert max(read_colour(page, 2, 5)) < 40
        page.select_option("#palette", "black hot")
        page.reload()
        wait_until_live(page)
        assert min(read_colour(page, 2, 5)) > 215


def test_phone_layout_is_stable_and_touch_reads_a_pixel(browser, preview, stop_frames):
    with open_page(browser, preview.server.url, PHONE) as page:
        wait_until_live(page)
        page.touchscreen.tap(*get_screen_position(page, 135.5, 90.5))
        expect(page.locator("#pointer")).to_have_text("300.0 °C at x 135, y 90")
        assert page.evaluate("document.getElementById('picture').getContext('2d').font").startswith("14px")
        save_screenshot(page, "preview-phone")
        bounds = page.locator("#picture").bounding_box()
        stop_frames()
        expect(page.locator("#state")).to_have_text("no frames")
        assert page.locator("#picture").bounding_box() == bounds


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["mouse", "touch"])
def test_sketch_gives_a_valid_configuration(browser, preview, stop_frames, device, tmp_path):
    with open_page(browser, preview.server.url, device) as page:

        def add_points(tool, *points):
            page.click(f"[data-tool={tool}]")
            if device is LAPTOP and len(points) == 2:
                for point, press_or_release in zip(points, (page.mouse.down, page.mouse.up), strict=True):
                    page.mouse.move(*get_screen_position(page, *point))
                    press_or_release()
            else:
                for point in points:
                    (page.touchscreen.tap if device is PHONE else page.mouse.click)(
                        *get_screen_position(page, *point)
                    )

        wait_until_live(page)
        add_points("zone", (20, 20), (60, 20), (40, 45), (20, 20))
        add_points("line", (10, 10), (150, 10))
        page.click("#undo")
        add_points("line", (100, 60), (150, 50))
        add_points("ignore", (150, 40), (110, 20))
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        text = page.input_value("#toml")
        save_screenshot(page, f"sketch-{device['viewport']['width']}")
    assert tomllib.loads(text) == {
        "ignore": [[120, 70, 30, 40], [110, 20, 40, 20]],
        "zone": [{"name": "zone-1", "points": [[20, 20], [60, 20], [40, 45]]}],
        "line": [{"name": "line-1", "points": [[100, 60], [150, 50]]}],
    }
    (tmp_path / "sketch.toml").write_text(text)
    (config,) = build_camera_configs(RunConfig, read_config_file(tmp_path / "sketch.toml", RunConfig))
    assert len(config.rules.create_rules()) == 3


def test_page_reconnects_after_a_silent_link_loss(browser, preview, stop_frames, monkeypatch):
    link_restored = threading.Event()
    with open_page(browser, "about:blank") as page:
        page.clock.install()
        page.goto(preview.server.url)
        wait_until_live(page)
        # The connection stays open, but carries nothing more: its thread blocks, while later ones do not.
        is_blocked, wait = threading.Event(), preview.server.message_changed.wait

        def block_first_connection(timeout):
            if is_blocked.is_set():
                return wait(timeout)
            is_blocked.set()
            while not link_restored.is_set():
                wait(0.1)

        monkeypatch.setattr(preview.server.message_changed, "wait", block_first_connection)
        assert is_blocked.wait(60)
        expect(page.locator("#state")).to_have_text("no frames")
        with page.expect_request("**/stream"):
            page.clock.fast_forward(6000)
        wait_until_live(page)
        link_restored.set()


def test_viewer_beyond_the_limit_sees_why_and_connects_later(browser, preview, stop_frames):
    with ExitStack() as other_viewers:
        for _ in range(MAX_VIEWERS):
            other_viewers.enter_context(send_request(preview.server, "/stream"))
        with open_page(browser, preview.server.url, PHONE) as page:
            expect(page.locator("#notice")).to_contain_text("limit of 8 viewers")
            save_screenshot(page, "preview-full")
            other_viewers.close()
            wait_until_live(page)
            expect(page.locator("#notice")).to_be_hidden()
