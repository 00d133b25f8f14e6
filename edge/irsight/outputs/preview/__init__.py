"""A read-only live page: the frames, targets, rules and recent events in a browser."""

from irsight.outputs.preview.output import Preview

__all__ = ["Preview"]
