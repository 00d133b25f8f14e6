import json
import os
import threading
from pathlib import Path

from irsight.outputs.json_lines import JsonLinesWriter
from tests.support.runs import (
    create_event,
    create_result,
    wait_until,
)


def test_a_stalled_reader_loses_counted_lines_but_no_events(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    lines, received = JsonLinesWriter(tmp_path / "pipe", live=True), []
    for index in range(1000):
        lines.write(create_result(index, events=[create_event(index)] * (index % 100 == 0)))
    assert lines.lost_count > 0

    def read_pipe():
        with open(tmp_path / "pipe") as pipe:
            for line in pipe:
                received.append(json.loads(line))

    reader = threading.Thread(target=read_pipe)
    reader.start()
    wait_until(lambda: len(received) == 1000 - lines.lost_count)
    lines.write(create_result(1000))
    lines.close()
    reader.join()
    assert len(received) + received[-1]["lost_lines"] == 1001 and lines.failed
    assert [each["track"] for line in received for each in line["events"]] == list(range(0, 1000, 100))


def test_a_full_disk_does_not_stop_a_live_run(caplog):
    lines = JsonLinesWriter(Path("/dev/full"), live=True)
    for index in range(5):
        lines.write(create_result(index))
    lines.close()
    assert lines.failed and lines.lost_count == 5 and "No space left" in caplog.text
