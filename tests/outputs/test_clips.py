import threading

import av
import numpy as np
import pytest

from irsight.outputs import clips
from irsight.outputs.clips import ClipSettings, ClipWriter
from irsight.rules import Line
from tests.support.runs import (
    create_event,
    create_result,
    create_target,
    run_lines,
    wait_until,
    write_raw_clip,
)

SETTINGS = ClipSettings(10**8, pre_roll_s=1.05, post_roll_s=0.55, fps=10)


@pytest.fixture(autouse=True)
def draw_small_frames(monkeypatch):
    """A frame's grey level is twice its index."""
    monkeypatch.setattr(clips, "annotate", lambda result, **_: np.dstack([result.frame.image] * 3))


def create_results(frame_count, events_by_index, visible_indices=()):
    return [
        create_result(
            index,
            [create_target()] * (index in visible_indices),
            events_by_index.get(index, ()),
            np.full((24, 32), 2 * index, np.uint8),
        )
        for index in range(frame_count)
    ]


def write_clips(directory, results, settings=SETTINGS, regions=()):
    writer = ClipWriter(directory, settings, live=False, regions=regions)
    for result in results:
        writer.write(result)
    writer.close()
    return writer


def read_frame_ranges(directory):
    """Return each clip's first frame index and frame count."""
    ranges = []
    for path in sorted(directory.glob("*.mp4")):
        with av.open(str(path)) as container:
            levels = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
        ranges.append((pytest.approx(levels[0] / 2, abs=1), len(levels)))
    return ranges


def test_a_clip_runs_from_before_the_start_to_after_the_target_leaves(tmp_path):
    results = create_results(120, {30: [create_event(1)], 90: [create_event(2)]}, range(30, 50))
    assert not write_clips(tmp_path, results).failed
    assert read_frame_ranges(tmp_path) == [(20, 10 + 20 + 5), (80, 10 + 1 + 5)]


def test_with_rules_only_their_events_trigger_clips(tmp_path):
    results = create_results(80, {10: [create_event()], 50: [create_event(1, "cross", rule="gate")]})
    write_clips(tmp_path, results, regions=[Line("gate", ((5, 0), (5, 9)))])
    assert read_frame_ranges(tmp_path) == [(40, 16)]


def test_a_stationary_target_does_not_record_indefinitely(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_DURATION_S", 2.05)
    write_clips(tmp_path, create_results(120, {0: [create_event()]}, range(120)))
    assert read_frame_ranges(tmp_path) == [(0, 21), (21, 5)]


def test_the_cap_deletes_only_the_oldest_clips(tmp_path):
    (tmp_path / "holiday.mp4").write_bytes(bytes(50_000))
    results = create_results(120, {index: [create_event(index)] for index in range(0, 120, 20)})
    assert not write_clips(tmp_path, results, ClipSettings(5000, 0, 0.55, 10)).failed
    paths = sorted(tmp_path.glob("*_clip*"))
    assert sum(path.stat().st_size for path in paths) <= 5000 and (tmp_path / "holiday.mp4").exists()
    assert 0 < len(paths) < 6 and paths[-1].name.endswith("clip6.mp4")


def test_a_clip_is_completed_when_the_camera_stops(tmp_path):
    writer = ClipWriter(tmp_path, SETTINGS, live=True)
    for result in create_results(3, {1: [create_event()]}):
        writer.write(result)
    wait_until(lambda: writer.handle_idle() or list(tmp_path.glob("camera*.mp4")))
    writer.close()
    assert read_frame_ranges(tmp_path) == [(0, 3)]


def test_a_blocked_encoder_does_not_block_a_live_run(tmp_path, monkeypatch, caplog):
    release = threading.Event()
    monkeypatch.setattr(
        clips, "annotate", lambda *_, **__: release.wait() and np.zeros((24, 32, 3), np.uint8)
    )
    monkeypatch.setattr(clips, "get_frame_capacity", lambda _: 2)
    writer = ClipWriter(tmp_path, SETTINGS, live=True)
    for result in create_results(100, {index: [create_event(index)] for index in range(0, 100, 20)}):
        writer.write(result)
    release.set()
    writer.close()
    assert writer.failed and "lost 3 clips" in caplog.text


def test_a_run_writes_h264_that_browsers_stream(tmp_path):
    run_lines(tmp_path, *write_raw_clip(tmp_path), "--clips", tmp_path / "c", "--snapshots", tmp_path / "c")
    (path,) = tmp_path.glob("c/*.mp4")
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert container.duration / av.time_base == pytest.approx(40 / 30, abs=0.1)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
