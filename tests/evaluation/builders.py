"""Labelled frames and detections for the metrics' tests."""

import numpy as np

from irsight_export.datasets.labelled import LabelledFrame
from irsight_export.evaluation.matching import Detections


def sample_boxes(random, count, max_side=12):
    return np.c_[random.uniform(0, 30, (count, 2)), random.uniform(2, max_side, (count, 2))].astype(
        np.float32
    )


def create_frame(boxes, labels=0, sequence="", **fields):
    boxes = np.float32(boxes).reshape(-1, 4)
    return LabelledFrame("", sequence, 0, boxes, np.broadcast_to(labels, len(boxes)), **fields)


def create_detections(boxes, scores=1.0, tracks=None, labels=0):
    boxes = np.reshape(boxes, (-1, 4))
    scores, labels = (np.broadcast_to(values, len(boxes)) for values in (scores, labels))
    return Detections(boxes, scores, labels, None if tracks is None else np.array(tracks, int))
