import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irsight_export.datasets.boxes import read_dataset
from irsight_export.evaluation.tracking_metrics import TrackingMetrics, compute_tracking_metrics
from tests.evaluation.builders import create_detections, create_frame, sample_boxes
from tests.reference import matching as reference
from tests.support.label_exports import write_image, write_text


@given(st.integers(0, 2**32 - 1))
def test_idf1_equals_the_reference(seed):
    random, frames, detections = np.random.default_rng(seed), [], []
    for _ in range(8):
        boxes, count = sample_boxes(random, 3), random.integers(4)
        frames.append(create_frame(boxes, tracks=random.permutation(4)[:3]))
        detections.append(create_detections(boxes[:count] + 1, tracks=random.permutation(4)[:count]))
    metrics = compute_tracking_metrics(frames, detections)
    expected = [
        reference.compute_idf1(frames, detections, [0, 1, 2, 3], is_match)
        for is_match in (reference.matches_by_iou, reference.matches_by_centre)
    ]
    assert [metrics.idf1, metrics.idf1_by_centre] == pytest.approx(expected)


def test_metrics_of_a_known_case():
    box, small_box = (10, 10, 10, 10), (13, 13, 4, 4)
    frames = [create_frame([box], sequence=name, tracks=np.array([1])) for name in "aaaabbc"]
    detections = [create_detections([box], tracks=[track]) for track in (1, 1, 1, 2)]
    detections += [create_detections([small_box], tracks=[1], labels=1)] * 2 + [
        create_detections([], tracks=[])
    ]
    assert compute_tracking_metrics(frames, detections) == TrackingMetrics(3, 6 / 13, 10 / 13, 1, 2, 1 / 3)


@pytest.mark.parametrize(
    ("row", "boxes", "expected"),
    [
        pytest.param("", [(0, 0, 10, 10)], 2 / 3, id="a frame without rows counts false positives"),
        pytest.param("2,1,71,1,30,10,1,1,1", [(70, 0, 10, 10)], 2 / 4, id="labels are not clipped"),
        pytest.param("2,2,1,1,10,10,0,8,1", [(0, 0, 10, 10)], 1, id="a distractor removes its match"),
        pytest.param("2,2,1,1,10,10,0,8,1", [(0, 0, 10, 10), (1, 0, 10, 10)], 2 / 3, id="but only one"),
        pytest.param("2,2,1,1,30,30,0,8,1", [(0, 0, 10, 10)], 2 / 3, id="and only at IoU 0.5"),
        pytest.param("2,2,1,1,10,10,0,9,1", [(0, 0, 10, 10)], 2 / 3, id="an occluder is no distractor"),
    ],
)
def test_idf1_follows_trackeval(row, boxes, expected, tmp_path):
    for number in (1, 2):
        write_image(tmp_path / f"img1/{number:06}.png")
    write_text(tmp_path / "gt/gt.txt", f"1,1,1,1,10,10,1,1,1\n{row}")
    detections = [
        create_detections([(0, 0, 10, 10)], tracks=[1]),
        create_detections(boxes, tracks=[1, 2][: len(boxes)]),
    ]
    assert compute_tracking_metrics(read_dataset(tmp_path).frames, detections).idf1 == pytest.approx(expected)
