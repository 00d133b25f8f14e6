"""Outputs and whole commands: serialisation, drawing, evidence, recording, start-up and peak memory."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from irsight.core.frame import Frame
from irsight.core.result import Result, Scene, Target
from irsight.model.model import PRETRAINED_MODELS
from irsight.outputs.clips import ClipSettings, ClipWriter
from irsight.outputs.draw import annotate
from irsight.outputs.serialisation import serialise_result
from irsight.outputs.snapshots import SnapshotWriter
from irsight.outputs.tone_mapping import ToneMapper
from irsight.recording import RecordingReader
from irsight.recording.writer import RecordingWriter
from profiles.bench.harness import DEPTHS, FRAME_SIZES, Case, Setup

_CLIP_FRAME_COUNT = 100
_EVIDENCE_FRAME_COUNT = 30
_COMMAND = (sys.executable, "-m", "irsight")


def _create_image(width: int, height: int, depth: str, seed: int = 0) -> np.ndarray:
    level, noise = {"uint8": (100, 2), "uint16": (29000, 6), "float32": (20, 0.06)}[depth]
    image = np.random.default_rng(seed).normal(level, noise, (height, width))
    image += np.linspace(0, 10 * noise, height)[:, None]
    image[height // 3 : height // 3 + 6, width // 2 : width // 2 + 4] += 50 * noise
    return image.astype(depth)


def _create_result(image: np.ndarray, target_count: int) -> Result:
    corners = np.random.default_rng(0).uniform(0, 1, (target_count, 2)) * image.shape[::-1]
    targets = [Target((x, y, 12.3, 19.7), "person", 0.87654, n) for n, (x, y) in enumerate(corners.tolist())]
    return Result(Frame(image, 17, 0.567, "/dev/video0"), targets, Scene("sea_fog", 0.93), latency_ms=2.1234)


def _serialise_with_json_module(result: Result) -> str:
    """Build the same line from dictionaries, with the same rounding."""
    targets = [
        {"box": [round(v, 1) for v in t.box], "label": t.label, "score": round(t.score, 4), "track": t.track}
        for t in result.targets
    ]
    frame = result.frame
    line = {"frame": frame.index, "source": frame.source, "time": round(frame.time, 3)}
    line |= {"scene": result.scene and asdict(result.scene), "targets": targets, "events": []}
    line |= {"latency_ms": round(result.latency_ms, 3), "dropped": 0, "degraded": False, "unexamined": 0}
    return json.dumps(line)


def _draw_with_opencv(result: Result) -> np.ndarray:
    """Apply a percentile stretch in NumPy, then draw OpenCV's boxes and captions at irsight's size."""
    image = result.frame.image
    if image.dtype != np.uint8:
        low, high = np.percentile(image, [0.2, 99.8])
        image = np.clip((image - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    zoom = max(1, 640 // max(image.shape))
    canvas = cv2.cvtColor(cv2.resize(image, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    texts = [(f"frame {result.frame.index}  |  sea_fog 0.93  |  {result.latency_ms:.1f} ms", (6, 15))]
    for target in result.targets:
        x, y, width, height = (round(value * zoom) for value in target.box)
        cv2.rectangle(canvas, (x, y), (x + width, y + height), (80, 230, 80))
        texts.append((f"{target.label} #{target.track} {target.score:.2f}", (x, y - 3)))
    for text, origin in texts:
        cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.42, (80, 230, 80), 1, cv2.LINE_AA)
    return canvas


def _list_formatting_cases() -> Iterator[Case]:
    for target_count in (0, 1, 20, 500):
        result = _create_result(_create_image(640, 512, "uint8"), target_count)
        peers = {"json.dumps": partial(_serialise_with_json_module, result)}
        yield Case(
            f"JSON line, {target_count} targets", partial(serialise_result, result), peers, seconds=0.2
        )
    drawings = [(size, "uint16", 5) for size in FRAME_SIZES]
    drawings += [((640, 512), depth, target_count) for depth in DEPTHS for target_count in (0, 500)]
    for (width, height), depth, target_count in drawings:
        result = _create_result(_create_image(width, height, depth), target_count)
        name = f"draw {width}x{height} {depth}, {target_count} targets"
        peers = {"NumPy and OpenCV": partial(_draw_with_opencv, result)}
        yield Case(name, partial(annotate, result, ToneMapper()), peers, seconds=0.2)


def _write_sequence(writer: SnapshotWriter | ClipWriter, results: list[Result]) -> None:
    for result in results:
        writer.write(replace(result))
    writer.close()


def _write_opencv_snapshots(directory: Path, result: Result) -> None:
    """Write the same two images per track."""
    for target in result.targets:
        annotated = _draw_with_opencv(replace(result, targets=[target]))
        cv2.imwrite(str(directory / f"{target.track}.jpg"), annotated, (cv2.IMWRITE_JPEG_QUALITY, 88))
        cv2.imwrite(
            str(directory / f"{target.track}.tiff"), result.frame.image, (cv2.IMWRITE_TIFF_COMPRESSION, 1)
        )


def _write_opencv_clip(path: Path, results: list[Result]) -> None:
    height, width = _draw_with_opencv(results[0]).shape[:2]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 15, (width, height))
    for result in results:
        writer.write(_draw_with_opencv(result))
    writer.release()


def _list_evidence_cases(scratch: Path) -> Iterator[Case]:
    """Time whole outputs, background thread included, and then the frame loop's part alone."""
    for width, height, target_count in ((160, 120, 1), (640, 512, 1), (640, 512, 20), (1280, 1024, 1)):
        images = [_create_image(width, height, "uint16", seed) for seed in range(5)]
        first = _create_result(images[0], target_count)
        results = [
            replace(first, frame=Frame(images[index % 5], index, index / 15))
            for index in range(_EVIDENCE_FRAME_COUNT)
        ]
        results[0].events = [target.create_event("start") for target in first.targets]
        name, directory = (
            f"{width}x{height}, {target_count} tracks",
            scratch / f"evidence-{width}-{target_count}",
        )

        def write_snapshots(results: list[Result] = results, directory: Path = directory) -> None:
            _write_sequence(SnapshotWriter(directory, 10**8, live=False), results[:1])

        def write_clip(results: list[Result] = results, directory: Path = directory) -> None:
            _write_sequence(ClipWriter(directory, ClipSettings(10**8, fps=15), live=False), results)

        peers = {"NumPy and OpenCV": partial(_write_opencv_snapshots, scratch, first)}
        yield Case(f"snapshots, {name}", write_snapshots, peers, seconds=0.2)
        peers = {
            "NumPy and OpenCV, MPEG-4 part 2": partial(_write_opencv_clip, scratch / "peer.mp4", results)
        }
        yield Case(f"clip of {_EVIDENCE_FRAME_COUNT} frames, {name}", write_clip, peers, seconds=0.2)
        writer = SnapshotWriter(directory, 10**8, live=True)
        writer.write(replace(results[0]))
        yield Case(f"snapshots in the frame loop, {name}", partial(writer.write, results[1]), seconds=0.1)
        writer.close()


def _write_and_delete(path: Path, image: np.ndarray, *parameters: int) -> None:
    cv2.imwrite(str(path), image, parameters)
    path.unlink()  # As the ring buffer does; overwriting a file would make the file system flush it.


def _list_recording_cases(scratch: Path) -> Iterator[Case]:
    for (width, height), depth in [*((size, "uint16") for size in FRAME_SIZES), ((640, 512), "uint8")]:
        frame, name = Frame(_create_image(width, height, depth)), f"{width}x{height} {depth}"
        recording = RecordingWriter(scratch / name, 200 * 10**6, ring=True)
        peers = {
            "OpenCV, uncompressed TIFF": partial(
                _write_and_delete, scratch / "peer.tiff", frame.image, cv2.IMWRITE_TIFF_COMPRESSION, 1
            ),
            "OpenCV, PNG": partial(_write_and_delete, scratch / "peer.png", frame.image),
        }
        yield Case(f"record a frame, {name}", partial(recording.append, frame), peers)
        recording.close()
    recording = RecordingWriter(scratch / "replay", 10**9)
    for index in range(20):
        recording.append(Frame(_create_image(640, 512, "uint16", index), index, index / 30))
    recording.close()
    tiff_path = str(scratch / "replay/000001.tiff")
    peers = {"OpenCV imreadmulti": partial(cv2.imreadmulti, tiff_path, flags=cv2.IMREAD_UNCHANGED)}
    yield Case("replay 20 frames, 640x512 uint16", lambda: list(RecordingReader(scratch / "replay")), peers)


def _measure_peak_mb(*arguments: object) -> float:
    """Run irsight, and return the peak resident memory of its largest process."""
    # A child's ru_maxrss starts at its parent's, so a small intermediate process measures it.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-S", "-c", script, *_COMMAND, *map(str, arguments)]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) * 1024 / 1e6


def _wait_for_first_result(*arguments: object) -> None:
    command = [*_COMMAND, "run", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline()
        process.kill()


def _run_concurrently(process_count: int, *arguments: object) -> None:
    command = [*_COMMAND, "run", *map(str, arguments)]
    processes = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(process_count)
    ]
    assert [process.wait() for process in processes] == [0] * process_count


def _list_command_cases(scratch: Path) -> Iterator[Case]:
    clip_path = scratch / "clip.y16"
    images = [_create_image(640, 512, "uint16", index % 10) for index in range(_CLIP_FRAME_COUNT)]
    np.stack(images).tofile(clip_path)
    reading = "--format", "y16", "--size", "640x512"
    source = clip_path, *reading
    imports = partial(subprocess.run, [sys.executable, "-c", "import numpy, cv2, onnxruntime"], check=True)
    for model in PRETRAINED_MODELS:
        peak_mb = _measure_peak_mb("run", *source, "--model", model)
        name = f"start to first result, 640x512, {model} (peak memory of a run: {peak_mb:.0f} MB)"
        peers = {"importing NumPy, OpenCV and onnxruntime": imports}
        yield Case(name, partial(_wait_for_first_result, *source, "--model", model), peers)
    ring = "--ring", "--record-mb", 200
    for name, arguments in {
        "run --out": ("run", *source, "--out", os.devnull),
        "run --video": ("run", *source, "--video", scratch / "video.mp4"),
        "run --snapshots --clips": ("run", *source, "--snapshots", scratch / "s", "--clips", scratch / "c"),
        "run --record": ("run", *source, "--record", scratch / "recording", *ring),
    }.items():
        name += f", {_CLIP_FRAME_COUNT} frames of 640x512 (peak memory {_measure_peak_mb(*arguments):.0f} MB)"
        yield Case(name, partial(_measure_peak_mb, *arguments))
    for camera_count in (2, 4):
        config_path = scratch / "cameras.toml"
        tables = (
            f'[[camera]]\nname = "c{n}"\nsource = {json.dumps(str(clip_path))}\n' for n in range(camera_count)
        )
        config_path.write_text("".join(tables))
        name = f"{camera_count} cameras in one service, {_CLIP_FRAME_COUNT} frames of 640x512 each"
        peers = {"a command per camera": partial(_run_concurrently, camera_count, *source)}
        yield Case(name, partial(_run_concurrently, 1, "--config", config_path, *reading), peers)


def generate_cases(setup: Setup) -> Iterator[Case]:
    yield from _list_formatting_cases()
    yield from _list_evidence_cases(setup.scratch)
    yield from _list_recording_cases(setup.scratch)
    yield from _list_command_cases(setup.scratch)
