import errno
import os
import threading

import cv2

from irsight.outputs.recorder import Recorder
from irsight.recording import RecordingReader, segment
from irsight.recording.writer import RecordingWriter
from tests.support.runs import create_result, create_target, wait_until


def record_results(directory, results, max_bytes=10**9, **options):
    recorder = Recorder(directory, max_bytes, live=False, **options)
    for result in results:
        recorder.write(result)
    recorder.close()
    return recorder


def read_indices(directory):
    return [frame.index for frame in RecordingReader(directory)]


def test_the_size_cap_stops_the_recording_without_failure(tmp_path, caplog):
    recorder = record_results(tmp_path, map(create_result, range(100)), max_bytes=40_000)
    assert 36_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 40_000
    assert read_indices(tmp_path) == list(range(recorder.saved_count))
    assert recorder.is_stopped and not recorder.failed and "--ring" in caplog.text


def test_around_tracks_keeps_two_seconds_before_and_after(tmp_path):
    results = [
        create_result(index, [create_target()] * (index in (20, 21, 70)), fps=4) for index in range(100)
    ]
    record_results(tmp_path, results, around_tracks=True)
    assert read_indices(tmp_path) == [*range(12, 30), *range(62, 79)]
    assert [frame.index for frame in RecordingReader(tmp_path) if frame.cut] == [12, 62]


def test_the_last_frames_before_a_stall_are_committed(tmp_path):
    recorder = Recorder(tmp_path, 10**9, live=True)
    recorder.write(create_result())
    wait_until(lambda: recorder.saved_count)
    assert read_indices(tmp_path) == [0]
    recorder.close()


def test_a_full_disk_stops_the_recording_and_leaves_it_valid(tmp_path, monkeypatch, caplog):
    append_atomically = segment.append_atomically

    def append_until_full(file, data):
        if file.tell() + len(data) > 9000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        append_atomically(file, data)

    monkeypatch.setattr(segment, "append_atomically", append_until_full)
    recorder = record_results(tmp_path, map(create_result, range(50)))
    assert recorder.failed and "No space left" in caplog.text
    assert (recorder.selected_count, recorder.saved_count) == (50, 5)
    assert read_indices(tmp_path) == list(range(5)) and cv2.imcount(str(tmp_path / "000001.tiff")) == 5


def test_frames_that_a_slow_disk_loses_are_counted_and_fail_the_run(tmp_path, monkeypatch):
    release, append = threading.Event(), RecordingWriter.append
    monkeypatch.setattr(
        RecordingWriter, "append", lambda writer, frame: release.wait() and append(writer, frame)
    )
    recorder = Recorder(tmp_path, 10**9, live=True, fps=10)
    for index in range(25):
        recorder.write(create_result(index))
    release.set()
    wait_until(lambda: recorder.saved_count == 10)
    recorder.write(create_result(25))
    recorder.close()
    assert (recorder.selected_count, recorder.saved_count, recorder.rejected_count) == (26, 11, 15)
    assert recorder.failed and [frame.dropped for frame in RecordingReader(tmp_path)] == [0] * 10 + [15]
