"""Run a finder on training samples, and match its candidates to their boxes."""

from functools import lru_cache

import numpy as np

from irsight.finders.base import Detector, Finder, FinderContext, FinderRequest
from irsight.finders.candidates import Candidates
from irsight.imaging.pyramid import Pyramid
from irsight_export.evaluation.matching import match_centres
from irsight_export.training.detector.frame_cache import Sample


class Proposer:
    """Runs `finder` as the pipeline does. `scale` overrides the finder's choice of working scale."""

    def __init__(self, finder: Finder, scale: float | None = None) -> None:
        self.finder, context = finder, FinderContext(scale=scale)

        @lru_cache(8)
        def get_detector(height: int, width: int) -> Detector:
            return finder.create_detector(height, width, context)

        self._get_detector = get_detector

    def find_candidates(self, image: np.ndarray) -> Candidates:
        """Search a normalised uint8 image."""
        return self._get_detector(*image.shape).detect(FinderRequest(Pyramid(image), image)).candidates

    def propose(self, sample: Sample) -> tuple[Candidates, np.ndarray]:
        """Return the candidates and, for each, an index into `sample.target_boxes`, FALSE_ALARM or IGNORED."""
        candidates = self.find_candidates(sample.image)
        ignored_boxes = sample.boxes[sample.ignored]
        return candidates, match_centres(
            candidates.boxes, candidates.log_odds, sample.target_boxes, ignored_boxes
        )
