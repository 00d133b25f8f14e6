"""Find the kernel modules, and name their cached build products by a hash of everything that they depend on."""

import ast
import hashlib
import os
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import irsight.native
from irsight.native.abi import CHECKED

KERNEL_PACKAGE = "irsight_export.kernels"
_COMPILER = Path(__file__).parent
_KERNELS = _COMPILER.parent / "kernels"
_NATIVE = Path(irsight.native.__file__).parent
CACHE_DIRECTORY = Path(os.environ.get("IRSIGHT_KERNEL_CACHE") or _COMPILER.parents[2] / "build" / "kernels")


def list_kernel_modules() -> list[str]:
    """Return the modules that declare an entry point, as dotted names relative to the kernel package."""
    return [
        ".".join(path.relative_to(_KERNELS).with_suffix("").parts)
        for path in sorted(_KERNELS.rglob("*.py"))
        if re.search(rb"(?m)^@kernel", path.read_bytes())
    ]


def collect_sources(module: str) -> dict[str, bytes]:
    """Return the source of a kernel module and of the kernel and ABI modules that it imports, transitively."""
    sources: dict[str, bytes] = {}
    pending = [f"{KERNEL_PACKAGE}.{module}"]
    while pending:
        name = pending.pop()
        if name not in sources and (path := _find_source(name)):
            sources[name] = path.read_bytes()
            pending += _list_imports(sources[name])
    return sources


def get_ir_path(module: str, target: str) -> Path:
    """Return the cache path of a module's unoptimised IR, which all targets without bounds checks share."""
    variant = CHECKED if target == CHECKED else "portable"
    sources = [*collect_sources(module).values(), (_COMPILER / "entry.py").read_bytes()]
    digest = _hash([*sources, (_NATIVE / "abi.py").read_bytes(), _get_numba_version()])
    return CACHE_DIRECTORY / f"{module}.{variant}.{digest}.ll"


def get_object_path(module: str, target: str) -> Path:
    """Return the cache path of a module's object file. Its assembly has the same name, with the suffix `.s`."""
    sources = [(_COMPILER / name).read_bytes() for name in ("codegen.py", "targets.py")]
    digest = _hash([get_ir_path(module, target).name.encode(), *sources])
    return CACHE_DIRECTORY / f"{module}.{target}.{digest}.o"


def _find_source(name: str) -> Path | None:
    if match := re.fullmatch(r"irsight\.native\.(\w*abi)", name):
        path = _NATIVE / match[1]
    elif name.startswith(f"{KERNEL_PACKAGE}."):
        path = _KERNELS.joinpath(*name.split(".")[2:])
    else:
        return None
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


@cache
def _list_imports(source: bytes) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


@cache
def _get_numba_version() -> bytes:
    return version("numba").encode()


def _hash(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
