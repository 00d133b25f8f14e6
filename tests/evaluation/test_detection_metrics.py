import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from irsight_export.evaluation.detection_metrics import compute_ap50, compute_detection_curve
from irsight_export.evaluation.error_analysis import OUTCOMES, analyse_errors, summarise_errors
from irsight_export.evaluation.matching import Comparison, Detections, match_centres
from tests.evaluation.builders import create_detections, create_frame, sample_boxes
from tests.reference import matching as reference


def create_coco(frame_count, rows):
    data = COCO()
    data.dataset = {
        "images": [{"id": index} for index in range(frame_count)],
        "categories": [{"id": label} for label in range(4)],
        "annotations": [
            {
                "id": number,
                "image_id": index,
                "category_id": label,
                "bbox": box.tolist(),
                "area": 1,
                "iscrowd": 0,
            }
            | fields
            for number, (index, box, label, fields) in enumerate(rows, 1)
        ],
    }
    data.createIndex()
    return data


@pytest.mark.parametrize("seed", range(6))
def test_ap_equals_the_pycocotools_reference(seed):
    random, frames, detections, label_rows, detection_rows = np.random.default_rng(seed), [], [], [], []
    for index in range(25):
        targets, crowds = (
            sample_boxes(random, random.integers(7)).round(),
            sample_boxes(random, index % 3, 25),
        )
        labels, crowd_labels = random.integers(3, size=len(targets)), random.integers(3, size=len(crowds))
        frames.append(create_frame(targets, labels, ignore=crowds, ignore_labels=crowd_labels))
        jittered = np.tile(targets, (2, 1)) + random.integers(-1, 2, (2 * len(targets), 4))
        boxes = np.r_[jittered, sample_boxes(random, 450 if index == 7 else random.integers(5))]
        box_labels = np.r_[labels, labels, random.integers(4, size=len(boxes) - len(jittered))]
        scores = random.random(len(boxes)).round(1 + seed % 3)
        detections.append(Detections(boxes, scores, box_labels))
        label_rows += [(index, *row, {}) for row in zip(targets, labels, strict=True)]
        label_rows += [(index, *row, {"iscrowd": 1}) for row in zip(crowds, crowd_labels, strict=True)]
        detection_rows += [
            (index, *row, {"score": score}) for *row, score in zip(boxes, box_labels, scores, strict=True)
        ]
    evaluator = COCOeval(create_coco(25, label_rows), create_coco(25, detection_rows), "bbox")
    evaluator.params.iouThrs, evaluator.params.areaRng = np.array([0.5]), [[0, 1e10]]
    evaluator.evaluate()
    evaluator.accumulate()
    ap50 = compute_ap50(frames, detections, 4)
    assert ap50[:3] == pytest.approx(evaluator.eval["precision"][0, :, :3, 0, -1].mean(axis=0), abs=1e-12)
    assert ap50[:3].min() > 0.02 and np.isnan(ap50[3])


@given(st.integers(0, 2**32 - 1))
def test_centre_matching_equals_the_reference(seed):
    random = np.random.default_rng(seed)
    boxes, targets, ignore = (sample_boxes(random, random.integers(limit)) for limit in (30, 10, 3))
    arguments = boxes, random.random(len(boxes)), targets, ignore
    assert match_centres(*arguments).tolist() == reference.match_centres(*arguments)


def test_detection_rate_of_a_known_case():
    point = (10, 10, 2, 2)
    frames = [*[create_frame([point])] * 3, create_frame([]), create_frame([], complete=False)]
    detections = [
        create_detections([(13, 10, 2, 2), point], [0.9, 0.5]),  # A match at 3 pixels, then a duplicate.
        create_detections([(13.1, 10, 2, 2), point], [0.8, 0.7]),
        create_detections([point], 0.5),
        create_detections([]),
        create_detections([(50, 50, 2, 2)], 0.99),
    ]
    curve = compute_detection_curve(frames, detections)
    assert curve.find_operating_point(0) == (pytest.approx(1 / 3), 0.9)
    assert curve.find_operating_point(0.25) == (pytest.approx(2 / 3), 0.7)
    assert curve.get_rates(0.5) == (1, 0.5)


def test_each_kind_of_error_is_counted_by_class_and_size():
    targets = [(0, 0, 10, 10), (20, 0, 10, 10), (40, 0, 10, 10), (60, 0, 40, 40)]
    boxes = [targets[0], (23, 3, 4, 4), targets[2], (0, 50, 5, 5), (9, 50, 5, 5), (20, 50, 5, 5)]
    comparison = Comparison([create_frame(targets)], [create_detections(boxes, labels=[0, 0, 1, 1, 1, -1])])
    analysis = analyse_errors(comparison, ("person", "car"))
    assert [OUTCOMES[outcome] for outcome in analysis.outcomes] == [
        "correct",
        "loosely_boxed",
        "misclassified",
        "missed",
    ]
    summary = summarise_errors(analysis)
    assert summary["false_alarms_by_class"] == {"car": 2, "unknown": 1}
    assert (summary["detection_rate"], summary["class_accuracy"]) == (3 / 4, 2 / 3)
    assert {name: group["detection_rate"] for name, group in summary["by_size"].items()} == {
        "8 to 16": 1,
        "32 to 64": 0,
    }


def test_overlapping_targets_of_two_classes_are_not_misclassified():
    rider, bicycle = (10, 10, 10, 20), (10, 12, 10, 20)
    comparison = Comparison(
        [create_frame([rider, bicycle], [0, 1])], [create_detections([bicycle, rider], labels=[0, 1])]
    )
    assert summarise_errors(analyse_errors(comparison, ("person", "bicycle")))["correct"] == 2
