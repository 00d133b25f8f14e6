"""Find the false positives of a partly trained finder, so that training can crop around them."""

from collections.abc import Sequence

import numpy as np

from irsight.core.boxes import compute_centres, compute_intersections, compute_iou
from irsight.finders.cnn import CnnFinder
from irsight_export.training.detector.proposals import Proposer
from irsight_export.training.detector.sampler import AnchorTable, CropSampler

_MAX_PER_IMAGE = 10
_MAX_IOU = 0.2
_MAX_WEIGHTED_SCORE = 0.5
"""Higher scores get no more weight, because they are often unlabelled targets."""


def mine_false_positives(
    finder: CnnFinder,
    sampler: CropSampler,
    is_labelled: Sequence[bool],
    image_count: int,
    rng: np.random.Generator,
) -> AnchorTable:
    """Search up to `image_count` of the sampler's images. Rows hold the resize factor of the finder's level."""
    proposer, rows, weights = Proposer(finder), [], []
    indices = {sampler.draw_sample_index(rng) for _ in range(image_count)}
    for index in sorted(indices, key=lambda index: (sampler.samples[index].image.shape, index)):
        sample = sampler.samples[index]
        candidates = proposer.find_candidates(sample.image)
        boxes, (height, width) = candidates.boxes, sample.image.shape
        ignored_areas = compute_intersections(boxes, sample.boxes[sample.ignored]).max(axis=1, initial=0)
        is_false = compute_iou(boxes, sample.target_boxes).max(axis=1, initial=0) < _MAX_IOU
        is_false &= ignored_areas < 0.3 * boxes[:, 2] * boxes[:, 3]
        if candidates.classes is not None:
            is_false &= np.array(is_labelled)[candidates.classes.argmax(axis=1)]
        candidates = candidates[is_false][:_MAX_PER_IMAGE]
        scale = sampler.scales.compute_scale(width, height)
        for box, centre in zip(candidates.boxes, compute_centres(candidates.boxes), strict=True):
            rows.append([index, *centre, sampler.scales.fit_to_level(scale, box[2:].max())])
        weights.extend(np.minimum(1 / (1 + np.exp(-candidates.log_odds)), _MAX_WEIGHTED_SCORE) ** 2)
    return AnchorTable(np.array(rows, np.float64).reshape(-1, 4), np.array(weights, np.float64))
