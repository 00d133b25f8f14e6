"""Browser pages at laptop and phone sizes."""

import json
import os
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {
    "viewport": {"width": 360, "height": 740},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}


@contextmanager
def open_page(browser, url, device=LAPTOP):
    """Yield a page, and fail if it raised a script error or is wider than the screen at the end."""
    errors = []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
    assert not errors


def save_screenshot(page, name):
    """Save the page for inspection, if IRSIGHT_SCREENSHOTS names a directory."""
    if directory := os.environ.get("IRSIGHT_SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"{name}.png"), full_page=True)


@contextmanager
def send_request(server, path, body=None, headers=None):
    """Yield the response to a GET request or, with a `body`, to a POST request of it as JSON."""
    with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers or {})
        with connection.getresponse() as response:
            yield response
