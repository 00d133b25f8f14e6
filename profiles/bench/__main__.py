"""Run the benchmarks on one thread and print them as Markdown."""

import argparse
import os
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

import cv2

from irsight.native import kernels
from irsight.native.loader import get_host_target
from profiles.bench.harness import Case, Setup, measure_case


def format_row(case: Case) -> str:
    times = measure_case(case)
    ours = times.pop("irsight")
    peers = "; ".join(f"{name} {ms:.4g} ms (**{ms / ours:.1f}x**)" for name, ms in times.items())
    return f"| {case.name} | {ours:.4g} | {peers} |"


def main() -> None:
    areas = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "harness")
    parser = argparse.ArgumentParser(prog="python -m profiles.bench", description=__doc__)
    parser.add_argument("--data", type=Path, help="directory of the public data sets")
    parser.add_argument("--peers", type=Path, help="directory of the peer networks")
    parser.add_argument("--only", nargs="+", choices=areas, default=areas)
    parser.add_argument("--match", default="", help="run the cases whose names contain this text")
    parser.add_argument(
        "--library", choices=("x86-64-v2", "x86-64-v3"), help="use this older level's kernels"
    )
    arguments = parser.parse_args()
    kernels.target = arguments.library or get_host_target()
    cv2.setNumThreads(1)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        "# Speed\n\nWritten by `make bench`; the method is in [docs/benchmarks.md](../../docs/benchmarks.md)."
    )
    print(f"{processor[1] if processor else 'Unnamed processor'}, library `{kernels.target}`, ", end="")
    print(f"Python {sys.version.split()[0]}. Medians; a ratio above 1 means that irsight is faster.")
    for area in arguments.only:
        print(f"\n## {area.capitalize()}\n\n| Case | irsight, ms | Peers |\n|---|---|---|")
        with tempfile.TemporaryDirectory() as scratch:
            setup = Setup(arguments.data, arguments.peers, Path(scratch))
            for case in import_module(f"profiles.bench.{area}").generate_cases(setup):
                if arguments.match in case.name:
                    print(format_row(case), flush=True)


main()
