"""Fit the contrast finder: its polarity, its maximum target size and the normaliser that suits it."""

from collections.abc import Sequence

import numpy as np

from irsight.core.frame import MAX_SIDE
from irsight.finders.contrast import POLARITIES, ContrastFinder
from irsight.imaging.normalisation import IntensityNormaliser
from irsight_export.datasets.labelled import LabelledFrame, load_images
from irsight_export.evaluation.detection_metrics import Curve
from irsight_export.training.detector.frame_cache import Sample
from irsight_export.training.detector.frame_selection import subsample_with_targets
from irsight_export.training.detector.proposals import Proposer

LOW_GAIN_NORMALISER = IntensityNormaliser(noise=1.5)
"""On a clean background, the default gain merges a point target and its halo into one large region."""
_BOTH_POLARITIES_PENALTY = 0.03
"""Searching both polarities takes twice the time."""


def fit_contrast_finder(
    frames: Sequence[LabelledFrame], normalisers: Sequence[IntensityNormaliser]
) -> tuple[ContrastFinder, IntensityNormaliser]:
    """Return the finder and the one of `normalisers` with the best recall and precision on `frames`."""
    sizes = np.concatenate([frame.boxes[:, 2:].max(axis=1) for frame in frames])
    max_size = int(np.clip(max(2 * np.quantile(sizes, 0.97), 1.2 * sizes.max()), 16, MAX_SIDE))
    frames = subsample_with_targets(frames, 200)
    proposers = {polarity: Proposer(ContrastFinder(polarity, max_size)) for polarity in POLARITIES}
    results: dict[tuple[str, IntensityNormaliser], list] = {
        (polarity, normaliser): [] for normaliser in normalisers for polarity in POLARITIES
    }
    for frame, image in zip(frames, load_images(frames), strict=True):
        samples = {each: Sample.from_frame(frame, each.apply(image)) for each in normalisers}
        for (polarity, normaliser), proposals in results.items():
            proposals.append(proposers[polarity].propose(samples[normaliser]))

    def compute_objective(key: tuple[str, IntensityNormaliser]) -> float:
        candidates, matches = zip(*results[key], strict=True)
        target_count = sum(len(frame.boxes) for frame in frames)
        curve = Curve.from_matches([each.log_odds for each in candidates], matches, target_count)
        recall = float(curve.recall[-1] if len(curve.true_positives) else 0)
        penalty = _BOTH_POLARITIES_PENALTY * (key[0] == POLARITIES[-1])
        return recall + 0.25 * np.nan_to_num(curve.compute_average_precision()) - penalty

    polarity, normaliser = max(results, key=compute_objective)
    return ContrastFinder(polarity, max_size), normaliser
