"""Multi-object tracking. The kernels are in `irsight_export.kernels.tracking`."""

from irsight.tracking.tracker import Tracker

__all__ = ["Tracker"]
