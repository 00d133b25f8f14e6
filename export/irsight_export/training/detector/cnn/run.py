"""One training run of the CNN finder: rounds of optimisation, validation and mining, with checkpoints."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from irsight.finders.cnn import CnnFinder, Convolution
from irsight.model.score_fusion import ScoreFusion
from irsight.utils.file_io import write_atomically
from irsight_export.training.detector.calibration import run_stages
from irsight_export.training.detector.cnn.batches import BatchSequence
from irsight_export.training.detector.cnn.checkpoint import Checkpoint, get_checkpoint_path
from irsight_export.training.detector.cnn.mining import mine_false_positives
from irsight_export.training.detector.cnn.report import render_training_report
from irsight_export.training.detector.cnn.settings import TrainingSettings
from irsight_export.training.detector.cnn.trainer import Trainer
from irsight_export.training.detector.frame_cache import TrainingData
from irsight_export.training.detector.options import DetectorOptions
from irsight_export.training.detector.sampler import AnchorTable, CropSampler
from irsight_export.training.detector.validation import ValidationMetrics

log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_S = 5.0
_MAX_MINED_IMAGES = 1000
_CROPS_PER_MINED_IMAGE = 32


class TrainingRun:
    """Trains a finder on `data`. The classes of `options.base_finder`, if any, are the first of the data's."""

    def __init__(self, data: TrainingData, settings: TrainingSettings, options: DetectorOptions) -> None:
        self._data, self._settings, self._options = data, settings, options
        base, seed = options.base_finder, options.seed
        groups = (
            (data.training, 1 - settings.synthetic_fraction),
            (data.synthetic, settings.synthetic_fraction),
        )
        sampler = CropSampler(groups, settings.crop_sizes[1], settings.scales, settings.augmentation)
        no_anchors = AnchorTable(np.zeros((0, 4)), np.zeros(0))
        self._batches = BatchSequence(
            sampler, settings.batch_size, seed, no_anchors, settings.mining_probability
        )
        labels = np.concatenate([sample.target_labels for sample in sampler.samples])
        self._is_labelled = np.isin(np.arange(len(data.split.classes)), labels).tolist()
        self._trainer = Trainer(settings, self._batches, self._is_labelled, base)
        self._history = np.zeros((0, 2 + len(data.split.classes)))
        self.checkpoint_path: Path | None = None
        if options.model_path:
            layers: Sequence[object] = base.network.layers if base else ()
            arrays = chain(
                (layer.weights for layer in layers if isinstance(layer, Convolution)),
                *((sample.image, sample.boxes, sample.labels) for sample in data.training),
            )
            self.checkpoint_path = get_checkpoint_path(
                options.model_path, (settings, seed, data.split.classes), arrays
            )

    def train_finder(self) -> CnnFinder:
        """Run the remaining steps, from the checkpoint if there is one, and return the int8 finder."""
        trainer, settings = self._trainer, self._settings
        if self.checkpoint_path and self.checkpoint_path.exists():
            self._restore_checkpoint(self.checkpoint_path)
        end_steps = np.linspace(0, settings.step_count, settings.round_count + 1).round().astype(int)[1:]
        start_time, start_step, save_time = time.monotonic(), trainer.step, 0.0
        log.info("training for %d steps on the %s", settings.step_count, trainer.device_name)
        with (
            tqdm(
                desc="Training",
                total=settings.step_count,
                initial=start_step,
                leave=False,
                disable=None,
                smoothing=0.01,
            ) as bar,
            logging_redirect_tqdm(),
        ):
            for end_step in end_steps[len(self._history) :].tolist():
                self._configure_sampler(is_final=4 * (len(self._history) + 1) > 3 * settings.round_count)
                for _ in trainer.run_steps(self._batches, end_step):
                    bar.update()
                    if time.monotonic() >= save_time:
                        self._save_checkpoint()
                        save_time = time.monotonic() + CHECKPOINT_INTERVAL_S
                self._finish_round()
                step_time_s = (time.monotonic() - start_time) / max(end_step - start_step, 1)
                log.info(
                    "step %d of %d: loss %.3f, validation mean AP50 %.3f, %s remaining",
                    *(end_step, settings.step_count, self._history[-1, 1], np.nanmean(self._history[-1, 2:])),
                    tqdm.format_interval(step_time_s * (settings.step_count - end_step)),
                )
        return self._create_finder()

    def _configure_sampler(self, is_final: bool) -> None:
        settings, sampler = self._settings, self._batches.sampler
        sampler.crop_size = settings.crop_sizes[is_final]
        if is_final and settings.final_augmentation:
            sampler.augmentation = settings.final_augmentation

    def _create_finder(self) -> CnnFinder:
        return CnnFinder(
            self._trainer.quantise(), self._trainer.network.decoding, **asdict(self._settings.scales)
        )

    def _finish_round(self) -> None:
        """Validate, mine false positives for the next round, and write the report and the checkpoint."""
        data, settings, step = self._data, self._settings, self._trainer.step
        finder, fusion = self._create_finder(), ScoreFusion(data.split.classes)
        outputs = run_stages(data.validation, finder, None, fusion)
        ap50 = ValidationMetrics.from_outputs(fusion, data.split.validation, outputs).ap50
        round_steps = step - (int(self._history[-1, 0]) if len(self._history) else 0)
        self._history = np.vstack([self._history, [step, self._trainer.pop_loss_sum() / round_steps, *ap50]])
        if step < settings.step_count and settings.mining_probability:
            image_count = min(round_steps * settings.batch_size // _CROPS_PER_MINED_IMAGE, _MAX_MINED_IMAGES)
            rng = np.random.default_rng([self._batches.seed, step, 1])
            anchors = mine_false_positives(finder, self._batches.sampler, self._is_labelled, image_count, rng)
            self._batches = replace(self._batches, false_positives=anchors)
        if self._options.report_path:
            report = render_training_report(
                self._options.name, data.split.classes, self._history, settings.step_count
            )
            write_atomically(self._options.report_path, report)
        self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        if self.checkpoint_path:
            state = self._trainer.serialise_state()
            Checkpoint(state, self._batches.false_positives, self._history).save(self.checkpoint_path)

    def _restore_checkpoint(self, path: Path) -> None:
        checkpoint = Checkpoint.load(path)
        self._trainer.restore_state(checkpoint.trainer_state)
        self._batches = replace(self._batches, false_positives=checkpoint.false_positives)
        self._history = checkpoint.history
        log.info("resuming at step %d from %s", self._trainer.step, path)
