"""Groups of near-duplicate detections, which share one mark, and their order by expected information."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from irsight.classification.chip_files import crop_chip, format_chip_name
from irsight.classification.recogniser import CropSettings
from irsight.core.boxes import Box, compute_iou
from irsight.core.frame import Frame
from irsight.core.result import Target
from irsight.outputs.tone_mapping import ToneMapper
from irsight_export.review.detections import DetectedFrame

MAX_GROUPS = 1000
MAX_CHIPS_PER_GROUP = 3
_SIGNATURE_SIZE = 12
# Point targets all look alike, so a near-duplicate must match in position as well as in appearance.
_MIN_CORRELATION, _MIN_IOU = 0.85, 0.3
_CONTEXT_CROP = CropSettings(context_scale=3.0, min_size=96.0)
_MAX_CONTEXT_SIZE = 256


@dataclass(eq=False)
class Group:
    """Detections of one label, at overlapping positions, that resemble the group's first."""

    id: str
    """The prefix of the chips' file names. It depends only on the first detection, so marks can be resumed."""
    first_target: Target
    description: str
    signature: np.ndarray
    """The first chip, reduced to a zero-mean unit vector."""
    context_image: np.ndarray
    """The first detection's surroundings, at the frame's depth."""
    context_extent: tuple[float, float]
    """The width and height of the first box, as fractions of the context image at whose centre it lies."""
    latest_box: Box
    detection_count: int = 0
    score_sum: float = 0.0
    chips: list[tuple[str, bytes]] = field(default_factory=list)
    """The file name and PNG data of evenly spaced members."""
    _stride: int = 1

    @property
    def score(self) -> float:
        """The mean score of the members."""
        return self.score_sum / self.detection_count

    @property
    def priority(self) -> float:
        """The expected information: highest for uncertain detections that recur."""
        return (0.25 + 4 * self.score * (1 - self.score)) * (1 + math.log10(self.detection_count))

    def encode_context(self) -> bytes:
        """Return the context image as a tone-mapped JPEG."""
        return cv2.imencode(".jpg", ToneMapper().apply(Frame(self.context_image)))[1].tobytes()

    def add_member(self, target: Target, chip: np.ndarray, frame_index: int) -> None:
        """Count a detection, and store its chip if it falls on the current stride."""
        if self.detection_count % self._stride == 0:
            stem = f"{self.id}_{frame_index:06d}"
            if any(name.startswith(f"{stem}_") for name, _ in self.chips):
                stem = f"{self.id}_{frame_index:06d}{self.detection_count:06d}"
            name = format_chip_name(stem, target.label, min(max(target.score, 0.0), 1.0))
            self.chips.append((name, cv2.imencode(".png", chip)[1].tobytes()))
            if len(self.chips) > MAX_CHIPS_PER_GROUP:
                self.chips, self._stride = self.chips[::2], 2 * self._stride
        self.detection_count += 1
        self.score_sum += target.score
        self.latest_box = target.box


def group_detections(frames: Iterable[DetectedFrame]) -> tuple[list[Group], int]:
    """Return at most `MAX_GROUPS` groups, the most informative first, and the number of all detections."""
    groups: list[Group] = []
    latest_boxes = np.empty((2 * MAX_GROUPS, 4), np.float32)
    detection_count = 0
    for detected in frames:
        for target in detected.targets:
            box = np.array([target.box], np.float32)
            chip = crop_chip(detected.normalised_image, box[0])
            signature = _compute_signature(chip)
            overlapping = np.flatnonzero(compute_iou(box, latest_boxes[: len(groups)])[0] >= _MIN_IOU)
            matches = [
                (float(groups[index].signature @ signature), index)
                for index in overlapping
                if groups[index].first_target.label == target.label
            ]
            correlation, index = max(matches, default=(0.0, 0))
            if correlation < _MIN_CORRELATION:
                index = len(groups)
                groups.append(_create_group(detected.frame, target, chip, signature))
            groups[index].add_member(target, chip, detected.frame.index)
            latest_boxes[index] = box
            detection_count += 1
            if len(groups) == len(latest_boxes):
                groups = _rank_groups(groups)
                latest_boxes[: len(groups)] = [group.latest_box for group in groups]
    return _rank_groups(groups), detection_count


def _compute_signature(chip: np.ndarray) -> np.ndarray:
    reduced = cv2.resize(
        chip.astype(np.float32), (_SIGNATURE_SIZE,) * 2, interpolation=cv2.INTER_AREA
    ).ravel()
    reduced = reduced - reduced.mean()
    return reduced / max(float(np.linalg.norm(reduced)), 1e-6)


def _create_group(frame: Frame, target: Target, chip: np.ndarray, signature: np.ndarray) -> Group:
    x, y, width, height = target.box
    size = max(width, height)
    square = np.array([x + (width - size) / 2, y + (height - size) / 2, size, size])
    context = crop_chip(frame.image, square, _CONTEXT_CROP)
    step = math.ceil(len(context) / _MAX_CONTEXT_SIZE)
    source_path = Path(frame.source)
    clip_name = re.sub(r"[^A-Za-z0-9]+", "-", source_path.stem).strip("-")[-40:] or "clip"
    digest = hashlib.sha256(
        chip.tobytes() + f"{frame.index} {x:.0f} {y:.0f} {target.label}".encode()
    ).hexdigest()
    return Group(
        id=f"{clip_name}-{digest[:10]}g",
        first_target=target,
        description=f"{source_path.name}, frame {frame.index}, at {x + width / 2:.0f}, {y + height / 2:.0f}",
        signature=signature,
        context_image=context[::step, ::step].copy(),
        context_extent=(width / len(context), height / len(context)),
        latest_box=target.box,
    )


def _rank_groups(groups: list[Group]) -> list[Group]:
    """Select groups greedily, discounting each by its similarity to those already selected.

    The criterion alternates between priority and score: at a fixed camera, the uncertain detections that recur
    are nearly all false alarms, and a recogniser needs true targets too.
    """
    criteria = np.array([[group.priority for group in groups], [group.score**3 for group in groups]])
    signatures = np.array([group.signature for group in groups])
    max_correlations = np.zeros(len(groups))
    ranked = []
    for rank in range(min(len(groups), MAX_GROUPS)):
        index = int(np.argmax(criteria[rank % 2] * (1.25 - max_correlations)))
        ranked.append(groups[index])
        criteria[:, index] = -1
        np.maximum(max_correlations, signatures @ signatures[index], out=max_correlations)
    return ranked
