"""Camera faults, from the source through the pipeline: none may change the targets."""

import json
import time

import numpy as np
import pytest

import irsight
from irsight.cli import main
from irsight.sources import Timing
from tests.fakes.v4l2 import LEPTON_3, FakeBuffer, FakeCamera, FakeKernel

Y, X = np.mgrid[:120, :160]


def render_frame(seed, x=None, offset=0):
    scene = np.random.default_rng(seed).normal(29500 + offset, 6, X.shape) + Y
    if x is not None:
        scene += 600 * np.exp(-((X - x) ** 2 + (Y - 60) ** 2) / 18)
    return scene.astype(np.uint16)


def run_command(capsys, *arguments):
    exit_code = main(["run", *map(str, arguments)])
    return exit_code, [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("telemetry", [True, False])
@pytest.mark.parametrize("frozen_count", [8, 26])
def test_a_track_survives_a_flat_field_correction_and_its_offset_creates_no_target(telemetry, frozen_count):
    start, camera = time.monotonic() - 20, FakeCamera(LEPTON_3)
    buffers = []
    for n in range(frozen_count + 20):
        is_frozen = 10 <= n < 10 + frozen_count
        image = render_frame(9, 39) if is_frozen else render_frame(n, 30 + n, offset=-400 * (n >= 10))
        if telemetry or n not in (10, 11):  # These two would be skipped as repeats.
            buffers.append(FakeBuffer(image, calibrating=is_frozen, stamp=start + n / 9))
    pipeline, results = irsight.Pipeline.load("hotspot"), []
    options = {"size": None if telemetry else "160x120", "timing": Timing(stall=60, reopen=60, start=60)}
    with FakeKernel(camera), irsight.open(camera.path, **options) as source:
        for buffer in buffers:
            camera.send(buffer)
            results.append(pipeline.process(next(source)))
    assert sum(result.frame.shutter for result in results) == frozen_count - 2 * (not telemetry)
    assert [event.event for result in results for event in result.events] == ["start"]
    assert all(len(result.targets) == 1 for result in results[5:])
    assert len({result.targets[0].track for result in results[5:]}) == 1


def test_dead_pixels_create_no_lasting_target_and_no_wrong_temperature(tmp_path, capsys):
    frames = np.array([render_frame(n, 80) for n in range(20)]) / np.float32(100) - np.float32(273.15)
    frames[:, 10, 10], frames[:, 20, 140], frames[:, 100, 30] = np.nan, -273.15, 300
    frames.tofile(tmp_path / "dead.f32")
    exit_code, lines = run_command(
        capsys, tmp_path / "dead.f32", "--format", "F32", "--size", "160x120", "--units", "celsius"
    )
    assert exit_code == 0 and len(lines) == 20 and len(lines[-1]["targets"]) == 1
    assert lines[-1]["max_c"] == pytest.approx(28.45, abs=0.3)


def test_a_directory_with_a_bad_file_is_processed_and_exits_with_2(tmp_path, capsys):
    np.save(tmp_path / "1.npy", 65535 - render_frame(0, 80))
    np.save(tmp_path / "3.npy", 65535 - render_frame(1, 80))
    (tmp_path / "2.npy").write_text("not an array")
    exit_code, lines = run_command(capsys, tmp_path, "--invert", "--no-track")
    assert exit_code == 2 and [len(line["targets"]) for line in lines] == [1, 1] and "max_c" not in lines[0]


def test_the_default_source_is_the_simulated_camera():
    with irsight.open() as source:
        assert source.live and next(source).image.dtype == np.uint16


def test_the_simulated_camera_repeats_only_with_loop(monkeypatch):
    monkeypatch.setattr(
        "irsight.sources.simulated.generate_demo_frames",
        lambda loop: [irsight.Frame(render_frame(0))] * (2 + loop),
    )
    assert [list(irsight.open(loop=loop, pace=1000))[-1].index for loop in (False, True)] == [1, 2]
    with pytest.raises(irsight.InputError, match="`loop` repeats only the simulated camera"):
        irsight.open("a.mp4", loop=True)
