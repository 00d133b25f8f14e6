"""Install a Python interpreter from conda-forge.

The Makefile runs this file as a script before irsight is installed, so it imports only py-rattler:

    python conda_python.py VERSION PREFIX [ARM_GLIBC FINAL_PREFIX]
"""

import asyncio
import sys
from pathlib import Path

import rattler


def install_python(
    version: str, prefix: Path, arm_glibc: str | None = None, final_prefix: str | None = None
) -> None:
    """Install CPython `version` ("3.14") into the directory `prefix`.

    Args:
        arm_glibc: Select aarch64 packages for this glibc version ("2.27"). The default is this machine.
        final_prefix: The path that installed files refer to, if the directory will be moved.
    """
    if arm_glibc is None:
        platform = rattler.Subdir.current()
        system_packages = [package.into_generic() for package in rattler.VirtualPackage.detect()]
    else:
        platform = rattler.Subdir("linux-aarch64")
        system_packages = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(package_version), rattler.BuildString("0")
            )
            for name, package_version in (("__unix", "0"), ("__linux", "4.9"), ("__glibc", arm_glibc))
        ]

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            # The "_cp" suffix of the ABI excludes the free-threaded build, which cannot load irsight's library.
            [f"python {version}.*", f"python_abi {version}.* *_cp{version.replace('.', '')}"],
            platforms=[platform, "noarch"],
            virtual_packages=system_packages,
        )
        await rattler.install(
            records, prefix, platform=platform, show_progress=False, alternative_target_prefix=final_prefix
        )

    asyncio.run(solve_and_install())


if __name__ == "__main__":
    install_python(sys.argv[1], Path(sys.argv[2]).resolve(), *sys.argv[3:])
