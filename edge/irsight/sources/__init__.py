"""Sources of frames: files, directories, pipes, cameras, network streams, recordings and the simulator."""

from irsight.sources.factory import open
from irsight.sources.options import Timing
from irsight.sources.source import Source

__all__ = ["Source", "Timing", "open"]
