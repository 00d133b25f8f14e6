"""Every library computes the same bits. The ARM libraries run on the emulated board."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from irsight.finders.base import find_candidates
from irsight.native.loader import get_host_target
from irsight_export.compiler import build
from irsight_export.compiler.library import read_assembly
from tests.reference import convolution as reference

CHECKOUT = Path(__file__).parents[2]
X86_TARGETS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
SCRIPT = """
import pickle, sys
from irsight.finders.base import find_candidates
from irsight.finders.cnn.executor import NetworkExecutor
from irsight.finders.cnn.packing import pack_network
from irsight.native import kernels
from irsight.native.loader import get_host_target
from irsight.utils.thread_pool import ThreadPool

kernels.target = sys.argv[1] or get_host_target()
finder, cases = pickle.load(sys.stdin.buffer)
outputs = []
for network, grey in cases:
    executor = NetworkExecutor(pack_network(network), *grey.shape, 2)
    executor.run(grey, thread_pool=ThreadPool(2))
    outputs.append(executor.output[..., : network.channel_counts[-1]].tobytes())
candidates = find_candidates(finder, cases[0][1])
values = [array.tolist() for array in (candidates.boxes, candidates.log_odds, candidates.classes)]
pickle.dump((kernels.target, outputs, values), sys.stdout.buffer, 4)
"""


def check_library(python, target, *, is_selected_at_load=False, **environment):
    finder = reference.create_finder(min_log_odds=1.0, min_frame_size=(200, 150), level_count=2)
    noise = np.random.default_rng(0).integers(0, 256, (100, 190), np.uint8)
    cases = [
        (finder.network, noise),
        *((reference.create_irregular_network(s), noise[:50]) for s in range(5)),
    ]
    cases += [(reference.create_saturating_network(w), np.full((32, 64), 255, np.uint8)) for w in (-127, 127)]
    build(target)
    output = subprocess.check_output(
        [python, "-c", SCRIPT, "" if is_selected_at_load else target],
        input=pickle.dumps((finder, cases), 4),
        env=os.environ | {"PYTHONPATH": str(CHECKOUT / "edge")} | environment,
    )
    loaded_target, outputs, values = pickle.loads(output)
    candidates = find_candidates(finder, noise)
    assert loaded_target == target
    assert outputs == [reference.run_network(*case).tobytes() for case in cases]
    assert len(candidates) > 20
    assert values == [array.tolist() for array in (candidates.boxes, candidates.log_odds, candidates.classes)]


@pytest.mark.parametrize("target", X86_TARGETS)
def test_x86_libraries_are_bit_identical(target):
    if get_host_target() not in X86_TARGETS[X86_TARGETS.index(target) :]:
        pytest.skip(f"this processor cannot run {target}")
    check_library(sys.executable, target)


@pytest.mark.parametrize(("core", "target"), [("cortex-a53", "aarch64"), ("cortex-a76", "aarch64-dotprod")])
def test_arm_libraries_are_selected_and_bit_identical(emulated_board, core, target):
    check_library(emulated_board / "python", target, is_selected_at_load=True, QEMU_CPU=core)


@pytest.mark.parametrize(
    ("target", "instruction", "min_fraction"),
    [
        ("aarch64", "smlal", 0.65),
        ("aarch64-dotprod", "sdot", 0.8),
        ("x86-64-v3", "vpmaddubsw", 0.3),
        ("x86-64-v4", "vpdpbusd", 0.38),
    ],
)
def test_the_innermost_loop_is_mostly_multiplications(target, instruction, min_fraction):
    function = read_assembly("convolution.network", target).split("\nconvolve_row_16_byte:")[1]
    blocks = function.split(".Lfunc_end")[0].split("\n.LBB")
    loop = max(blocks, key=lambda block: block.count(instruction)).splitlines()[1:]
    opcodes = [line.split()[0] for line in loop if line.strip() and line.strip()[0] not in "#/."]
    opcodes = opcodes[: 1 + next(i for i, opcode in enumerate(opcodes) if opcode.startswith(("b.", "j")))]
    assert sum(opcode.startswith(instruction) for opcode in opcodes) >= min_fraction * len(opcodes)
