"""The configuration of one camera's run."""

from dataclasses import dataclass, field

from irsight.app.config.outputs import OutputConfig, RecordingConfig
from irsight.app.config.pipeline import PipelineConfig
from irsight.app.config.rules import RuleConfig
from irsight.app.config.source import SourceConfig


@dataclass(frozen=True)
class RunConfig:
    """Every option of `irsight run`."""

    source: SourceConfig = field(default_factory=SourceConfig)
    pipeline: PipelineConfig = field(default_factory=PipelineConfig)
    rules: RuleConfig = field(default_factory=RuleConfig)
    outputs: OutputConfig = field(default_factory=OutputConfig)
    recording: RecordingConfig = field(default_factory=RecordingConfig)
    camera: str | None = None
    """The name of the `[[camera]]` table that this run is for."""
