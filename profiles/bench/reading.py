"""Reading frames: images, stacks, video, raw files, a pipe and FLIR sequences, beside OpenCV, NumPy and flirpy.

flirpy needs an older NumPy, so it runs in its own environment: set FLIRPY_PYTHON to an interpreter that has
flirpy and pylibjpeg-libjpeg.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import irsight
from irsight.sources.images import read_image
from profiles.bench.harness import DEPTHS, FRAME_SIZES, Case, Setup

FRAME_COUNT = 30
FORMATS = {"uint8": "y8", "uint16": "y16", "float32": "f32"}
FLIRPY_SCRIPT = """
import sys
from flirpy.io.seq import Seq
from libjpeg import decode

for _ in sys.stdin:
    for frame in Seq(sys.argv[1]):
        if sys.argv[1].endswith(".csq"):  # flirpy has no JPEG-LS decoder.
            frame.image = decode(frame.data[frame.image_offset :])
        frame.get_radiometric_image().max()
    print(flush=True)
"""


def create_frames(width: int, height: int, depth: str) -> np.ndarray:
    """Return a smooth scene that drifts under sensor noise."""
    random = np.random.default_rng(0)
    scene = cv2.resize(
        random.random((6, 9), np.float32), (width + FRAME_COUNT, height), interpolation=cv2.INTER_CUBIC
    )
    noise = random.normal(0, 0.01, (height + FRAME_COUNT, width)).astype(np.float32)
    frames = np.stack([scene[:, n : n + width] + noise[n : n + height] for n in range(FRAME_COUNT)])
    gain, offset = {"uint8": (150, 50), "uint16": (800, 29000), "float32": (8, 17)}[depth]
    return (frames * gain + offset).astype(depth)


def read_all_frames(path: Path, **options: object) -> None:
    for _ in irsight.open(path, **options):
        pass


def read_video_with_opencv(path: Path, is_16_bit: bool) -> None:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_CONVERT_RGB, int(not is_16_bit)])
    while (image := capture.read()[1]) is not None:
        if not is_16_bit:
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def read_raw_with_numpy(path: Path, template: np.ndarray) -> None:
    with path.open("rb") as file:
        for _ in range(FRAME_COUNT):
            np.fromfile(file, template.dtype, template.size).reshape(template.shape)


def write_video(path: Path, frames: np.ndarray) -> None:
    is_16_bit = frames.dtype == np.uint16
    codec = cv2.VideoWriter_fourcc(*("FFV1" if is_16_bit else "mp4v"))
    parameters = [
        cv2.VIDEOWRITER_PROP_IS_COLOR,
        0,
        cv2.VIDEOWRITER_PROP_DEPTH,
        cv2.CV_16U if is_16_bit else cv2.CV_8U,
    ]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, 30, frames.shape[:0:-1], parameters)
    for frame in frames:
        writer.write(frame)
    writer.release()


def generate_cases(setup: Setup) -> Iterator[Case]:
    for width, height in FRAME_SIZES:
        for depth in DEPTHS:
            yield from _create_format_cases(
                setup.scratch, create_frames(width, height, depth), f"{width}x{height} {depth}"
            )
    create_frames(160, 120, "uint16").tofile(raw := setup.scratch / "reading.raw")
    command = [sys.executable, "-m", "irsight", "run", "-", "--format", "y16", "--size", "160x120"]
    yield Case(
        f"command: run on a pipe of {FRAME_COUNT} frames, 160x120 uint16",
        partial(subprocess.run, command, input=raw.read_bytes(), capture_output=True, check=True),
    )
    yield from _create_palette_cases(setup.scratch)
    if setup.data:
        yield from _create_flir_cases(setup.data / "field-files/flir", setup.scratch)


def _create_palette_cases(directory: Path) -> Iterator[Case]:
    path, image = directory / "false-colour.jpg", create_frames(640, 512, "uint8")[0]
    cv2.imwrite(str(path), cv2.applyColorMap(image, cv2.COLORMAP_INFERNO))
    peers = {"OpenCV, decoding only": partial(cv2.imread, str(path))}
    yield Case("read_image, false-colour jpg, 640x512", partial(read_image, path), peers, seconds=0.15)


def read_max_celsius(path: Path) -> None:
    for frame in irsight.open(path):
        assert frame.radiometry
        frame.radiometry.celsius(frame.image.max())


def _create_flir_cases(samples: Path, directory: Path) -> Iterator[Case]:
    """Each side reads every frame and finds its highest temperature."""
    sequence = directory / "long.seq"
    sequence.write_bytes(FRAME_COUNT // 2 * (samples / "sc660.seq").read_bytes())
    interpreter = os.environ.get("FLIRPY_PYTHON")
    for name, path in ((f"{FRAME_COUNT} of 640x480", sequence), ("8 of 1024x768", samples / "t1030.csq")):
        with ExitStack() as stack:
            peers: dict[str, Callable[[], object]] = {}
            if interpreter:
                command = [interpreter, "-c", FLIRPY_SCRIPT, str(path)]
                process = stack.enter_context(
                    subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
                )
                peers["flirpy"] = partial(request_reading, process)
            yield Case(f"open, FLIR {path.suffix}, {name}", partial(read_max_celsius, path), peers)


def request_reading(process: subprocess.Popen) -> None:
    assert process.stdin and process.stdout
    process.stdin.write(b"\n")
    if not process.stdout.readline():
        raise RuntimeError("flirpy failed; check FLIRPY_PYTHON")


def _create_format_cases(directory: Path, frames: np.ndarray, label: str) -> Iterator[Case]:
    case, depth = partial(Case, seconds=0.15), frames.dtype.name
    for suffix in {"uint8": ["png", "jpg"], "uint16": ["png"], "float32": []}[depth]:
        cv2.imwrite(str(path := directory / f"reading.{suffix}"), frames[0])
        peer = partial(cv2.imread, str(path), cv2.IMREAD_UNCHANGED)
        yield case(f"read_image, {suffix}, {label}", partial(read_image, path), {"OpenCV": peer})

    cv2.imwritemulti(str(path := directory / "reading.tif"), list(frames), [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    peer = partial(cv2.imreadmulti, str(path), flags=cv2.IMREAD_UNCHANGED)
    yield case(
        f"open, TIFF stack of {FRAME_COUNT}, {label}", partial(read_all_frames, path), {"OpenCV": peer}
    )

    # NumPy only copies the bytes. irsight also detects dead pixels and frozen frames.
    frames.tofile(path := directory / "reading.raw")
    ours = partial(read_all_frames, path, format=FORMATS[depth], size=frames.shape[:0:-1])
    yield case(
        f"open, {FRAME_COUNT} raw frames, {label}",
        ours,
        {"NumPy": partial(read_raw_with_numpy, path, frames[0])},
    )

    if depth != "float32" and frames[0].size <= 640 * 512:
        write_video(path := directory / f"reading.{'mkv' if depth == 'uint16' else 'mp4'}", frames)
        peer = partial(read_video_with_opencv, path, depth == "uint16")
        yield case(f"open, video of {FRAME_COUNT}, {label}", partial(read_all_frames, path), {"OpenCV": peer})
