"""Count the aarch64 instructions per frame under emulation, for irsight and YOLO26n, on ARMv8.0 and ARMv8.2.

Needs the emulated board (deploy/emulated-board.sh) and a C compiler. Prints Markdown.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import irsight
from irsight_export.compiler import ARM_TARGETS, build_all

CHECKOUT = Path(__file__).parents[1]
CORES = {"ARMv8.0": "cortex-a53", "ARMv8.2": "cortex-a76"}
WARM_UP_COUNT = 2


class Workload(NamedTuple):
    """Every `step`-th frame of `source`, a path in the data directory or None for the simulator."""

    source: str | None
    frame_count: int
    step: int
    is_tracked: bool


WORKLOADS = {
    "hotspot": Workload("aerial/val/images", 10, 17, False),
    "aerial": Workload("aerial/val/images", 10, 17, False),
    "ground": Workload(None, 30, 1, True),
    "sky": Workload("sky/val/IR_DRONE_150.mp4", 30, 1, True),
    "sea": Workload(None, 30, 1, True),
}

# The plugin prints its count at each getppid call, so two calls enclose the measured code.
PIPELINE_SCRIPT = f"""
import os, sys, numpy, irsight
pipeline = irsight.Pipeline.load(sys.argv[1], track=sys.argv[3] == "True")
frames = [irsight.Frame(image, i, i / 30) for i, image in enumerate(numpy.load(sys.argv[2]))]
for frame in frames:
    if frame.index == {WARM_UP_COUNT}:
        os.getppid()
    pipeline.process(frame)
os.getppid()
"""
PEER_SCRIPT = """
import os, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
(source,) = session.get_inputs()
feed = {source.name: numpy.random.default_rng(0).random(source.shape, numpy.float32)}
for _ in range(2):
    session.run(None, feed)
    os.getppid()
"""


def build_plugin(directory: Path) -> Path:
    """Compile the QEMU plugin that counts instructions into `directory`, and return its path."""
    banner = subprocess.check_output(["qemu-aarch64", "--version"], text=True)
    major = int(re.findall(r"version (\d+)", banner)[0])
    plugin, version = directory / "instructions.so", f"-DPLUGIN_VERSION={1 if major < 9 else 2}"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", version, "-o", plugin, source], check=True)
    return plugin


def count_instructions(
    python: Path, plugin: Path, code: str, *arguments: object, core: str | None = None
) -> int:
    """Run `code` on the emulated `core`, and return the instructions between its last two getppid calls."""
    environment = os.environ | {
        "QEMU_PLUGIN": str(plugin),
        "QEMU_CPU": core or os.environ.get("QEMU_CPU", CORES["ARMv8.0"]),
        "PYTHONPATH": f"{CHECKOUT / 'edge'}:{CHECKOUT / 'export'}",
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = [str(python), "-c", code, *map(str, arguments)]
    guest = subprocess.run(command, env=environment, capture_output=True, text=True)
    if guest.returncode:
        sys.exit(guest.stderr)
    *_, start, end = map(int, re.findall(r"^instructions (\d+)$", guest.stderr, re.MULTILINE))
    return end - start


def _read_images(workload: Workload, data: Path | None) -> list[np.ndarray]:
    path = data / workload.source if data and workload.source else None
    with irsight.open(path) as source:
        frames = islice(source, 0, None, workload.step if path else 1)
        return [frame.image for frame in islice(frames, WARM_UP_COUNT + workload.frame_count)]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m profiles.instructions", description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="directory of the public data sets (default: simulated frames)"
    )
    parser.add_argument(
        "--peers", type=Path, help="directory with yolo26n-WxH.onnx (default: count irsight alone)"
    )
    parser.add_argument("--board", type=Path, default=CHECKOUT / "build/board", help="the emulated board")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    arguments = parser.parse_args()
    if not (arguments.board / "python").exists():
        parser.error(f"{arguments.board} is not an emulated board; run deploy/emulated-board.sh")
    return arguments


def main() -> None:
    arguments = _parse_arguments()
    build_all(ARM_TARGETS)
    print("# Instructions\n\nMillions of aarch64 instructions per frame, counted under emulation.")
    print("The command and method are in [docs/kernels.md](../../docs/kernels.md#count-instructions).\n")
    print("| Model | Frames | Instruction set | irsight | YOLO26n | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        count_on_board = partial(count_instructions, arguments.board / "python", build_plugin(Path(scratch)))
        count_peer, stack = cache(partial(count_on_board, PEER_SCRIPT)), Path(scratch) / "frames.npy"
        for model in arguments.only:
            workload = WORKLOADS[model]
            images = _read_images(workload, arguments.data)
            np.save(stack, images)
            frame_count, size = len(images) - WARM_UP_COUNT, "{1}x{0}".format(*images[0].shape)
            source = (arguments.data and workload.source) or "the simulator"
            frames = f"{frame_count} of {source}, {size}, {'tracked' if workload.is_tracked else 'untracked'}"
            peer = arguments.peers and arguments.peers / f"yolo26n-{size}.onnx"
            for name, core in CORES.items():
                total = count_on_board(PIPELINE_SCRIPT, model, stack, workload.is_tracked, core=core)
                comparison = " | "
                if peer and peer.exists():
                    peer_count = count_peer(peer, core=core)
                    comparison = f"{peer_count / 1e6:.0f} | {peer_count * frame_count / total:.1f}x"
                print(
                    f"| `{model}` | {frames} | {name} | {total / frame_count / 1e6:.2f} | {comparison} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
