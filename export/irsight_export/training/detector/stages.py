"""Train the stages of one detector, for one kind of finder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from irsight.classification.classifier import UNKNOWN, Classifier
from irsight.classification.scene_smoother import MIN_SCENE_SCORE
from irsight.finders.base import Finder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight.model import Model
from irsight.model.score_fusion import ScoreFusion
from irsight.tracking.motion_evidence import MotionWeights
from irsight_export.datasets.labelled import LabelledFrame, load_images
from irsight_export.training.detector.calibration import calibrate_fusion, run_stages
from irsight_export.training.detector.class_mapping import map_recogniser_classes
from irsight_export.training.detector.cnn.settings import infer_settings
from irsight_export.training.detector.contrast import LOW_GAIN_NORMALISER, fit_contrast_finder
from irsight_export.training.detector.frame_cache import FrameSplit, TrainingData, select_normaliser
from irsight_export.training.detector.options import DEFAULT_FEATURES, DEFAULT_HEAD, DetectorOptions
from irsight_export.training.detector.recogniser import fit_crop_settings, train_recogniser
from irsight_export.training.detector.validation import ValidationMetrics

log = logging.getLogger(__name__)

_MAX_CROP_FITTING_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class TrainedDetector:
    model: Model
    metrics: ValidationMetrics
    checkpoint_path: Path | None = None


def train_cnn_detector(split: FrameSplit, options: DetectorOptions) -> TrainedDetector:
    """Train or fine-tune a CNN finder, then the later stages."""
    from irsight_export.training.detector.cnn.run import TrainingRun  # imports PyTorch

    base = options.base_finder
    normaliser = options.base.grey if options.base and base else select_normaliser(split.training)
    data = TrainingData.load(
        split, normaliser, options.synthesise(split.training) if options.synthesise else ()
    )
    run = TrainingRun(data, options.settings or infer_settings(split.training, options.effort, base), options)
    model, metrics = _fit_later_stages(run.train_finder(), data, options)
    motion = options.base.motion if options.base and base else MotionWeights()
    return TrainedDetector(replace(model, motion=motion), metrics, run.checkpoint_path)


def train_contrast_detector(split: FrameSplit, options: DetectorOptions) -> TrainedDetector:
    """Fit a contrast finder, then the later stages."""
    normalisers = [IntensityNormaliser()]
    if not options.keep_confident:
        normalisers = list(
            dict.fromkeys([select_normaliser(split.training), *normalisers, LOW_GAIN_NORMALISER])
        )
    finder, normaliser = fit_contrast_finder(split.training, normalisers)
    return TrainedDetector(*_fit_later_stages(finder, TrainingData.load(split, normaliser), options))


def _fit_later_stages(
    finder: Finder, data: TrainingData, options: DetectorOptions
) -> tuple[Model, ValidationMetrics]:
    with threadpool_limits(1):
        recogniser, fusion = _fit_recogniser(finder, data, options)
        log.info("calibrating the scores and the thresholds")
        outputs = run_stages(data.validation, finder, recogniser, fusion)
        fusion = calibrate_fusion(
            fusion, outputs, _classify_scenes(options.scene_classifier, data.split.validation)
        )
    model = Model(data.normaliser, options.scene_classifier, finder, recogniser, fusion)
    return model, ValidationMetrics.from_outputs(fusion, data.split.validation, outputs)


def _fit_recogniser(
    finder: Finder, data: TrainingData, options: DetectorOptions
) -> tuple[Classifier | None, ScoreFusion]:
    """Return the recogniser, if the detector has one, and the uncalibrated score fusion."""
    classes, is_contrast = data.split.classes, finder.kind == "contrast"
    if recogniser := options.chip_model:
        is_target = map_recogniser_classes(recogniser.classes, classes) >= 0
        samples = data.training[:: -(-len(data.training) // _MAX_CROP_FITTING_SAMPLES)]
        crop_settings = fit_crop_settings(recogniser, is_target, finder, samples)
    elif is_contrast or options.features or options.head:
        features, head = options.features or DEFAULT_FEATURES, options.head or DEFAULT_HEAD
        log.info("training the recogniser: %s, %s", features, head)
        recogniser, crop_settings = train_recogniser(
            data.training,
            finder,
            classes,
            features=features,
            head=head,
            effort=options.effort,
            seed=options.seed,
        )
    else:
        return None, ScoreFusion(classes)
    # The contrast finder has no classes, so a candidate that the recogniser skips needs the class `unknown`.
    needs_unknown = is_contrast and (options.keep_confident or len(classes) > 1)
    return recogniser, ScoreFusion(
        tuple(dict.fromkeys([*classes, UNKNOWN])) if needs_unknown else classes,
        class_indices=map_recogniser_classes(recogniser.classes, classes),
        crop_settings=crop_settings,
        keep_confident=options.keep_confident and is_contrast,
    )


def _classify_scenes(classifier: Classifier | None, frames: Sequence[LabelledFrame]) -> list[str | None]:
    """Return each frame's scene label, or None where the default thresholds would apply."""
    if classifier is None:
        return [None] * len(frames)
    return [
        label if score >= MIN_SCENE_SCORE and label in classifier.classes else None
        for label, score in map(classifier.classify, load_images(frames))
    ]
