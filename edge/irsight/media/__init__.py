"""Decoders for image and video file formats."""
