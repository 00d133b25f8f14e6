"""Software checks. Each probe runs in a child process, because native libraries crash on import on some boards."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path

from irsight.health.check import Check

PROBE_ENTRY_POINT_GROUP = "irsight.probes"
"""Probes of optional features. An entry point's name is the extra that installs the feature."""

_TIMEOUT_S = 300
_REINSTALL_HINT = "install irsight again; on a board, run the bundle's install.sh"
_CORES_HINT = "; it can also crash while cores are offline, so on a Jetson try: sudo nvpmodel -m 0"
_REQUIRED_PROBES = {
    "numpy": "probe_numpy",
    "cv2": "probe_opencv",
    "onnxruntime": "probe_onnxruntime",
    "av": "probe_video_encoder",
    "formats": "probe_file_formats",
    "library": "probe_library",
}


def check_software(bundle_directory: Path) -> Iterator[Check]:
    """Exercise the dependencies, the models and the extras. `bundle_directory` may contain a self-test."""
    all_passed = True
    for name, function in _REQUIRED_PROBES.items():
        hint = _REINSTALL_HINT + (_CORES_HINT if name == "onnxruntime" else "")
        check = _run_probe(name, f"irsight.health.probes:{function}", hint)
        all_passed &= check.status == "ok"
        yield check
    if not all_passed:
        yield Check("self-test", "unknown", "not run, because of the failures above")
        return
    yield _run_probe(
        "self-test", "irsight.health.probes:probe_models", _REINSTALL_HINT, str(bundle_directory)
    )
    for entry_point in entry_points(group=PROBE_ENTRY_POINT_GROUP):
        yield check_extra(entry_point.name, entry_point.value)


def check_extra(extra: str, probe: str) -> Check:
    """Run `probe` (`module:function`). A missing package is not a failure, but a broken one is."""
    hint = f"in irsight's source directory, run: pip install --upgrade '.[{extra}]'"
    check = _run_probe(extra, probe, hint)
    if missing := re.fullmatch(r"ModuleNotFoundError: No module named '(\w+)'", check.detail):
        return Check(extra, "unknown", f"not installed (no module {missing[1]}); optional")
    return check


def _run_probe(name: str, probe: str, hint: str, *arguments: str) -> Check:
    # The child imports what this process would, and nothing from the working directory.
    code = (
        f"import sys; sys.path[:] = {sys.path!r}; import pkgutil; "
        f"print(pkgutil.resolve_name({probe!r})(*sys.argv[1:]))"
    )
    try:
        child = subprocess.run(
            [sys.executable, "-c", code, *arguments],
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return Check(name, "failed", f"timed out after {_TIMEOUT_S} s", hint)
    if child.returncode == 0:
        return Check(name, "ok", child.stdout.strip().rpartition("\n")[2])
    if child.returncode < 0:
        return Check(name, "failed", f"crashed: {signal.strsignal(-child.returncode)}", hint)
    last_line = child.stderr.strip().rpartition("\n")[2]
    return Check(name, "failed", last_line.removeprefix("irsight.core.errors.InputError: "), hint)
