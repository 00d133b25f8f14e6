"""Construction of a pipeline from its configuration, and its application to a source."""

import logging
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from irsight.app.config import FilterConfig, PipelineConfig, SourceConfig
from irsight.core.frame import DEFAULT_FPS
from irsight.core.result import Result
from irsight.sources.continuity import limit_frames
from irsight.utils.text import format_count

if TYPE_CHECKING:
    from irsight.pipeline import Pipeline
    from irsight.sources import Source

log = logging.getLogger(__name__)


def get_model_name(config: PipelineConfig, source: SourceConfig) -> str:
    """Return `--model`, or the default model for `source`."""
    if config.model is not None:
        return config.model
    return "sea" if source.source is None else "hotspot"


def load_pipeline(
    config: PipelineConfig, source: SourceConfig, filters: FilterConfig | None = None
) -> "Pipeline":
    """Load the configured model. `filters` may be a `RuleConfig`, which adds zones and lines."""
    from irsight.geolocation import Geolocator
    from irsight.pipeline import Pipeline

    ground = config.geolocation
    return Pipeline.load(
        get_model_name(config, source),
        track=not config.no_track,
        budget_ms=None if config.budget_ms == math.inf else config.budget_ms,
        min_score=config.min_score,
        threads=config.threads,
        scale=config.scale,
        rules=filters.create_rules() if filters else (),
        geolocator=Geolocator(ground.terrain, ground.takeoff_elevation, not ground.no_size_check),
    )


def process_frames(source: "Source", pipeline: "Pipeline", config: PipelineConfig) -> Iterator[Result]:
    """Yield a result per frame. The first frame warms the pipeline up, and sets a live source's budget."""
    for index, frame in enumerate(limit_frames(source, config.frames)):
        full_pass_ms = None
        if index == 0 and source.live and config.budget_ms is None:
            full_pass_ms = pipeline.fit_budget(frame.image, source.fps)[1]
        elif index == 0 and (source.live or pipeline.budget_ms):
            pipeline.warm_up(frame.image)
        result = pipeline.process(frame)
        if index == 0:
            # Logged only now, so that an unreadable source or an invalid rule produces exactly one line.
            log.info("%s", pipeline.model.summary())
        if full_pass_ms is not None and pipeline.budget_ms:
            _log_budget(pipeline.budget_ms, full_pass_ms, source.fps)
        yield result
    if pipeline.filtered_count:
        log.info("the filters hid %s", format_count(pipeline.filtered_count, "detection"))
    if rejected_count := pipeline.geolocator.rejected_count:
        log.info("rejected %s of impossible size", format_count(rejected_count, "detection"))


def _log_budget(budget_ms: float, full_pass_ms: float, fps: float | None) -> None:
    frame_rate = fps or DEFAULT_FPS
    log.info(
        "budget %.1f ms: %s at %s%.3g frames a second; a full pass takes %.2f ms",
        budget_ms,
        format_count(round(budget_ms * frame_rate / 1000), "frame period"),
        "" if fps else "an assumed ",
        frame_rate,
        full_pass_ms,
    )
