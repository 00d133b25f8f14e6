"""The cascade finder: boosted trees slide over channel features, and a small network refines their windows."""

from dataclasses import dataclass
from typing import Any, ClassVar

from irsight.finders.base import FinderContext
from irsight.finders.cascade.detector import CascadeDetector
from irsight.finders.cascade.refiner import Refiner
from irsight.finders.cascade.search import CascadeSearch
from irsight.finders.cascade.trees import BoostedTrees


@dataclass(frozen=True, eq=False)
class CascadeFinder:
    """Implements `irsight.finders.base.Finder` for stored models. It can no longer be trained."""

    kind: ClassVar[str] = "cascade"
    trees: BoostedTrees
    refiner: Refiner

    @property
    def class_count(self) -> int:
        return self.refiner.class_count

    def create_detector(self, height: int, width: int, context: FinderContext) -> CascadeDetector:
        return CascadeDetector(CascadeSearch(self.trees, height, width), self.refiner, context)

    def to_dict(self) -> dict[str, Any]:
        return self.trees.to_dict() | {"refiner": self.refiner.to_dict()}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "CascadeFinder":
        return cls(BoostedTrees.from_dict(state), Refiner.from_dict(state["refiner"]))
