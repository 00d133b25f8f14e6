import shutil

import pytest
from llvmlite import binding

from irsight.native.abi import CHECKED
from irsight_export.compiler import TARGETS, cache
from irsight_export.compiler.library import link_library, read_assembly


def test_a_library_with_an_undefined_symbol_is_rejected(tmp_path):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TARGETS["aarch64"].triple).create_target_machine(reloc="pic")
    source = "declare void @NRT_Allocate()\ndefine void @f() {\ncall void @NRT_Allocate()\nret void\n}"
    (tmp_path / "f.o").write_bytes(machine.emit_object(binding.parse_assembly(source)))
    with pytest.raises(RuntimeError, match="NRT_Allocate"):
        link_library([tmp_path / "f.o"], tmp_path / "f.so")


@pytest.mark.parametrize(
    ("module", "instruction"),
    [
        ("cascade.channels", "uqadd"),
        ("cascade.trees", "cmhi"),
        ("imaging.pyramid", "ld2"),
        ("contrast.seeds", "urhadd"),
    ],
)
def test_hot_loops_use_neon_on_bytes(module, instruction):
    assert any(
        instruction in line and ".16b" in line for line in read_assembly(module, "aarch64").splitlines()
    )


def test_nested_kernel_modules_are_found():
    modules = cache.list_kernel_modules()
    assert "convolution.network" in modules and "convolution.dot_product" not in modules


@pytest.mark.parametrize(
    ("directory", "file", "is_dependency"),
    [
        ("_KERNELS", "convolution/dot_product.py", True),
        ("_KERNELS", "convolution/nms.py", False),
        ("_NATIVE", "convolution_abi.py", True),
        ("_NATIVE", "detection_abi.py", False),
        ("_COMPILER", "codegen.py", True),
        ("_COMPILER", "library.py", False),
    ],
)
def test_an_object_is_stale_only_after_a_dependency_changes(
    tmp_path, monkeypatch, directory, file, is_dependency
):
    copy = shutil.copytree(
        getattr(cache, directory), tmp_path / "copy", ignore=shutil.ignore_patterns("*.so", "tmp*")
    )
    monkeypatch.setattr(cache, directory, copy)
    before = cache.get_object_path("convolution.network", "aarch64")
    with (copy / file).open("a") as source:
        source.write("# edited\n")
    assert (cache.get_object_path("convolution.network", "aarch64") != before) == is_dependency


def test_targets_without_bounds_checks_share_their_ir():
    paths = {target: cache.get_ir_path("convolution.network", target) for target in TARGETS}
    assert paths.pop(CHECKED) not in paths.values() and len(set(paths.values())) == 1
