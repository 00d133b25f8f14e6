"""Optimise portable IR for each target. This runs in a child process, because numba reads its settings once."""

import fcntl
import re
import sys
from importlib import import_module

from llvmlite import binding

from irsight.native.abi import CHECKED
from irsight.utils.file_io import write_atomically
from irsight_export.compiler.cache import collect_sources, get_ir_path, get_object_path
from irsight_export.compiler.targets import TARGETS


def _link_target_ir(module: binding.ModuleRef, kernel_module: str, target: str) -> None:
    """Link in the functions that a source's `emit_target_ir(instruction_set)` defines for this target."""
    for name, source in collect_sources(kernel_module).items():
        if re.search(rb"(?m)^def emit_target_ir", source):
            library = binding.parse_assembly(
                import_module(name).emit_target_ir(TARGETS[target].instruction_set)
            )
            defined = [function.name for function in library.functions if not function.is_declaration]
            library.triple, library.data_layout = module.triple, module.data_layout
            module.link_in(library)
            for symbol in defined:
                module.get_function(symbol).linkage = "internal"


def _generate_code(kernel_module: str, portable_ir: str, target: str) -> tuple[bytes, str]:
    processor = TARGETS[target]
    machine = binding.Target.from_triple(processor.triple).create_target_machine(
        cpu=processor.cpu, features=processor.features, opt=3, reloc="pic", codemodel="small"
    )
    # With its optimiser off, numba forbids inlining and optimising what it emits.
    module = binding.parse_assembly(
        re.sub(r"\b(noinline|optnone|optsize|minsize)\b", "nounwind", portable_ir)
    )
    module.triple, module.data_layout = processor.triple, str(machine.target_data)
    for function in module.functions:
        if not function.is_declaration:
            function.add_function_attribute(
                "noinline" if function.name.startswith("body_") else "alwaysinline"
            )
    _link_target_ir(module, kernel_module, target)
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = target != CHECKED
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module.clone()), machine.emit_assembly(module)


def _compile_module(module: str, targets: list[str]) -> None:
    for target in targets:
        ir_path, object_path = get_ir_path(module, target), get_object_path(module, target)
        if object_path.exists():
            continue
        if not ir_path.exists():
            from irsight_export.compiler.entry import generate_portable_ir

            write_atomically(ir_path, generate_portable_ir(module).encode())
        code, assembly = _generate_code(module, ir_path.read_text(), target)
        write_atomically(object_path.with_suffix(".s"), assembly.encode())
        write_atomically(object_path, code)


def main() -> None:
    """Compile the modules in `sys.argv[2:]` for the comma-separated targets in `sys.argv[1]`.

    File locks divide the modules among all running workers. The first pass skips the locked modules, and the
    second waits for them.
    """
    targets, modules = sys.argv[1].split(","), sys.argv[2:]
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for operation in (fcntl.LOCK_EX | fcntl.LOCK_NB, fcntl.LOCK_EX):
        for module in modules:
            with get_ir_path(module, targets[0]).with_suffix(".lock").open("w") as lock:
                try:
                    fcntl.flock(lock, operation)
                except BlockingIOError:
                    continue
                _compile_module(module, targets)
