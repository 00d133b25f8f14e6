"""The hatchling hook that compiles the kernels into the package, and adds the deploy files and board profiles."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKernels(BuildHookInterface):
    """Runs before each wheel is built."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path[:0] = [str(Path(self.root, directory)) for directory in ("edge", "export")]
        from irsight.native.loader import get_host_target
        from irsight.utils.resources import list_wheel_entries
        from irsight_export.compiler import build_all

        if version == "editable":
            # A checkout reads its data files in place, and compiles other targets on first use.
            build_all([get_host_target()])
        else:
            build_all()
            build_data["force_include"] |= {str(path): name for name, path in list_wheel_entries().items()}
