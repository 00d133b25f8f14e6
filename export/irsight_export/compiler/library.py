"""Compile the stale kernel modules in child processes, and link one library per target."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from irsight.native.abi import CHECKED
from irsight.native.library_path import get_library_path
from irsight_export.compiler.cache import (
    CACHE_DIRECTORY,
    collect_sources,
    get_object_path,
    list_kernel_modules,
)
from irsight_export.compiler.targets import SHIPPED

log = logging.getLogger(__name__)

_MATHS = ("exp", "exp2", "log", "log2", "log1p", "pow", "sin", "cos", "floor", "ceil", "rint", "trunc")
SYSTEM_SYMBOLS = ("memcpy", "memmove", "memset", "sched_yield", *_MATHS, *(name + "f" for name in _MATHS))


def compile_modules(modules: Sequence[str], targets: Sequence[str]) -> None:
    """Bring the cached object files of the kernel `modules` up to date for each of `targets`."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for is_checked in (False, True):
        group = [target for target in targets if (target == CHECKED) == is_checked]
        stale = [name for name in modules if not all(get_object_path(name, t).exists() for t in group)]
        if stale:
            _run_workers(stale, group)


def _run_workers(modules: list[str], targets: list[str]) -> None:
    log.info("compiling kernels: %s", ", ".join(modules))
    environment = os.environ | {
        # numba must emit IR that is not yet specialised for this machine.
        "NUMBA_OPT": "0",
        "NUMBA_LOOP_VECTORIZE": "0",
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": str(int(CHECKED in targets)),
    }
    # An isolated pip build removes an editable install's directories from PYTHONPATH, so sys.path is copied.
    script = (
        f"import sys; sys.path[:] = {sys.path!r}; from irsight_export.compiler.codegen import main; main()"
    )
    modules.sort(key=lambda name: -sum(map(len, collect_sources(name).values())))
    command = [sys.executable, "-c", script, ",".join(targets), *modules]
    worker_count = min(len(modules), len(os.sched_getaffinity(0)))
    workers = [subprocess.Popen(command, env=environment) for _ in range(worker_count)]
    exit_codes = [worker.wait() for worker in workers]
    if any(exit_codes):
        raise RuntimeError("a kernel did not compile; the cause is above")


def link_library(objects: Sequence[Path], output: Path) -> None:
    """Link a shared library. Raise RuntimeError if it needs a symbol outside libc and libm."""
    with tempfile.TemporaryDirectory(dir=output.parent) as directory:
        temporary = Path(directory) / "library.so"
        linker = [
            sys.executable,
            "-m",
            "ziglang",
            "ld.lld",
            "-shared",
            "-o",
            *map(str, [temporary, *objects]),
        ]
        stubs = [f"--defsym={name}=0" for name in SYSTEM_SYMBOLS]
        trial = subprocess.run([*linker, "-z", "defs", *stubs], capture_output=True, text=True)
        if trial.returncode:
            raise RuntimeError(f"the kernels do not link; check that none allocates\n{trial.stderr}")
        # Segments aligned to 64 KB load under every page size, including the Pi 5's 16 KB.
        subprocess.run([*linker, "-z", "max-page-size=65536", "-z", "noexecstack"], check=True)
        temporary.replace(output)


def build_all(targets: Sequence[str] = SHIPPED) -> list[Path]:
    """Return the library of each target, after building those that are missing or stale."""
    paths = {target: get_library_path(target) for target in targets}
    missing = [target for target, path in paths.items() if not path.exists()]
    if missing:
        modules = list_kernel_modules()
        compile_modules(modules, missing)
        for target in missing:
            output = paths[target]
            link_library([get_object_path(module, target) for module in modules], output)
            for stale in set(output.parent.glob(f"{target}.*.so")) - {output}:
                stale.unlink(missing_ok=True)
    return list(paths.values())


def build(target: str) -> Path:
    """Return the library of one target, after building it if it is missing or stale."""
    return build_all([target])[0]


def read_assembly(module: str, target: str) -> str:
    """Return the assembly of a kernel module, such as `convolution.network`."""
    compile_modules([module], [target])
    return get_object_path(module, target).with_suffix(".s").read_text()
