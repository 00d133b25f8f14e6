"""The pipeline and its stages."""

from irsight.pipeline.pipeline import Pipeline

__all__ = ["Pipeline"]
