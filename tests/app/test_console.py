import logging

import pytest

from irsight.app.console import ConsoleFormatter, sanitise_message
from tests.support.runs import run_cli


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("fox\x1b]0;title\x07\r\x9b2J é", "fox?]0;title???2J é"),
        ("two\nlines", "two\nlines"),
        ("rtsp://me:secret@cam/a?password=secret: timed out", "rtsp://cam/a: timed out"),
        ("cannot open 'http://cam/video?user=a&pwd=secret.'", "cannot open 'http://cam/video.'"),
        ("expected mqtt://[USER:PASSWORD@]HOST", "expected mqtt://[USER:PASSWORD@]HOST"),
        ("give `size`, `allow_colour=True` or `pace=FPS`", "give --size, --allow-colour or --pace FPS"),
        ("give `invert=False` or `repair=False`", "give --no-invert or --no-repair"),
        ("a `file` name.png", "a `file` name.png"),
    ],
)
def test_sanitise_message(message, expected):
    assert sanitise_message(message) == expected


def test_log_arguments_are_sanitised():
    record = logging.makeLogRecord({"msg": "found %s", "args": ("\x1b[2Jfox",)})
    assert ConsoleFormatter().format(record) == "irsight: found ?[2Jfox"


def test_errors_are_sanitised_and_stay_on_one_line(tmp_path, capsys):
    assert run_cli("run", tmp_path / "a\x1b[2J\nb.png") == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "a?[2J b.png" in message
