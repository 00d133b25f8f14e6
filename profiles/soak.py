"""Run `irsight run` on fake V4L2 cameras, and check what unattended use needs.

Endurance: two Leptons at many times their real rate, with rules, every local output and an unreachable broker,
while unplugs, stalls, calibrations and short buffers are injected. Latency: a Boson at 60 frames a second, in
alternating runs with only the JSON lines and with every output, a viewer and a broker. Use a quiet machine.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from tests.outputs.servers import find_free_port, reserve_closed_port, run_mosquitto

MAX_GROWTH_MB = 5.0
MAX_LATENCY_RISE = 0.25
WARM_UP_FRACTION = 0.2
"""The part of the endurance run after which memory must be stable."""
_ROUND_COUNT = 4
_CAPS_MB = {"recording": 200, "snapshots": 5, "clips": 20}
_OUTPUTS = f"""
events = "events.jsonl"
events-mb = 0.1
picture = "picture.png"
video = "video.mkv"
snapshots = "snapshots"
snapshots-mb = {_CAPS_MB["snapshots"]}
clips = "clips"
clips-mb = {_CAPS_MB["clips"]}
record = "recording"
ring = true
record-mb = {_CAPS_MB["recording"]}
preview = 0
home-assistant = true
mqtt = "mqtt://127.0.0.1:%d/soak"
"""
_LEPTON_RULES = 'zone = "yard=10,0,50,0,50,120,10,120"\nline = "gate=35,0,35,120"\n'
_BOSON_RULES = 'zone = "yard=40,0,200,0,200,512,40,512"\nline = "gate=140,0,140,512"\n'


def _view_preview(port: int) -> None:
    with suppress(OSError, HTTPException):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/stream")
        response = connection.getresponse()
        while response.read1(1 << 20):
            pass


def _run_trial(directory: Path, mode: str, frame_count: int, settings: str, cameras: Sequence[str]) -> str:
    """Run the cameras with the TOML `settings` in a child process, and return its messages."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    tables = "".join(f'[[camera]]\nname = "{name}"\nsource = "fake"\n' for name in cameras)
    (directory / "soak.toml").write_text(f'out = "lines.jsonl"\n{settings}\n{tables}')
    command = [sys.executable, "-m", "profiles.soak_camera", str(directory), mode, str(frame_count)]
    messages = ""
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, cwd=Path(__file__).parents[1]
    ) as process:
        for message in process.stderr or ():
            messages += message
            if address := re.search(r"preview at http://127.0.0.1:(\d+)", message):
                threading.Thread(target=_view_preview, args=(int(address[1]),), daemon=True).start()
    # Exit code 2 reports counted losses, such as the events for the unreachable broker.
    is_complete = all((directory / f"camera-{name}.json").exists() for name in cameras)
    if process.returncode not in (0, 2) or "Traceback" in messages or not is_complete:
        sys.exit(f"The {mode} run CRASHED, with exit code {process.returncode}:\n{messages[-3000:]}")
    return messages


def _read_lines(directory: Path, camera: str) -> Iterator[dict[str, Any]]:
    with (directory / f"lines-{camera}.jsonl").open() as file:
        yield from map(json.loads, file)


def _report_check(name: str, is_met: bool, details: str) -> bool:
    print(f"- {name}: {'met' if is_met else 'FAILED'}. {details}", flush=True)
    return is_met


def _check_camera(directory: Path, camera: str, messages: str) -> bool:
    def find_count(pattern: str) -> int:
        match = re.search(f"irsight: {camera}: .*?{pattern}", messages)
        return int(match[1].replace(",", "")) if match else 0

    counts = json.loads((directory / f"camera-{camera}.json").read_text())
    totals: Counter[str] = Counter()
    for line in _read_lines(directory, camera):
        rule_event_count = sum("rule" in event for event in line["events"])
        totals.update(
            lines=1, dropped=line["dropped"], events=len(line["events"]), rule_events=rule_event_count
        )
    made, delivered, dropped, repeated = (counts[key] for key in ("made", "delivered", "dropped", "repeated"))
    lost_lines, recorded = find_count(r"lost ([\d,]+) line"), find_count(r"recorded ([\d,]+)")
    unrecorded = find_count(r"([\d,]+) frames? left out")
    faults = ", ".join(f"{count:,} {fault}" for fault, count in counts["faults"].items())
    print(f"Camera {camera}: {made:,} frames with {faults}; {counts['outages']} outages detected.")
    clip_count, track_count = find_count(r"saved ([\d,]+) clip"), find_count(r"snapshots of ([\d,]+)")
    print(
        f"- {totals['events']:,} events, {totals['rule_events']:,} of them from rules; {clip_count} clips; "
        f"snapshots of {track_count:,} tracks."
    )
    is_accounted = _report_check(
        "Every frame is accounted for",
        made == delivered + dropped + repeated
        and delivered == totals["lines"] + lost_lines == recorded + unrecorded
        and (lost_lines > 0 or dropped == totals["dropped"]),
        f"{delivered:,} processed, {dropped:,} dropped, {repeated:,} repeated; {totals['lines']:,} lines written, "
        f"{lost_lines:,} lost; {recorded:,} recorded, {unrecorded:,} left out.",
    )
    sizes_mb = {
        name: sum(path.stat().st_size for path in (directory / name / camera).rglob("*.*")) / 1e6
        for name in _CAPS_MB
    }
    is_capped = _report_check(
        "Size caps hold",
        all(0 < sizes_mb[name] <= cap_mb for name, cap_mb in _CAPS_MB.items()),
        ", ".join(f"{name} {size:.1f} of {_CAPS_MB[name]} MB" for name, size in sizes_mb.items()) + ".",
    )
    memory = counts["memory_mb"][int(len(counts["memory_mb"]) * WARM_UP_FRACTION) :]
    is_stable = _report_check(
        f"Memory grows by under {MAX_GROWTH_MB:g} MB",
        max(memory) - memory[0] < MAX_GROWTH_MB,
        f"{memory[0]:.1f} MB after the warm-up, {max(memory):.1f} at most, {memory[-1]:.1f} at the end.",
    )
    return is_accounted and is_capped and is_stable


def check_endurance(directory: Path, frame_count: int, camera_count: int) -> bool:
    """Run `frame_count` frames through each camera, and return whether every check is met."""
    start_time, cameras = time.monotonic(), [f"lepton{index + 1}" for index in range(camera_count)]
    with reserve_closed_port() as port:
        messages = _run_trial(directory, "endurance", frame_count, _LEPTON_RULES + _OUTPUTS % port, cameras)
    print(f"Endurance: no crash in {time.monotonic() - start_time:.0f} s.")
    checks = [_check_camera(directory, camera, messages) for camera in cameras]
    return all(checks)


def check_latency(directory: Path, model: str, duration_s: float, broker_port: int) -> bool:
    """Return whether the outputs raise the 99th percentile by less than `MAX_LATENCY_RISE`."""
    variants = {"lines only": "", "all outputs": _OUTPUTS % broker_port}
    latencies: dict[str, list[float]] = {name: [] for name in variants}
    frame_count = round(60 * (duration_s / _ROUND_COUNT + 1))
    for _ in range(_ROUND_COUNT):
        for name, outputs in variants.items():
            _run_trial(
                directory, "latency", frame_count, f'model = "{model}"\n{_BOSON_RULES}{outputs}', ["boson"]
            )
            latencies[name] += [
                line["latency_ms"] for line in _read_lines(directory, "boson") if line["time"] >= 1
            ]
    print(f"Latency of {model} at 640x512 and 60 frames a second, after each run's first second:")
    for name, values in latencies.items():
        median, p99 = np.percentile(values, [50, 99])
        print(f"- {name}: median {median:.2f} ms, 99th percentile {p99:.2f} ms, {len(values):,} frames.")
    baseline, loaded = (np.percentile(values, 99) for values in latencies.values())
    rise = loaded / baseline - 1
    return _report_check(
        f"It rises by under {MAX_LATENCY_RISE:.0%}", rise < MAX_LATENCY_RISE, f"{rise:+.0%}."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m profiles.soak", description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000, help="per camera, for endurance; 0 skips it")
    parser.add_argument("--cameras", type=int, default=2, help="for endurance")
    parser.add_argument(
        "--seconds", type=float, default=24, help="of latency per variant and model; 0 skips it"
    )
    parser.add_argument("--models", nargs="+", default=["aerial", "hotspot"], help="for latency")
    arguments = parser.parse_args()
    if 0 < arguments.frames < 1000:
        parser.error(f"--frames must be 0 or at least 1000, got {arguments.frames}")
    if (load := os.getloadavg()[0]) > 1:
        print(f"The load average is {load:.1f}: on a busy machine, latency measures the wait for a core.")
    with tempfile.TemporaryDirectory() as scratch:
        directory, port = Path(scratch, "run"), find_free_port()
        checks = [check_endurance(directory, arguments.frames, arguments.cameras)] if arguments.frames else []
        if arguments.seconds:
            with run_mosquitto(Path(scratch), port):
                checks += [
                    check_latency(directory, model, arguments.seconds, port) for model in arguments.models
                ]
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
