import re
from pathlib import Path

import pytest

from irsight.app.config import RunConfig
from irsight.cli import create_command_parser
from irsight.commands.options import load_config, load_configs
from irsight.core.errors import InputError
from irsight.rules import Line, TargetFilter, Zone
from tests.support.runs import run_lines, write_raw_clip

CAMERAS = """
model = "sky"
events = "events.jsonl"
video = "out/video.mp4"
map = ["a.kml", "a.gpx"]
snapshots = "snapshots"
preview = true
line = "all=0,0,9,9"

[[camera]]
name = "gate"
source = "/dev/video0"
model = "ground"

[[camera.zone]]
name = "path"
points = [[0, 0], [9, 0], [9, 9]]

[[camera]]
name = "yard"
source = 2
snapshots = false
"""


def parse_arguments(directory, text, *argv):
    (directory / "a.toml").write_bytes(text.encode())
    return create_command_parser("run").parse_args([*argv, "--config", str(directory / "a.toml")])


def load_text(directory, text, *argv):
    return load_config(RunConfig, parse_arguments(directory, text, *argv))


def test_flags_override_the_file_and_repeated_options_accumulate(tmp_path):
    text = """\ufeffsource = "/dev/video0"\r
Min_Size = 4
model = "sky"
threads = 4
moving = true
preview = true
record = "~/clips"
ignore = [[0, 0, 10, 20.5], "1,2,3,4"]
"""
    config = load_text(tmp_path, text, "--model", "sea", "--threads", "1", "--ignore", "5,6,7,8")
    assert (config.source.source, config.pipeline.model, config.pipeline.threads) == ("/dev/video0", "sea", 1)
    assert (config.outputs.preview, config.recording.record) == ("8642", Path.home() / "clips")
    regions = ((0, 0, 10, 20.5), (1, 2, 3, 4), (5, 6, 7, 8))
    assert config.rules.create_rules() == (TargetFilter(min_size=4, moving=True, ignore=regions),)


def test_an_empty_file_gives_the_defaults(tmp_path):
    assert load_text(tmp_path, "") == RunConfig() and RunConfig().rules.create_rules() == ()


@pytest.mark.parametrize(
    ("text", "argv", "expected"),
    [
        ("", [], None),
        ("invert = true", [], True),
        ("no-invert = true", [], False),
        ("no-invert = false", [], None),
        ("invert = true", ["--no-invert"], False),
    ],
)
def test_invert_has_three_states(tmp_path, text, argv, expected):
    assert load_text(tmp_path, text, *argv).source.invert is expected


@pytest.mark.parametrize(
    "text",
    [
        'zone = "yard=0,0,9,0,9,9"',
        'zone = ["yard = 0, 0, 9, 0, 9, 9"]',
        '[[zone]]\nname = "yard"\npoints = [[0, 0], [9, 0], [9, 9.0]]',
        '[zone]\nname = "yard"\npoints = [0, 0, 9, 0, 9, 9]',
        '[zone.yard]\npoints = "0,0,9,0,9,9"',
    ],
)
def test_every_spelling_of_a_zone_equals_the_flag(tmp_path, text):
    expected = (Zone("yard", ((0, 0), (9, 0), (9, 9))),)
    assert load_text(tmp_path, text).rules.zone == expected
    assert load_text(tmp_path, "", "--zone", "yard=0,0,9,0,9,9").rules.zone == expected


def test_a_rule_table_takes_every_condition(tmp_path):
    text = """classes = ["person", "vehicle"]
[[line]]
name = "gate"
points = [[5, 0], [5, 9]]
classes = "person"
direction = "left"
dwell = 1
cooldown = 30
hours = "22:00-06:00"
min-c = 25
max_c = 40.5
"""
    conditions = {"direction": "left", "dwell": 1, "cooldown": 30, "hours": "22:00-06:00"}
    assert load_text(tmp_path, text).rules.create_rules() == (
        TargetFilter(classes=("person", "vehicle")),
        Line("gate", ((5, 0), (5, 9)), classes=("person",), min_c=25, max_c=40.5, **conditions),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min-sise = 4", "did you mean 'min-size'"),
        ("budget = 4", "did you mean 'budget-ms'"),
        ("[run]\nmodel = 'sky'", "no [section]"),
        ("moving = 'no'", "true or false"),
        ("min-score = 50", "from 0 to 1"),
        ("ignore = [1, 2, 3]", "X,Y,WIDTH,HEIGHT"),
        ("format = 'y17'", "one of"),
        ("model = ['a', 'b']", "expected M"),
        ("min-c = 1\nmin_c = 2", "the same option"),
        ("model = sky", "not valid TOML"),
        ("[[zones]]\nname = 'a'", "did you mean 'zone'"),
        ("[[zone]]\nname = 'a'", "missing required field points"),
        ("[[zone]]\nname = 'a'\npoints = [1, 2, 3, 4]", "3 or more points"),
        ("[[line]]\nname = 'a'\npoints = [1, 2, 3]", "points[1]"),
        ("[[line]]\nname = 'a'\npoints = [1, 2, 3, 4]\ncooldwn = 1", "did you mean 'cooldown'"),
        ("[[line]]\nname = 'a'\npoints = [1, 2, 3, 4]\ndwell = '5s'", "dwell"),
        ("[[line]]\nname = 'a'\npoints = [1, 2, 3, 4]\nmqtt = 'hub'", "above the first table"),
        ("[[camera]]\nsource = 0", "needs a name"),
        ("[[camera]]\nname = '../a'", "needs a name"),
        ("[[camera]]\nname = 'a'\n[[camera]]\nname = 'A'", "two cameras"),
        ("[[camera]]\nname = 'a'\nframes = 0", "camera 'a': frames"),
        ("[[cameras]]\nname = 'a'", "did you mean 'camera'"),
    ],
)
def test_an_invalid_file_names_the_key_and_the_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=f"a.toml: .*{re.escape(message)}"):
        load_text(tmp_path, text)


def test_cameras_inherit_shared_keys_with_their_own_paths_and_ports(tmp_path):
    gate, yard = load_configs(RunConfig, parse_arguments(tmp_path, CAMERAS, "--frames", "5"))
    assert (gate.camera, gate.source.source, gate.pipeline.model) == ("gate", "/dev/video0", "ground")
    assert (yard.camera, yard.source.source, yard.pipeline.model) == ("yard", "2", "sky")
    assert [[rule.name for rule in each.rules.regions] for each in (gate, yard)] == [["path", "all"], ["all"]]
    assert gate.outputs.events == yard.outputs.events == Path("events.jsonl")
    assert (gate.outputs.video, yard.outputs.video) == (
        Path("out/video-gate.mp4"),
        Path("out/video-yard.mp4"),
    )
    assert gate.outputs.map == (Path("a-gate.kml"), Path("a-gate.gpx"))
    assert (gate.outputs.snapshots, yard.outputs.snapshots) == (Path("snapshots/gate"), None)
    assert (gate.outputs.preview, yard.outputs.preview) == ("8642", "8643")
    assert gate.pipeline.frames == yard.pipeline.frames == 5


def test_one_camera_can_be_selected(tmp_path):
    assert load_text(tmp_path, CAMERAS, "--camera", "yard").outputs.preview == "8643"
    for argv, message in (([], "--camera NAME"), (["--camera", "gat"], "'gate'"), (["a.mp4"], "own source")):
        with pytest.raises(InputError, match=message):
            load_text(tmp_path, CAMERAS, *argv)


def test_a_file_alone_describes_a_run(tmp_path):
    text = f"source = '{write_raw_clip(tmp_path)[0]}'\nformat = 'Y16'\nsize = '80x60'\nframes = 9\n"
    (tmp_path / "a.toml").write_text(text + "ignore = [50, 34, 20, 20]")
    lines = run_lines(tmp_path, "--config", tmp_path / "a.toml")
    assert len(lines) == 9 and [each["box"][1] < 20 for each in lines[-1]["targets"]] == [True]
