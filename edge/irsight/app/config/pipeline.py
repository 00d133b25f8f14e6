"""The options that select and tune the pipeline."""

from dataclasses import dataclass, field

from irsight.app.config.geolocation import GeolocationConfig
from irsight.app.config.option import option
from irsight.app.config.parsers import parse_budget, parse_count, parse_positive, parse_probability


@dataclass(frozen=True)
class PipelineConfig:
    """Recognition"""

    model: str | None = option(
        "a model file, or hotspot, ground, sea, aerial, sky or auto "
        "(default: hotspot; sea for the simulated camera)",
        "M",
    )
    min_score: float | None = option(
        "report targets with at least this score, from 0 to 1 (default: the model's threshold)",
        "S",
        parse_probability,
    )
    scale: float | None = option(
        "resize frames by this factor for the finder; 2 finds smaller targets, 0.5 larger ones "
        "(default: chosen from the frame size and the model)",
        "FACTOR",
        parse_positive,
    )
    frames: int | None = option("stop after this many frames", "N", parse_count)
    budget_ms: float | None = option(
        "the time allowed from a frame's arrival to its result, or 'none' "
        "(default: none for files; for live sources, the fewest frame periods that fit a full pass)",
        "MS",
        parse_budget,
    )
    """Infinity means no budget; None selects the default."""
    no_track: bool = option("process every frame independently")
    threads: int = option("the number of threads that process a frame", "N", parse_count, default=1)
    geolocation: GeolocationConfig = field(default_factory=GeolocationConfig)
