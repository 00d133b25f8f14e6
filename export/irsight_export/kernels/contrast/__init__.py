"""Kernels of `irsight.finders.contrast`."""
