"""Typed configuration: frozen dataclasses whose fields define each flag, its TOML key and its help text."""

from irsight.app.config.option import option
from irsight.app.config.outputs import OutputConfig, RecordingConfig
from irsight.app.config.pipeline import PipelineConfig
from irsight.app.config.rules import FilterConfig, RuleConfig
from irsight.app.config.run import RunConfig
from irsight.app.config.source import SourceConfig

__all__ = [
    "FilterConfig",
    "OutputConfig",
    "PipelineConfig",
    "RecordingConfig",
    "RuleConfig",
    "RunConfig",
    "SourceConfig",
    "option",
]
