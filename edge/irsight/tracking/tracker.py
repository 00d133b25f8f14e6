"""The tracker: owns the kernels' memory, and converts their rows into targets."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from irsight.core.frame import MAX_SIDE, Frame
from irsight.core.result import Target
from irsight.native import kernels
from irsight.native import tracking_abi as abi
from irsight.tracking.frame_clock import FrameClock
from irsight.tracking.history import FEATURE_COUNT, HistoryClassifier

_INITIAL_CAPACITY = 64


class Tracker:
    """Call `associate` and then `update` for each frame, or `hold` during a flat-field correction."""

    def __init__(self, classes: Sequence[str], history: HistoryClassifier | None = None) -> None:
        self._history, self._history_features = history, np.empty(FEATURE_COUNT)
        self.classes = tuple(classes)
        self._clock = FrameClock()
        self._state = np.zeros(abi.STATE_SIZE)
        self._signatures = np.zeros((2, abi.THUMBNAIL + abi.THUMBNAIL_SIZE, abi.PROFILE_SIZE), np.int16)
        self._strip_sums, self._sums = np.empty(MAX_SIDE, np.uint16), np.empty(2 * MAX_SIDE, np.int32)
        self._grid = np.empty((abi.MAX_GRID_SIZE, abi.MAX_GRID_SIZE), np.int32)
        self._table = np.zeros((0, abi.CLASS_VOTES + len(self.classes)))
        self._boxes: np.ndarray | None = None
        self._reserve(_INITIAL_CAPACITY)

    @property
    def is_continuous(self) -> bool:
        """Whether frames are treated as video. If not, every box above the threshold is reported at once."""
        return not self._state.item(abi.IS_STILL) or self.has_continuous_stills

    @property
    def has_continuous_stills(self) -> bool:
        """Whether the recent still images have continued one another like video frames."""
        return self._state.item(abi.CONTINUITY_COUNT) >= abi.MIN_CONTINUITY_COUNT

    @property
    def last_track_id(self) -> int:
        """The most recently assigned id. Set it to continue another tracker's numbering."""
        return int(self._state.item(abi.LAST_TRACK_ID))

    @last_track_id.setter
    def last_track_id(self, value: int) -> None:
        self._state[abi.LAST_TRACK_ID] = value

    def get_boxes(self) -> np.ndarray:
        """Return the float32 (n, 4) boxes of the targets last reported."""
        return self._targets[: self._target_count, :4].astype(np.float32)

    def associate(self, frame: Frame, image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, bool]:
        """Match float32 (n, 4) `boxes`, in descending order of score, to the tracks.

        `image` is the normalised frame. Returns each box's recognition priority (uint8), and whether the
        frame is unrelated to the previous one.
        """
        if boxes.shape[1:] != (4,) or not 8 <= min(image.shape) <= max(image.shape) <= MAX_SIDE:
            raise ValueError(f"cannot track boxes of shape {boxes.shape} in a frame of shape {image.shape}")
        required_capacity = int(self._state.item(abi.TRACK_COUNT)) + len(boxes)
        if required_capacity > len(self._table):
            self._reserve(2 * required_capacity)
        self._boxes, self._image = boxes, image
        priorities = np.empty(len(boxes), np.uint8)
        is_cut = kernels.associate_tracks(
            image, boxes, *self._clock.advance(frame), self._state, self._table, self._signatures,
            self._strip_sums, self._sums, self._grid, self._links, self._shortlists, priorities,
        )  # fmt: skip
        return priorities, is_cut == 1

    def update(
        self, probabilities: np.ndarray, is_classified: np.ndarray, threshold: float
    ) -> tuple[list[Target], list[Target]]:
        """Add the float32 (n, classes) probabilities of the boxes just associated.

        A row's sum is the probability that the box is a target, which `threshold` applies to. Rows that are
        not `is_classified` (bool) hold the finder's output alone. Returns the targets to report, in
        descending order of score, and the final state of the tracks that ended.
        """
        boxes, self._boxes = self._boxes, None
        if (
            boxes is None
            or len(is_classified) != len(boxes)
            or probabilities.shape != (len(boxes), len(self.classes))
        ):
            raise ValueError("update needs a row for each box associated, and a column for each class")
        if self._history is not None and self.is_continuous:
            probabilities = probabilities.copy()
            kernels.apply_history(
                self._image, boxes, self._table, self._links, self._history.weights,
                self._history.finder_exponent, self._history_features, probabilities,
            )  # fmt: skip
        self._target_count = kernels.update_tracks(
            boxes, probabilities, is_classified.view(np.uint8), threshold,
            self._state, self._table, self._grid, self._links, self._targets, self._ended,
        )  # fmt: skip
        return self._get_targets(), self._get_ended_targets()

    def hold(self) -> list[Target]:
        """Skip a frozen frame: tracks do not age, and the previous frame's targets are returned again."""
        self._clock.pause()
        return self._get_targets()

    def finish(self) -> list[Target]:
        """End every track and return its final state. The next frame is a cut, and ids are not reused."""
        kernels.end_all_tracks(self._state, self._table, self._ended)
        self._clock, self._boxes, self._target_count = FrameClock(), None, 0
        return self._get_ended_targets()

    def _reserve(self, capacity: int) -> None:
        old_table, self._table = self._table, np.zeros((capacity, self._table.shape[1]))
        self._table[: len(old_table)] = old_table
        self._links = np.empty((2, capacity), np.int32)
        self._shortlists = np.empty((capacity, abi.SHORTLIST_SIZE, 2))
        self._targets, self._ended = np.empty((2, capacity, abi.REPORT_SIZE))
        self._target_count = 0

    def _get_targets(self) -> list[Target]:
        rows = self._targets[: self._target_count].tolist()
        rows.sort(key=itemgetter(abi.REPORT_SCORE), reverse=True)
        return self._create_targets(rows)

    def _get_ended_targets(self) -> list[Target]:
        count = int(self._state.item(abi.ENDED_COUNT))
        return self._create_targets(self._ended[:count].tolist()) if count else []

    def _create_targets(self, rows: list[list[float]]) -> list[Target]:
        classes = self.classes
        return [
            Target((x, y, width, height), classes[int(class_index)], score, int(track))
            for x, y, width, height, score, class_index, track in rows
        ]
