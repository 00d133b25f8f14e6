"""One run of the soak benchmark: `irsight run` with a fake V4L2 device behind each camera's system calls.

Arguments: DIRECTORY endurance|latency FRAME_COUNT. It runs DIRECTORY/soak.toml in that directory, and writes each
camera's counts and memory samples to camera-NAME.json.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from irsight import cli, sources
from irsight.app.config import RunConfig
from irsight.app.runner import run_camera
from irsight.outputs.base import Output
from tests.fakes.v4l2 import BOSON, LEPTON_3, FakeBuffer, FakeCamera, FakeKernel, Stall, Unplug

ENDURANCE_FPS = 600
# Shortened with the frame period, so that hundreds of faults fit into a few minutes.
_TIMING = replace(sources.Timing(), stall=0.1, reopen=0.2, frozen=0.01, first_retry=0.005, last_retry=0.05)
_CYCLE_LENGTH = 60
_FAULT_INTERVAL = 400


@dataclass
class Measurements:
    memory_mb: list[float] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)


def render_frames(width: int, height: int) -> list[np.ndarray]:
    """Return a cycle of a noisy room in centikelvin, with a radiator and bodies that appear, move and vanish."""
    random = np.random.default_rng(0)
    rows, columns = np.ogrid[:height, :width]
    frames = []
    for index in range(_CYCLE_LENGTH):
        frame = random.normal(29300, 5, (height, width)) + rows * (100 / height)
        centres = [(0.85 * width, 0.85 * height)]
        for lane in range(4):
            if (step := (index + 15 * lane) % _CYCLE_LENGTH) < 45:
                centres.append((0.1 * width + step * width / 160, (0.12 + 0.17 * lane) * height))
        for x, y in centres:
            frame += 1200 * np.exp(-(((columns - x) / 3) ** 2)) * np.exp(-(((rows - y) / 5) ** 2))
        frames.append(frame.astype(np.uint16))
    return frames


def _read_resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _list_faults(image: np.ndarray) -> list[tuple[str, list[Any]]]:
    return [
        ("unplugs", [Unplug(0.05)]),
        ("short buffers", [FakeBuffer(image, short=True)]),
        ("calibrations", [FakeBuffer(image, calibrating=True)] * 20),
        ("stalls", [Stall(0.12)]),
        ("driver losses", [FakeBuffer(image + 1, lost_before=3)]),
        ("repeats", [FakeBuffer(image)] * 2),
        ("hangs", [Stall()]),
    ]


def _generate_script(
    images: list[np.ndarray], frame_count: int, has_faults: bool, measurements: Measurements
) -> Iterator[Any]:
    for index in range(frame_count):
        image = images[index % _CYCLE_LENGTH]
        yield FakeBuffer(image)
        if has_faults and index % _FAULT_INTERVAL == _FAULT_INTERVAL // 2 and index < frame_count - 2:
            measurements.memory_mb.append(_read_resident_mb())
            faults = _list_faults(image)
            name, steps = faults[index // _FAULT_INTERVAL % len(faults)]
            measurements.faults[name] += 1
            yield from steps


def _run_fake_camera(
    has_faults: bool, frame_count: int, config: RunConfig, extra_outputs: Sequence[Output] = ()
) -> int:
    """Replaces `run_camera`, so it runs in the camera's own process."""
    measurements = Measurements()
    product, size, fps = (LEPTON_3, (160, 120), ENDURANCE_FPS) if has_faults else (BOSON, (640, 512), 60)
    script = _generate_script(render_frames(*size), frame_count, has_faults, measurements)
    camera = FakeCamera(product, fps=fps, script=script)
    opened_sources, open_source = [], sources.open

    def open_until_done(_name: str, *, on_idle: Any, timing: Any, **options: Any) -> sources.Source:
        def handle_idle() -> None:
            on_idle()
            if camera.done.is_set():
                opened_sources[0].close()

        timing = _TIMING if has_faults else timing
        opened_sources.append(open_source(camera.path, on_idle=handle_idle, timing=timing, **options))
        return opened_sources[0]

    with FakeKernel(camera), patch.object(sources, "open", open_until_done):
        exit_code = run_camera(config, extra_outputs)
    counts = {"made": camera.made, **asdict(opened_sources[0].counts), **vars(measurements)}
    Path(f"camera-{config.camera}.json").write_text(json.dumps(counts))
    return exit_code


def main(directory: str, mode: str, frame_count: str) -> int:
    os.chdir(directory)
    replacement = partial(_run_fake_camera, mode == "endurance", int(frame_count))
    with (
        patch("irsight.commands.run.run_camera", replacement),
        patch("irsight.app.camera_process.run_camera", replacement),
    ):
        return cli.main(["run", "--config", "soak.toml"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
