import math

import pytest
import torch

from irsight.finders.cnn import BoxDecoding
from irsight_export.datasets.labelled import ANY_CLASS
from irsight_export.training.detector.cnn.loss import compute_detection_loss, compute_retention_loss

TARGET = [12.0, 8.0, 20.0, 12.0, 1.0]
"""Its centre (22, 14) is that of the cell in row 3 and column 5."""


def create_ideal_output():
    output = torch.full((1, 6, 16, 16), -12.0)
    positions = torch.arange(16) * 4 + 2
    output[0, 1, 3, 5] = 12
    output[0, 2], output[0, 3] = (22 - positions) / 8, (14 - positions[:, None]) / 8
    output[0, 4], output[0, 5] = math.log(20 / 20), math.log(12 / 20)
    return output


def compute_loss(output, region=(0.0,) * 5, is_labelled=(True, True)):
    targets, regions = torch.tensor([[TARGET, [0.0] * 5]]), torch.tensor([[region]])
    return float(compute_detection_loss(output, targets, regions, torch.tensor(is_labelled), BoxDecoding(2)))


def test_ideal_output_has_no_loss_and_a_wrong_size_has_the_giou_loss():
    output = create_ideal_output()
    assert compute_loss(output) == pytest.approx(0, abs=1e-3)
    output[0, 4] += math.log(2)
    assert compute_loss(output) == pytest.approx(2 * (1 - 0.5), abs=1e-3)


@pytest.mark.parametrize(("region_label", "is_ignored"), [(0, True), (ANY_CLASS, True), (1, False)])
def test_ignored_region_masks_false_positives_of_its_class(region_label, is_ignored):
    output = create_ideal_output()
    output[0, 0, 12, 12] = 5
    assert (compute_loss(output, (44.0, 44.0, 12.0, 12.0, region_label)) < 0.01) == is_ignored


def test_unlabelled_class_is_held_to_the_base_output_and_not_to_background():
    base, is_labelled = create_ideal_output(), torch.tensor([False, True])
    base[0, 0, 12, 12] = 5
    assert compute_loss(base, is_labelled=(False, True)) < 0.01
    assert compute_retention_loss(base, base, is_labelled) == 0
    assert compute_retention_loss(create_ideal_output(), base, is_labelled) > 1
