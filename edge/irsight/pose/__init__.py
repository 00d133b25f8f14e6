"""Camera poses from photo metadata, subtitles, flight logs and live MAVLink."""

from irsight.pose.options import PoseOptions
from irsight.pose.provider import PoseProvider

__all__ = ["PoseOptions", "PoseProvider"]
