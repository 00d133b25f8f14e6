import json
import threading
from pathlib import Path

import cv2
import numpy as np

from irsight.outputs import snapshots
from irsight.outputs.snapshots import SnapshotWriter
from tests.support.runs import (
    create_event,
    create_result,
    create_target,
    render_room,
    run_lines,
    write_raw_clip,
)


def write_results(writer, results):
    for result in results:
        writer.write(result)
    writer.close()
    return [event for result in results for event in result.events]


def read_metadata(snapshot):
    path = Path(snapshot)
    return json.loads((path.parent / "frames" / f"{path.stem}.json").read_text())


def create_short_tracks(count):
    events = ([create_event(track), create_event(track, "end")] for track in range(count))
    return [create_result(index, events=each) for index, each in enumerate(events)]


def test_every_event_names_its_tracks_snapshot(tmp_path):
    options = "--snapshots", tmp_path / "new/s", "--line", "gate=30,0,30,60"
    lines = run_lines(tmp_path, *write_raw_clip(tmp_path), *options)
    paths = {(event["track"], event["snapshot"]) for line in lines for event in line["events"]}
    assert {path for _, path in paths} == set(map(str, tmp_path.glob("new/s/*.jpg"))) and len(paths) == 2
    for track, path in paths:
        metadata = read_metadata(path)
        assert cv2.imread(path).shape == (502, 640, 3)
        assert (metadata["track"], metadata["label"], metadata["model"]) == (track, "hotspot", "hotspot")
        frame = cv2.imread(str(tmp_path / f"new/s/frames/{Path(path).stem}.tiff"), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(frame, render_room()[metadata["frame"]])


def test_the_best_frame_has_a_high_score_and_is_not_cut_off(tmp_path):
    views = [(4, 6, 0.9), (4, 6, 0.5), (4, 12, 0.95), (0, 16, 1.0), (4, 8, 0.95)]
    results = [
        create_result(index, [create_target(x, size=size, score=score)], [create_event()] * (index == 0))
        for index, (x, size, score) in enumerate(views)
    ]
    results += [create_result(5, events=[create_event(1, "end")])]
    results += [create_result(6, events=[create_event(1, "exit", rule="yard")])]
    (path,) = {
        event.snapshot for event in write_results(SnapshotWriter(tmp_path, 10**7, live=False), results)
    }
    assert read_metadata(path)["frame"] == 2


def test_a_better_frame_is_saved_before_the_track_ends(tmp_path):
    writer, image = SnapshotWriter(tmp_path, 10**8, live=False), np.zeros((1024, 1280), np.uint16)
    first = create_result(0, [create_target()], [create_event()], image)
    writer.write(first)
    for index in range(1, 9):
        writer.write(create_result(index, [create_target(size=30)], image=image))
    writer.create_barrier()()
    assert read_metadata(first.events[0].snapshot)["frame"] == 1
    writer.close()


def test_the_cap_deletes_only_the_oldest_snapshots_across_runs(tmp_path):
    (tmp_path / "holiday.jpg").write_bytes(bytes(500_000))
    runs = [
        write_results(SnapshotWriter(tmp_path, 100_000, live=False), create_short_tracks(20)) for _ in "ab"
    ]
    assert (tmp_path / "holiday.jpg").exists()
    assert sum(path.stat().st_size for path in tmp_path.rglob("*_track*")) <= 100_000
    exists = [Path(event.snapshot).exists() for events in runs for event in events]
    assert exists == sorted(exists) and exists[-1] and not any(exists[:40])


def test_a_blocked_disk_does_not_block_a_live_run(tmp_path, monkeypatch, caplog):
    release = threading.Event()
    monkeypatch.setattr(snapshots, "encode_annotated_image", lambda *_: release.wait() and b"jpeg")
    monkeypatch.setattr(snapshots, "get_frame_capacity", lambda _: 4)
    writer = SnapshotWriter(tmp_path, 10**7, live=True)
    for result in create_short_tracks(10):
        writer.write(result)
    release.set()
    writer.close()
    assert writer.failed and "lost 6 snapshot frames" in caplog.text
