from irsight.outputs.event_log import BACKUP_COUNT, EventLog
from irsight.outputs.event_output import EventDelivery
from tests.support.runs import create_event, create_result, read_lines


def test_events_are_appended_and_rotated_in_order(tmp_path):
    path = tmp_path / "events.jsonl"
    for first in (0, 50):
        log = EventLog(path, 1000, EventDelivery())
        for index in range(first, first + 50):
            log.write(create_result(index, events=[create_event(index, max_c=31)]))
        log.close()
    files = sorted(tmp_path.iterdir(), reverse=True)
    assert len(files) == BACKUP_COUNT + 1 and all(file.stat().st_size <= 1000 for file in files)
    events = [each for file in files for each in read_lines(file)]
    assert [each["track"] for each in events] == list(range(100 - len(events), 100))
    assert events[-1]["max_c"] == 31 and events[-1]["frame"] == 99
