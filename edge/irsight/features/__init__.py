"""Feature functions for one image. `registry` provides the same features by name, for batches of chips.

Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irsight.features.completed_patterns import msmf_clbp
    from irsight.features.layered_hog import hog_lcm
    from irsight.features.local_patterns import scc_oc_rltp

__all__ = ["hog_lcm", "msmf_clbp", "scc_oc_rltp"]

# A module must not share its function's name: importing it would replace the function in this namespace.
_LAZY_IMPORTS = {
    "hog_lcm": "layered_hog",
    "msmf_clbp": "completed_patterns",
    "scc_oc_rltp": "local_patterns",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'irsight.features' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"irsight.features.{_LAZY_IMPORTS[name]}"), name)
    return value
