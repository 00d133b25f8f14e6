"""The contrast finder: regions of any size that are warmer than their surroundings. It needs no training.

A blob response on each pyramid level gives seeds. Each seed is grown into a closed region, which is scored
against its surround, and regions that belong to one object are merged.
"""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from irsight.core.frame import MAX_SIDE
from irsight.core.validation import require, validate_number
from irsight.finders.base import FinderContext
from irsight.finders.contrast_search import ContrastSearch
from irsight.finders.tiling import TiledDetector

POLARITIES = ("warm", "cold", "both")
MAX_CANDIDATES = 2048
_INVERSIONS = {"warm": (False,), "cold": (True,), "both": (False, True)}


@dataclass(frozen=True, slots=True)
class ContrastFinder:
    """The settings of the contrast finder. Implements `irsight.finders.base.Finder`."""

    kind: ClassVar[str] = "contrast"

    polarity: str = "warm"
    """Whether targets are `warm`, `cold` or `both`."""
    largest: int = MAX_SIDE
    """The longest side of a target, in pixels."""

    def __post_init__(self) -> None:
        require(self.polarity in POLARITIES, f"polarity must be warm, cold or both, got {self.polarity!r}")
        validate_number(self.largest, 2, MAX_SIDE, int)

    def create_detector(self, height: int, width: int, context: FinderContext) -> TiledDetector:
        search = ContrastSearch(height, width, _INVERSIONS[self.polarity], self.largest)
        return TiledDetector(search, context, max_candidates=MAX_CANDIDATES)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "ContrastFinder":
        return cls(state["polarity"], state["largest"])
