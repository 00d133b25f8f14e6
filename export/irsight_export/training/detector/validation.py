"""A detector's metrics on validation frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irsight.model.score_fusion import ScoreFusion
from irsight.utils.text import format_count
from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.evaluation.detection_metrics import compute_ap50, compute_detection_curve
from irsight_export.evaluation.matching import Detections
from irsight_export.training.detector.calibration import StageOutputs, compute_f1


@dataclass(frozen=True)
class ValidationMetrics:
    frame_count: int
    target_count: int
    recall: float
    false_alarms_per_frame: float
    """These two are at the default threshold."""
    ap50: tuple[float, ...]
    """Per class; NaN for a class without boxes."""

    @classmethod
    def from_outputs(
        cls, fusion: ScoreFusion, frames: Sequence[LabelledFrame], outputs: Sequence[StageOutputs]
    ) -> "ValidationMetrics":
        """Score the `outputs` for `frames`, which must hold at least one box."""
        detections = []
        for output in outputs:
            probabilities = output.compute_probabilities(fusion)
            scores, labels = probabilities.sum(axis=1), probabilities.argmax(axis=1)
            detections.append(Detections(output.candidates.boxes, scores, labels))
        curve = compute_detection_curve(frames, detections)
        ap50 = tuple(compute_ap50(frames, detections, len(fusion.classes)).tolist())
        return cls(len(frames), curve.target_count, *curve.get_rates(fusion.default.score), ap50)

    @property
    def mean_ap50(self) -> float:
        return float(np.nanmean(self.ap50))

    @property
    def f1(self) -> float:
        return compute_f1(self.recall, self.false_alarms_per_frame, self.frame_count, self.target_count)

    def __str__(self) -> str:
        return (
            f"{self.recall:.1%} of targets found at {self.false_alarms_per_frame:.2f} false alarms a frame, "
            f"mean AP50 {self.mean_ap50:.2f}, in the {format_count(self.frame_count, 'frame')} that set the "
            "thresholds"
        )
