"""Fuse the finder's and the recogniser's scores into one probability per class, and hold the thresholds."""

from dataclasses import astuple, dataclass, field, fields
from typing import Any

import numpy as np

from irsight.classification.classifier import UNKNOWN
from irsight.classification.recogniser import CropSettings
from irsight.core.validation import require, validate_array, validate_names, validate_number
from irsight.finders.candidates import Candidates
from irsight.native import kernels

BACKGROUND = "background"
MAX_SCENE_THRESHOLD = 0.8
"""The maximum score threshold of a scene, unless the default is higher: a wrong scene hides no strong target."""
MAX_FINDER_THRESHOLD = 0.0
"""The maximum finder threshold, so every candidate that the finder accepts reaches the recogniser."""
_EMPTY_MATRIX = np.zeros((0, 0), np.float32)


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Stored as a list, so the field order is part of the model format."""

    finder: float = -3.0
    """The minimum log-odds of a candidate that the recogniser classifies."""
    score: float = 0.5
    """The minimum score of a reported target."""

    @classmethod
    def from_dict(cls, state: list[float]) -> "Thresholds":
        """Validate and load the stored list."""
        finder, score = state
        return cls(validate_number(finder, -100, MAX_FINDER_THRESHOLD), validate_number(score, 0, 1))


@dataclass(frozen=True, slots=True)
class Weights:
    """The fused log-odds are linear in each stage's log-odds, and class probabilities are a weighted product.

    Stored as a list, so the field order is part of the model format.
    """

    finder_only_gain: float = 1.0
    finder_only_offset: float = 0.0
    """These two apply to candidates that the recogniser has not classified."""
    finder: float = 1.0
    recogniser: float = 0.0
    offset: float = 0.0
    finder_class: float = 1.0
    recogniser_class: float = 1.0


@dataclass(frozen=True, eq=False)
class ScoreFusion:
    """The output classes of a detector, and how its stages' scores combine.

    A finder's classes are the first of `classes`; a recogniser may add others after them.
    """

    classes: tuple[str, ...] = ("hotspot",)
    weights: Weights = field(default_factory=Weights)
    class_indices: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each of the recogniser's classes, its index in `classes`, or -1 for background."""
    crop_settings: CropSettings = field(default_factory=CropSettings)
    default: Thresholds = field(default_factory=Thresholds)
    scenes: dict[str, Thresholds] = field(default_factory=dict)
    keep_confident: bool = False
    """The recogniser may relabel a candidate that the finder accepts as `unknown`, but not discard it."""
    class_transitions: np.ndarray | None = None
    """float32 (finder classes, classes), for a site recogniser: each output class's weight given the finder's
    class, in place of the two class weights. A zero row leaves that class's candidates unchanged."""

    def __post_init__(self) -> None:
        require(
            not self.keep_confident or UNKNOWN in self.classes, f"keep_confident needs the class {UNKNOWN!r}"
        )
        unknown_index = self.classes.index(UNKNOWN) if UNKNOWN in self.classes else -1
        settings = np.array([*astuple(self.weights), unknown_index, self.keep_confident], np.float32)
        object.__setattr__(self, "_settings", settings)

    def accepts_finder(self, finder_class_count: int) -> bool:
        """Return whether a finder with this many classes (0 if it does not classify) fits these settings."""
        if self.class_transitions is None:
            return finder_class_count in (0, len(self.classes))
        return finder_class_count == len(self.class_transitions)

    def thresholds(self, scene: str | None) -> Thresholds:
        """Return the thresholds for a scene label, or the default for None or a label without its own."""
        selected = self.scenes.get(scene or "")
        if selected is None:
            return self.default
        return Thresholds(selected.finder, min(selected.score, max(MAX_SCENE_THRESHOLD, self.default.score)))

    def probabilities(
        self, candidates: Candidates, examined: np.ndarray, recognised: np.ndarray
    ) -> np.ndarray:
        """Return float32 (n, classes) probabilities; a row's sum is the probability of any target.

        Row i of float32 `recognised` is the recogniser's output for candidate `examined[i]` (int64).
        """
        result = np.empty((len(candidates), len(self.classes)), np.float32)
        prior = _EMPTY_MATRIX if candidates.classes is None else candidates.classes
        transitions = _EMPTY_MATRIX if self.class_transitions is None else self.class_transitions
        if len(transitions) and len(result) and prior.shape[1] != len(transitions):
            raise ValueError(f"expected {len(transitions)} finder classes, got {prior.shape[1]}")
        settings = self._settings  # type: ignore[attr-defined]
        kernels.fuse_scores(
            candidates.log_odds,
            prior,
            examined,
            recognised,
            self.class_indices,
            transitions,
            settings,
            result,
        )
        return result

    def to_dict(self) -> dict[str, Any]:
        """Return the `decision` entry of a model manifest."""
        state = {
            "classes": self.classes,
            "weights": astuple(self.weights),
            "meanings": self.class_indices,
            "framing": self.crop_settings.to_dict(),
            "default": astuple(self.default),
            "scenes": [[scene, astuple(thresholds)] for scene, thresholds in self.scenes.items()],
            "keep_strong": self.keep_confident,
        }
        if self.class_transitions is not None:
            state["class_transitions"] = self.class_transitions
        return state

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> "ScoreFusion":
        """Validate and load the result of `to_dict`."""
        classes, weight_count = validate_names(state["classes"]), len(fields(Weights))
        require(
            len(state["weights"]) == weight_count,
            f"expected {weight_count} weights, got {len(state['weights'])}",
        )
        transitions = state.get("class_transitions")
        if transitions is not None:
            transitions = validate_array(transitions, np.float32, (None, len(classes)), 0, 1e6)
            require(0 < len(transitions) <= len(classes), f"class_transitions has {len(transitions)} rows")
        return cls(
            classes,
            Weights(*(validate_number(weight, -100, 100) for weight in state["weights"])),
            validate_array(state["meanings"], np.int32, (None,), -1, len(classes) - 1),
            CropSettings.from_dict(state["framing"]),
            Thresholds.from_dict(state["default"]),
            {str(scene): Thresholds.from_dict(thresholds) for scene, thresholds in state["scenes"]},
            bool(state["keep_strong"]),
            transitions,
        )
