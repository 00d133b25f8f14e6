"""Pixel operations: intensity normalisation, resizing, pyramids and dead-pixel repair."""
