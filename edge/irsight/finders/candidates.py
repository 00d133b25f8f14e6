"""The boxes that a finder proposes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    """Candidate boxes in descending order of score."""

    boxes: np.ndarray
    """float32 (n, 4): x, y, width, height, inside the frame."""
    log_odds: np.ndarray
    """float32 (n,): the finder's log-odds that each box is a target; 0 is its default threshold."""
    classes: np.ndarray | None = None
    """float32 (n, classes) probabilities, each row summing to 1; None if the finder does not classify."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, selection: slice | np.ndarray) -> "Candidates":
        classes = None if self.classes is None else self.classes[selection]
        return Candidates(self.boxes[selection], self.log_odds[selection], classes)
