"""Reading of small, user-written TOML files."""

import sys
from pathlib import Path
from typing import Any

from irsight.core.errors import InputError

MAX_BYTES = 1 << 20


def read_toml(path: Path, kind: str, example: str) -> dict[str, Any]:
    """Parse the file. Error messages call it a `kind` file, and show `example` as a valid line."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path}: too large for a {kind}; give a TOML file")
        return tomllib.loads(data.decode("utf-8-sig"))
    except FileNotFoundError:
        raise InputError(f"{path}: no such {kind} file; check the name") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}; write lines such as {example}") from None
