"""The result of one health check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """The field names are the keys of `doctor --json`."""

    name: str
    status: Literal["ok", "warning", "failed", "unknown"]
    detail: str
    remedy: str | None = None
