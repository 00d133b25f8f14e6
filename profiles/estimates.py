"""Count the aarch64 instructions of the workloads that `irsight profile --board` calibrates with.

Run it after changing a kernel or the `aerial` model. It needs the emulated board (deploy/emulated-board.sh) and
a C compiler, and rewrites edge/irsight/profiling/instruction_counts.json.
"""

import json
import tempfile
from pathlib import Path

from irsight.profiling.workloads import INSTRUCTION_COUNTS_PATH, WORKLOADS, hash_workload_model
from irsight_export.compiler import ARM_TARGETS, build_all
from profiles.instructions import CHECKOUT, build_plugin, count_instructions

CORES = {"armv8.0": "cortex-a53", "armv8.2": "cortex-a76"}
# Each getppid makes the plugin print its count, so the last two enclose one call after a warm-up call.
GUEST_CODE = """
import os, sys
from irsight.profiling.workloads import WORKLOADS
workload = WORKLOADS[sys.argv[1]]()
for _ in range(2):
    workload()
    os.getppid()
"""


def main() -> None:
    build_all(ARM_TARGETS)
    with tempfile.TemporaryDirectory() as directory:
        python, plugin = CHECKOUT / "build/board/python", build_plugin(Path(directory))
        counts = {
            name: {
                key: count_instructions(python, plugin, GUEST_CODE, name, core=core)
                for key, core in CORES.items()
            }
            for name in WORKLOADS
        }
    INSTRUCTION_COUNTS_PATH.write_text(json.dumps(counts | {"model": hash_workload_model()}, indent=2) + "\n")
    print(counts)


if __name__ == "__main__":
    main()
