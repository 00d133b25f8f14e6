"""The stages of a model whose finder is a YOLO network exported to ONNX."""

from pathlib import Path
from typing import Any

from irsight.finders.yolo.finder import DEFAULT_LOG_ODDS, DEFAULT_SCORE, YoloFinder
from irsight.model.score_fusion import ScoreFusion, Thresholds, Weights


def load_onnx_stages(path: Path) -> dict[str, Any]:
    """Return `Model`'s arguments for the export at `path`. Scores are the network's own."""
    finder = YoloFinder.from_file(path)
    weights, thresholds = Weights(finder_only_offset=DEFAULT_LOG_ODDS), Thresholds(score=DEFAULT_SCORE)
    return {
        "finder": finder,
        "decision": ScoreFusion(finder.classes, weights, default=thresholds),
        "about": {"detector": {"data": "an Ultralytics YOLO export"}},
    }
