"""The Python archive for systems whose own interpreter is too old."""

import tarfile
import tempfile
from pathlib import Path

from irsight.boards.profile import System
from irsight.core.errors import InputError
from irsight_export.bundle.fetch import run_download

# Python is relocatable, but OpenSSL looks for its certificates below the prefix that it was installed for.
_INSTALLED_PREFIX = "/opt/irsight/current/python"
_EXCLUDED_PATTERNS = (
    *("conda-meta", "include", "man", "share", "*-conda*", "lib/*.a", "lib/python3*/site-packages/*"),
    *("ssl/cacert.pem", "ssl/cert.pem", "ssl/certs"),
)
# The system's store receives updates and includes the user's own certificate authorities; conda's does neither.
_CERTIFICATE_LINKS = {"ssl/cert.pem": "/etc/ssl/certs/ca-certificates.crt", "ssl/certs": "/etc/ssl/certs"}


def write_python_archive(system: System, archive_path: Path) -> None:
    """Fetch `system`'s version of Python for aarch64 from conda-forge, and write it as a `.tar.gz`."""
    with tempfile.TemporaryDirectory(prefix="irsight-") as directory:
        prefix, script = Path(directory, "python"), Path(__file__).with_name("conda_python.py")
        error = run_download(str(script), system.python, str(prefix), system.glibc, _INSTALLED_PREFIX)
        if error is not None:
            raise InputError(
                f"cannot fetch Python {system.python} from conda-forge ({error}); try again, "
                f"or give --no-python and install Python {system.python} on the board yourself"
            )
        pack_python(prefix, archive_path)


def pack_python(prefix: Path, archive_path: Path) -> None:
    """Archive the runtime files of the conda environment `prefix`, linked to the system's certificate store."""
    excluded = {
        str(path.relative_to(prefix.parent))
        for pattern in _EXCLUDED_PATTERNS
        for path in prefix.glob(pattern)
    }
    with tarfile.open(archive_path, "w:gz", compresslevel=1) as archive:
        archive.add(prefix, prefix.name, filter=lambda member: None if member.name in excluded else member)
        for name, target in _CERTIFICATE_LINKS.items():
            link = tarfile.TarInfo(f"{prefix.name}/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
