"""Target recognition for thermal cameras on small ARM boards.

Names are imported on first use, so a command pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irsight import features, geolocation, rules
    from irsight.core.errors import InputError
    from irsight.core.frame import Frame
    from irsight.core.result import Result, Target
    from irsight.pipeline.pipeline import Pipeline
    from irsight.sources import open

__version__ = "0.2.0"
__all__ = ["Frame", "InputError", "Pipeline", "Result", "Target", "features", "geolocation", "open", "rules"]

_LAZY_IMPORTS = {
    "Frame": "core.frame",
    "InputError": "core.errors",
    "Pipeline": "pipeline",
    "Result": "core.result",
    "Target": "core.result",
    "open": "sources",
}


def __getattr__(name: str) -> Any:
    if name in ("features", "geolocation", "rules"):
        return import_module(f"irsight.{name}")
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'irsight' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"irsight.{_LAZY_IMPORTS[name]}"), name)
    return value
