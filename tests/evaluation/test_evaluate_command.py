import json
import re

import cv2
import numpy as np
import pytest

from irsight.finders.contrast import ContrastFinder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from tests.support.runs import run_cli

CLASS_NAME = "<b>deer & co"


def render_squares(seed, *centres):
    y, x = np.mgrid[:96, :128]
    image = np.random.default_rng(seed).normal(5000, 4, x.shape)
    for centre_x, centre_y in centres:
        image += 200 * ((abs(x + 0.5 - centre_x) < 3) & (abs(y + 0.5 - centre_y) < 3))
    return image.astype(np.uint16)


@pytest.fixture
def stills(tmp_path):
    """Eight labelled squares. Frame 0 also has an unlabelled one, and frames 6 and 7 a label without one."""
    directory = tmp_path / "stills"
    directory.mkdir()
    (directory / "classes.txt").write_text(f"{CLASS_NAME}\nfox\n")
    for index in range(8):
        x = 20 + 10 * index
        cv2.imwrite(
            str(directory / f"{index}.png"), render_squares(index, (x, 30), *[(60, 70)] * (index == 0))
        )
        labels = f"0 {x / 128} {30 / 96} {6 / 128} {6 / 96}\n" + "1 .2 .8 .1 .1\n" * (index > 5)
        (directory / f"{index}.txt").write_text(labels)
    return directory


@pytest.fixture
def clip(tmp_path):
    """Two labelled tracks over 20 frames."""
    (tmp_path / "clip/img1").mkdir(parents=True)
    for n in range(1, 21):
        cv2.imwrite(
            str(tmp_path / f"clip/img1/{n:06}.png"), render_squares(n, (20 + 2 * n, 30), (110 - n, 70))
        )
    rows = [f"{n},1,{18 + 2 * n},28,6,6,1,1,1\n{n},2,{108 - n},68,6,6,1,1,1\n" for n in range(1, 21)]
    (tmp_path / "clip/gt.txt").write_text("".join(rows))
    return tmp_path / "clip"


@pytest.fixture
def run_evaluate(capsys):
    def run_command(data, *arguments, model="hotspot"):
        assert run_cli("evaluate", data, *(("--model", model) if model else ()), *arguments, "--json") == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def test_model_with_other_classes_is_scored_on_any_target(stills, run_evaluate):
    figures = run_evaluate(stills)
    assert (figures["frames"], figures["targets"], figures["tracked"]) == (8, 10, False)
    assert figures["detection_rate"] == figures["reported"]["detection_rate"] == 0.8
    assert figures["reported"]["false_alarms_per_frame"] == 1 / 8
    assert list(figures["ap50"]) == ["any target"] and 0.7 < figures["map50"] <= 81 / 101


def test_report_has_a_gallery_for_each_kind_of_error(stills, run_evaluate, tmp_path):
    (stills / "1.txt").write_text(f"1 {30 / 128} {30 / 96} {6 / 128} {6 / 96}")
    (stills / "2.txt").write_text(f"0 {40 / 128} {30 / 96} .2 .2")
    Model(finder=ContrastFinder(), decision=ScoreFusion((CLASS_NAME.upper(),))).save(tmp_path / "m.irs")
    figures = run_evaluate(stills, "--report", tmp_path / "r.html", model=tmp_path / "m.irs")
    assert figures["ap50"]["fox"] == 0 and "has no class fox" in figures["notes"][0]
    page = (tmp_path / "r.html").read_text()
    sections = re.findall(r"<h2>([^<]*) \(\d+\)</h2>(.*?)</section>", page)
    assert {title: re.findall(r'(\d)\.png"', content) for title, content in sections} == {
        "Missed": ["6", "7"],
        "Misclassified": ["1"],
        "Loosely boxed": ["2"],
        "False alarms: &lt;b&gt;deer &amp; co": ["0"],
    }
    assert CLASS_NAME not in page and "http://" not in page and "<script" not in page


def test_suggested_threshold_gives_the_stated_rates(stills, run_evaluate, capsys):
    cv2.imwrite(
        str(stills / "0.png"), render_squares(0, (20, 30)) // 2 + render_squares(1, (20, 30), (60, 70)) // 12
    )
    assert run_cli("evaluate", stills, "--model", "hotspot", "--false-alarms", 0) == 0
    threshold, percent = re.search(
        r"use --min-score ([\d.]+), which finds ([\d.]+)%", capsys.readouterr().out
    ).groups()
    reported = run_evaluate(stills, "--min-score", threshold)["reported"]
    assert (reported["false_alarms_per_frame"], reported["detection_rate"]) == (0, float(percent) / 100)


def test_ignored_region_excludes_its_detections_and_labels(stills, run_evaluate, tmp_path):
    figures = run_evaluate(stills, "--ignore", "0,60,128,36")
    assert (figures["targets"], figures["detection_rate"]) == (8, 1)
    assert figures["reported"]["false_alarms_per_frame"] == 0
    assert "The filters exclude 2 labels from scoring." in figures["notes"]
    (tmp_path / "site.toml").write_text(
        'source = "/dev/video0"\nmodel = "hotspot"\nignore = [[0, 60, 128, 36]]'
    )
    assert (
        run_evaluate(stills, "--config", tmp_path / "site.toml", model=None)["reported"]
        == figures["reported"]
    )


def test_invert_applies_to_black_hot_images(stills, run_evaluate):
    for path in stills.glob("*.png"):
        cv2.imwrite(
            str(path), (5255 - cv2.imread(str(path), cv2.IMREAD_UNCHANGED)).clip(0, 255).astype(np.uint8)
        )
    assert run_evaluate(stills, "--invert")["reported"]["detection_rate"] == 0.8
    assert run_evaluate(stills, "--no-invert")["reported"]["detection_rate"] == 0


def test_clips_are_tracked_and_raise_events(clip, run_evaluate, capsys):
    figures = run_evaluate(clip, "--line", "gate=40,0,40,50")
    assert figures["reported"]["detection_rate"] == 0.9  # Confirmation takes two frames.
    assert figures["tracking"]["idf1"] == pytest.approx(2 * 36 / 76)
    assert (figures["tracking"]["id_switches"], figures["tracking"]["tracks_found"]) == (0, 2)
    assert figures["events"] == [{"rule": "gate", "event": "cross", "count": 1}]
    assert run_evaluate(clip, "--ignore", "0,60,128,36")["tracking"]["idf1"] == pytest.approx(2 * 18 / 38)
    figures = run_evaluate(clip, "--no-track")
    assert (figures["detection_rate"], figures["tracking"]) == (1, None)
    assert run_cli("evaluate", clip, "--model", "hotspot") == 0
    assert re.search(r"IDF1 +0.947", capsys.readouterr().out)


def test_budget_is_compared_with_an_unlimited_run(stills, run_evaluate, tmp_path):
    budget = run_evaluate(stills, "--budget-ms", 1e6, "--report", tmp_path / "r.html")["budget"]
    assert (budget["within_budget"], budget["degraded"], budget["map50_kept"]) == (1, 0, 1)
    assert "Cost of the budget" in (tmp_path / "r.html").read_text()
    assert (
        run_evaluate(stills, "--budget-ms", 1e-6, "--report", tmp_path / "r.html")["budget"]["within_budget"]
        == 0
    )


def test_frames_without_targets_give_only_false_alarms(stills, run_evaluate, tmp_path):
    for index in range(8):
        (stills / f"{index}.txt").write_text("")
    figures = run_evaluate(stills, "--report", tmp_path / "r.html")
    assert (figures["map50"], figures["detection_rate"]) == (None, None)
    assert figures["reported"]["false_alarms_per_frame"] == 9 / 8


def test_control_characters_never_reach_the_terminal(stills, tmp_path, capsys):
    Model(finder=ContrastFinder(), decision=ScoreFusion(("\x1b[2Jdeer",))).save(tmp_path / "\x1b[1m.irs")
    (stills / "\x1b]0;title\x07.txt").write_text("0 .5 .5 .1 .1")
    assert run_cli("evaluate", stills, "--model", tmp_path / "\x1b[1m.irs") == 0
    output = "".join(capsys.readouterr())
    assert "[2Jdeer" in output and output.replace("\n", "").isprintable()


def test_classifier_is_selected_by_its_classes(run_evaluate, tmp_path, capsys):
    from irsight_export.training.classifier.train import train_classifier

    noise = np.random.default_rng(0).integers(0, 256, (40, 24, 24), np.uint8)
    chips = IntensityNormaliser().apply_each(
        np.array([*noise[:20], *(cv2.blur(chip, (5, 5)) for chip in noise[20:])])
    )
    labels = np.arange(40) // 20
    options = {"features": "ltp", "head": "chi2-nn", "select": 0, "grey": IntensityNormaliser()}
    scene, recogniser = (
        train_classifier(chips, labels, np.arange(40), names, **options)
        for names in (("waves", "fog"), ("rough", "smooth"))
    )
    Model(scene=scene, recogniser=recogniser).save(tmp_path / "m.irs")
    for kind, names in (("scenes", ("Waves", "fog")), ("chips", ("rough", "smooth"))):
        for index, chip in enumerate(chips):
            directory = tmp_path / kind / names[labels[index] or index == 0]
            directory.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(directory / f"{index}.png"), chip)
        figures = run_evaluate(tmp_path / kind, "--report", tmp_path / "r.html", model=tmp_path / "m.irs")
        assert (figures["kind"], figures["accuracy"]) == (kind, 39 / 40)
        assert figures["confusion"] == [[19, 0], [1, 20]]
        assert (tmp_path / "r.html").read_text().count("<img") == 1
    assert run_cli("evaluate", tmp_path / "chips", "--model", tmp_path / "m.irs") == 0
    assert re.search(r"accuracy +97.5%", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stills", "--report", "stills/0.txt"], "would destroy"),
        (["stills", "--report", "absent/r.html"], "does not exist"),
        (["stills", "--false-alarms", "-1"], "at least 0"),
        (["stills", "--scale", "100"], "scale must be"),
        (["stills/0.png"], "give the data set's directory"),
        (["clip/img1"], "found no images with"),
    ],
)
def test_invalid_usage_gives_one_line(arguments, message, stills, clip, monkeypatch, capsys):
    monkeypatch.chdir(stills.parent)
    assert run_cli("evaluate", *arguments, "--model", "hotspot") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
