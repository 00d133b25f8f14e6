"""The child processes that download a bundle's contents."""

import os
import subprocess
import sys
import tempfile


def run_download(*python_arguments: str) -> str | None:
    """Run Python with these arguments. Return None on success, or else the last line of its error output.

    If an exception interrupts the call, the child is killed and its temporary files are removed.
    """
    with tempfile.TemporaryDirectory(prefix="irsight-") as temporary_directory:
        child = subprocess.run(
            [sys.executable, *python_arguments],
            env=os.environ | {"TMPDIR": temporary_directory},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    return child.stderr.strip().rpartition("\n")[2] if child.returncode else None
