import subprocess
import sys

import cv2
import numpy as np
import pytest

from irsight.cli import main
from tests.support.runs import run_lines, write_raw_clip


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&-"])
def test_a_closed_standard_stream_is_no_error(tmp_path, redirection):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((32, 32), np.uint8))
    command = ["sh", "-c", f'"$0" -m irsight run a.png --out lines {redirection}', sys.executable]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    assert '"targets"' in (tmp_path / "lines").read_text()


def test_several_sources_get_the_remedy_and_no_password_is_echoed(capsys):
    assert main(["run", "a.png", "rtsp://user:secret@camera.invalid/feed"]) == 2
    message = capsys.readouterr().err
    assert "give their directory" in message and "secret" not in message


def test_a_list_that_starts_with_a_negative_number_is_a_value(tmp_path):
    lines = run_lines(tmp_path, *write_raw_clip(tmp_path, 3), "--ignore", "-5,-5,90,30")
    assert len(lines[-1]["targets"]) == 1


@pytest.mark.parametrize("argv", [["rnu"], ["--model", "sky", "run"]])
def test_an_unknown_command_lists_the_commands(capsys, argv):
    assert main(argv) == 2 and "classify" in capsys.readouterr().err
