"""Runs one model's stages on a frame: normalisation, detection, association, scene, recognition, tracks."""

import math
from dataclasses import dataclass, field

import numpy as np

from irsight.core.frame import Frame
from irsight.core.result import Scene, Target
from irsight.finders.base import FinderContext, FinderRequest
from irsight.imaging.pyramid import Pyramid
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight.pipeline.background_stage import BackgroundStage
from irsight.pipeline.detection_stage import DetectionStage
from irsight.pipeline.recognition_stage import RecognitionOutput, RecognitionStage
from irsight.pipeline.scene_stage import SceneOutput, SceneStage
from irsight.pipeline.tracking_stage import TrackingStage
from irsight.tracking import Tracker

_NO_SCENE, _NO_RECOGNITION = SceneOutput(), RecognitionOutput()


@dataclass(slots=True)
class ModelOutput:
    """A frame's targets before geolocation and rules."""

    targets: list[Target] = field(default_factory=list)
    ended: list[Target] = field(default_factory=list)
    """The final state of the tracks that ended."""
    scene: Scene | None = None
    is_cut: bool = False
    is_continuous: bool = True
    candidate_count: int = 0
    unexamined: int = 0
    degraded: bool = False
    selected_model: str | None = None


class ModelRunner:
    """Composes the stages that `model` has. `min_score` replaces its thresholds."""

    def __init__(self, model: Model, context: FinderContext, track: bool, min_score: float | None) -> None:
        self.model, self._min_score, self._scheduler = model, min_score, context.scheduler
        self._fusion = fusion = model.decision or ScoreFusion()
        self.tracker = Tracker(fusion.classes, model.history) if track and model.finder else None
        self._detection = DetectionStage(model.finder, context) if model.finder else None
        self._background = (
            BackgroundStage(model.motion, fusion, min_score, context.scheduler) if model.motion else None
        )
        self._tracking = TrackingStage(fusion.classes, self.tracker, context.scheduler)
        self._scene = SceneStage(model.scene, context.scheduler) if model.scene else None
        self._recognition = (
            RecognitionStage(model.recogniser, fusion.crop_settings, context) if model.recogniser else None
        )

    def process(
        self, frame: Frame, image: np.ndarray, reserved_s: float, pixels_per_metre: float | None
    ) -> ModelOutput:
        """Process a frame whose validated pixels are `image`, leaving `reserved_s` of the budget."""
        tracker, tracking = self.tracker, self._tracking
        if frame.shutter:
            return ModelOutput(
                tracker.hold() if tracker else [], scene=self._scene.get_scene() if self._scene else None
            )
        if self._detection is None:
            scene = self._classify_scene(frame, image, frame.cut or frame.still, reserved_s)
            return ModelOutput(scene=scene.scene, degraded=scene.degraded)

        pyramid = Pyramid(self.model.grey.apply_each(image[None])[0])
        self._scheduler.record_stage("grey")
        detection = self._detection.detect(
            self._create_request(frame, image, pyramid, reserved_s, pixels_per_metre)
        )
        candidates = detection.candidates
        if self._background:
            candidates = self._background.rescore(candidates, frame.time)
        candidates, priorities, is_cut = tracking.associate(frame, pyramid.image, candidates)

        reserved_s += tracking.estimate_update_cost(len(candidates))
        recognition_s = self._recognition.estimate_cost(len(candidates)) if self._recognition else 0.0
        scene = self._classify_scene(frame, image, is_cut, reserved_s + recognition_s)
        thresholds = self._fusion.thresholds(scene.threshold_label)
        recognition = _NO_RECOGNITION
        if self._recognition:
            recognition = self._recognition.classify(
                pyramid, candidates, priorities, thresholds.finder, reserved_s
            )

        probabilities = self._fusion.probabilities(candidates, recognition.indices, recognition.probabilities)
        classified_indices = recognition.indices if self._recognition else None
        threshold = thresholds.score if self._min_score is None else self._min_score
        targets, ended = tracking.update(candidates.boxes, probabilities, classified_indices, threshold)

        deferred_count = len(detection.candidates) - len(candidates) + recognition.unexamined
        return ModelOutput(
            targets,
            ended,
            scene.scene,
            is_cut,
            tracker is not None and tracker.is_continuous,
            candidate_count=len(detection.candidates) + detection.unexamined,
            unexamined=detection.unexamined + deferred_count,
            degraded=detection.degraded or scene.degraded or deferred_count > 0,
        )

    def expects_continuation(self, frame: Frame) -> bool:
        """Return whether `frame` is expected to continue the previous one, before it is associated."""
        return not frame.cut and (
            not frame.still or (self.tracker is not None and self.tracker.has_continuous_stills)
        )

    def finish(self) -> list[Target]:
        """End every track and forget the scene. Return the tracks' final state."""
        if self._scene:
            self._scene.reset()
        return self.tracker.finish() if self.tracker else []

    def reset(self) -> None:
        """Discard all tracks and restart their ids, keeping the measured costs."""
        self.finish()
        if self.tracker:
            self.tracker.last_track_id = 0

    def _create_request(
        self,
        frame: Frame,
        image: np.ndarray,
        pyramid: Pyramid,
        reserved_s: float,
        pixels_per_metre: float | None,
    ) -> FinderRequest:
        request = FinderRequest(pyramid, image, pixels_per_metre=pixels_per_metre)
        request.is_continuous = self.expects_continuation(frame)
        if self._background and self.tracker:
            request.changed_cells = self._background.update(
                frame, pyramid, self.tracker.get_boxes(), request.is_continuous
            )
        if self._scheduler.budget_s < math.inf:
            scene_s = self._scene.estimate_overdue_cost() if self._scene else 0.0
            request.reserved_s = reserved_s + self._tracking.estimate_cost() + scene_s
            request.track_boxes = self.tracker.get_boxes() if self.tracker else None
        return request

    def _classify_scene(
        self, frame: Frame, image: np.ndarray, is_cut: bool, reserved_s: float
    ) -> SceneOutput:
        return self._scene.classify(image, frame.time, is_cut, reserved_s) if self._scene else _NO_SCENE
