from dataclasses import replace

import numpy as np
import pytest
import torch

from irsight import InputError, Pipeline
from irsight.finders.base import find_candidates
from irsight.finders.cnn import CnnFinder
from irsight_export.datasets.boxes import read_dataset
from irsight_export.training.detector import train
from irsight_export.training.detector.cnn import run
from irsight_export.training.detector.cnn.network import create_network
from irsight_export.training.detector.cnn.quantisation import quantise_network, restore_network
from irsight_export.training.detector.cnn.settings import Architecture, TrainingSettings, infer_settings
from irsight_export.training.detector.cnn.trainer import Trainer
from irsight_export.training.detector.scales import ScaleSettings
from tests.fakes import scenes

SETTINGS = TrainingSettings(
    220, ScaleSettings((128, 96), (128, 96)), batch_size=16, crop_sizes=(64, 64), round_count=2
)


def train_on(dataset, **options):
    return train.train_detector(
        dataset.frames, dataset.classes, **{"finder": "cnn", "settings": SETTINGS} | options
    )


def count_detections(model, classes=scenes.CLASSES):
    """Return the true positives per class, of 20 each, and the number of false alarms."""
    pipeline, hit_counts, false_alarm_count = Pipeline(model, track=False), [0, 0], 0
    for seed in range(100, 120):
        image, rows = scenes.render_scene(seed)
        for target in pipeline.process(image).targets:
            labels = [
                i for i, *box in rows if classes[i] == target.label and np.allclose(box, target.box, atol=5)
            ]
            false_alarm_count += not labels
            for label in labels:
                hit_counts[label] += 1
    return hit_counts, false_alarm_count


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return read_dataset(scenes.write_yolo(tmp_path_factory.mktemp("data"), 30))


@pytest.fixture(scope="module")
def model(dataset):
    return train_on(dataset)


def test_trained_finder_detects_and_classifies_new_16_bit_frames(model):
    hit_counts, false_alarm_count = count_detections(model)
    assert model.recogniser is None
    assert min(hit_counts) >= 18 and false_alarm_count <= 3


def test_fine_tuning_keeps_a_class_that_the_labels_lack(model, tmp_path):
    rings = read_dataset(scenes.write_yolo(tmp_path, 30, classes=["Ring"]))
    tuned = train_on(rings, base=model, settings=replace(SETTINGS, step_count=80, learning_rate=0.01))
    assert tuned.classes == scenes.CLASSES
    assert min(count_detections(tuned)[0]) >= 17


def test_fine_tuning_appends_a_new_class(dataset, tmp_path):
    rings = read_dataset(scenes.write_yolo(tmp_path, 30, classes=["ring"]))
    base = train_on(rings, settings=replace(SETTINGS, step_count=100))
    tuned = train_on(dataset, base=base, settings=replace(SETTINGS, step_count=120))
    assert tuned.classes == scenes.CLASSES
    assert min(count_detections(tuned)[0]) >= 17


def test_resumed_run_equals_uninterrupted_run(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "USELESS_F1", 0)
    monkeypatch.setattr(run, "CHECKPOINT_INTERVAL_S", 0)
    options = {"settings": replace(SETTINGS, step_count=12), "model_path": tmp_path / "model.irs"}
    expected = train_on(dataset, **options)
    update, steps = Trainer._update, []

    def interrupt_once(trainer, *batch):
        steps.append(trainer.step)
        if len(steps) == 9:
            raise KeyboardInterrupt
        update(trainer, *batch)

    monkeypatch.setattr(Trainer, "_update", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train_on(dataset, **options)
    (checkpoint_path,) = tmp_path.iterdir()
    checkpoint = checkpoint_path.read_bytes()
    checkpoint_path.write_bytes(checkpoint[:1000])
    with pytest.raises(InputError, match="checkpoint is corrupt"):
        train_on(dataset, **options)
    checkpoint_path.write_bytes(checkpoint)
    resumed = train_on(dataset, **options)
    assert steps == [*range(9), *range(8, 12)]
    assert list(tmp_path.iterdir()) == []
    expected.save(tmp_path / "expected")
    resumed.save(tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "expected").read_bytes()


def test_useless_model_is_rejected(dataset):
    with pytest.raises(InputError, match="detects almost nothing"):
        train_on(dataset, settings=replace(SETTINGS, step_count=2))


def test_quantised_and_restored_networks_match_the_float_network():
    torch.manual_seed(0)
    network, images = create_network(Architecture(), 2), torch.randint(256, (8, 64, 64), dtype=torch.uint8)
    with torch.no_grad():
        for _ in range(40):
            network(images)  # updates the batch normalisation statistics
        expected = network.eval()(images)
        finder = CnnFinder(quantise_network(network, images), network.decoding)
        actual = restore_network(finder, 3, images)(images)[:, [0, 1, 3, 4, 5, 6]]
    assert (actual - expected).std() < 0.1 * expected.std(dim=(0, 2, 3)).min()


def test_integer_finder_scores_match_the_restored_network(model):
    image = model.grey.apply(scenes.render_scene(100)[0])
    images = torch.from_numpy(image)[None].repeat(2, 1, 1)
    with torch.no_grad():
        expected = restore_network(model.finder, 2, images)(images)[0, :2].sigmoid().max()
    actual = torch.tensor(find_candidates(model.finder, image).log_odds[0]).sigmoid()
    assert actual == pytest.approx(float(expected), abs=0.03)


def test_default_step_count_follows_data_size_and_effort(dataset):
    def count_steps(repeat_count, effort):
        return infer_settings(dataset.frames * repeat_count, effort, None).step_count

    assert count_steps(1, 1) < count_steps(10, 1) < count_steps(100, 1) == count_steps(1000, 1)
    assert count_steps(100, 0.1) * 10 == count_steps(100, 1)
