import shutil
from dataclasses import replace

import numpy as np
import pytest

from irsight.outputs.survey_report import SurveyReportWriter, writer
from tests.outputs.test_maps import PRINTABLE_LABEL, create_results, write_results
from tests.support.runs import wait_until


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_page_works_offline_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    path, requests = tmp_path / "report.html", []
    write_results(SurveyReportWriter(path), create_results())
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page(
            viewport={"width": 360, "height": 700},
            offline=True,
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        expected = ["sky 3 · score 1.00", f"{PRINTABLE_LABEL} 1 · score 0.90", "car 2 · score 0.70"]
        assert page.locator("article h3").all_text_contents() == expected
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [128, 640] * 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator("svg a[href='#target-2']").click()
        page.locator("article:target button").click()
        assert wait_until(lambda: page.evaluate("navigator.clipboard.readText()")) == "46.500700, 7.999800"
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_frames_without_a_pose_or_finite_pixels_are_reported(tmp_path):
    image = np.full((60, 80), np.nan, np.float32)
    results = [
        replace(result, frame=replace(result.frame, image=image, pose=None)) for result in create_results()
    ]
    for result in results:
        for target in result.targets:
            target.position = None
    assert not write_results(SurveyReportWriter(tmp_path / "report.html"), results).failed
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("No position") == 4 and "No frame had a pose" in page


def test_only_the_best_targets_keep_their_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_FRAME_COUNT", 1)
    write_results(SurveyReportWriter(tmp_path / "report.html"), create_results())
    cards = (tmp_path / "report.html").read_text("utf-8").split("<article")[1:]
    assert [card.count("<img") for card in cards] == [2, 1, 1]
