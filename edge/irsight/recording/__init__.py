"""Lossless recordings: a directory of multi-page TIFF files, each with a CSV index of its frames."""

from irsight.recording.format import is_recording
from irsight.recording.reader import RecordingReader

__all__ = ["RecordingReader", "is_recording"]
