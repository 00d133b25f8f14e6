import csv
import json
from itertools import pairwise

import cv2
import numpy as np
import pytest

from irsight import cli
from tests.support.browser import LAPTOP, PHONE, open_page, save_screenshot


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The name of a directory of 12 frames, which is both a spreadsheet formula and an HTML tag."""
    monkeypatch.chdir(tmp_path)
    directory = tmp_path / "=1+<b>"
    directory.mkdir()
    for index in range(12):
        image = np.random.default_rng(index).integers(8000, 8010, (60, 80), np.uint16)
        image[20:25, 30 + index : 35 + index] += 500
        cv2.imwrite(str(directory / f"{index}.png"), image)
    return directory.name


def run_profile(capsys, *arguments, expected_code=0):
    assert cli.main(["profile", *arguments, "--json"]) == expected_code
    return json.loads(capsys.readouterr().out)


def test_json_csv_and_report_agree(source, tmp_path, capsys):
    options = ["--csv", "a.csv", "--report", "a.html", "--board", "pi5", "--budget-ms", "60000"]
    summary = run_profile(capsys, source, *options)
    assert (summary["frames"], summary["frame"], summary["failures"]) == (12, "80x60 uint16", [])
    assert {"grey", "finder", "tracker"} <= set(summary["stages"])
    assert summary["start_up_s"] > 0 and summary["peak_memory_mb"] > 10
    assert "not a measurement" in summary["estimate"]["note"]

    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["warm_up"] for row in rows] == ["1"] * 5 + ["0"] * 7
    assert max(float(row["latency_ms"]) for row in rows[5:]) == summary["latency_ms"]["max"]
    assert rows[0]["source"] == "'=1+<b>/0.png"
    page = (tmp_path / "a.html").read_text()
    assert "=1+&lt;b&gt;" in page and page.count("data:image/jpeg") == 4 and 'class="good"' not in page

    (tmp_path / "a.json").write_text(json.dumps(summary))
    assert cli.main(["profile", source, "--compare", "a.json", "--tolerance", "1e9", *options[:4]]) == 0
    assert "Against the earlier profile" in capsys.readouterr().out


def test_trace_nests_each_frames_stages(source, tmp_path, capsys):
    summary = run_profile(capsys, source, "--trace", "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and event["tid"] == 1]
    frames = [event for event in slices if event["name"] == "frame"]
    assert [frame["args"]["frame"] for frame in frames] == list(range(12))
    assert {event["name"] for event in slices} >= {"frame", *summary["stages"]}
    assert all(first["ts"] + first["dur"] <= second["ts"] for first, second in pairwise(frames))
    for event in slices:
        if event["name"] == "frame":
            frame = event
        assert 0 <= frame["ts"] <= event["ts"] and event["ts"] + event["dur"] <= frame["ts"] + frame["dur"]


def test_missed_budget_fails_and_reports_its_cost(capsys, caplog):
    summary = run_profile(capsys, "--frames", "20", "--budget-ms", "0.001", expected_code=1)
    assert "misses the budget of 0.001 ms" in caplog.text
    assert summary["verdict"]["status"] == "does not fit"
    assert summary["budget_cost"]["frames"] == 20 and summary["budget_cost"]["targets"] > 0


def test_configuration_selects_the_pipeline_but_opens_no_output(source, tmp_path, capsys):
    (tmp_path / "run.toml").write_text(
        f'events = "events.jsonl"\nframes = 8\n[[camera]]\nname = "a"\nsource = "absent"\n'
        f'[[camera]]\nname = "b"\nsource = "{source}"\nmodel = "sea"\n'
    )
    summary = run_profile(capsys, "--config", "run.toml", "--camera", "b")
    assert (summary["model"], summary["frames"]) == ("sea", 8)
    assert not (tmp_path / "events.jsonl").exists()


def test_single_image_can_be_profiled(source, capsys):
    assert (
        cli.main(["profile", f"{source}/0.png", "--report", "a.html", "--csv", "a.csv", "--trace", "a.json"])
        == 0
    )
    assert "1 frame, too few for a 99th percentile" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "name"), [("--report", "a.html"), ("--csv", "a.csv"), ("--trace", "a.json")]
)
def test_file_of_another_kind_is_not_replaced(source, tmp_path, flag, name):
    (tmp_path / name).write_text("frame,time,utc\n")
    assert cli.main(["profile", source, flag, name]) == 2
    assert (tmp_path / name).read_text() == "frame,time,utc\n"


def test_report_starts_with_the_verdict_and_fits_the_screen(browser, tmp_path, capsys):
    summary = run_profile(
        capsys, "--frames", "110", "--board", "pi-zero2", "--report", str(tmp_path / "a.html")
    )
    for name, device in (("laptop", LAPTOP), ("phone", PHONE)):
        with open_page(browser, (tmp_path / "a.html").as_uri(), device) as page:
            assert page.locator("p").first.inner_text() == summary["verdict"]["text"]
            save_screenshot(page, f"profile-{name}")
